/* What a recorded process sends to `memprof record`. It goes by a socket that has no file, and so arrives whoever the
 * process has become and whatever has been deleted. No answer comes, so the program never waits for memprof. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/un.h>

/* The variable that holds the launcher's address: its three members, with spaces between. */
#define LETTER_VARIABLE "MEMPROF_MAILBOX"

/* Each process of a run has an empty mapping of a file with this prefix and the address's name. By that the launcher
 * knows it, even after it has left its parent and written over its environment. */
#define LETTER_MARK_PREFIX "memprof-run-"

enum { LETTER_WORD_LENGTH = 32 };

struct letter_address {
    uint32_t uid;                        /* the launcher's. Any user could take the name once it has gone. */
    char name[LETTER_WORD_LENGTH + 1];   /* empty if there is no launcher */
    char secret[LETTER_WORD_LENGTH + 1]; /* any user can see the name, but only the run's processes know this */
};

enum letter_kind {
    LETTER_SPOOL,   /* comes with a descriptor of the process's spool */
    LETTER_REASON,  /* why the process recorded nothing, to be shown if no other did either */
    LETTER_WARNING, /* the same, but it may have used a device unseen, so this is always shown */
};

struct letter {
    char secret[LETTER_WORD_LENGTH];
    uint32_t kind;
    char text[512];
};

/* The room for one descriptor in a message. */
union letter_enclosure {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
};

/* Leaves the address empty if `text` is NULL or malformed. */
void letter_read_address(const char *text, struct letter_address *address);
/* Fills `place`, and gives its size. */
socklen_t letter_socket_address(const struct letter_address *address, struct sockaddr_un *place);

/* Both allocate nothing and raise no signal. False if the launcher cannot be reached. */
bool letter_send_spool(const struct letter_address *address, int descriptor);
bool letter_send_text(const struct letter_address *address, enum letter_kind kind, const char *text);
