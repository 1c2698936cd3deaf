#include "launch/mailbox.h"

#include <errno.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

enum { MOST_WAITING = 64, MOST_TEXTS = 8, SPARE_DESCRIPTORS = 128 };

static bool make_word(char word[LETTER_WORD_LENGTH + 1]) {
    uint64_t halves[2];
    if (getrandom(halves, sizeof halves, 0) != sizeof halves)
        return false;
    snprintf(word, LETTER_WORD_LENGTH + 1, "%016llx%016llx", (unsigned long long)halves[0],
             (unsigned long long)halves[1]);
    return true;
}

static int listen_at(const struct letter_address *address) {
    int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener < 0)
        return -1;
    struct sockaddr_un place;
    socklen_t size = letter_socket_address(address, &place);
    if (bind(listener, (struct sockaddr *)&place, size) == 0 && listen(listener, 4096) == 0)
        return listener;
    close(listener);
    return -1;
}

void mailbox_open(struct mailbox *mailbox) {
    *mailbox = (struct mailbox){.address.uid = geteuid(), .listener = -1};
    getrlimit(RLIMIT_NOFILE, &mailbox->descriptor_limit);
    if (make_word(mailbox->address.secret) && make_word(mailbox->address.name))
        mailbox->listener = listen_at(&mailbox->address);
}

void mailbox_announce(const struct mailbox *mailbox) {
    const struct letter_address *address = &mailbox->address;
    char text[128];
    snprintf(text, sizeof text, "%u %s %s", address->uid, address->name, address->secret);
    setenv(LETTER_VARIABLE, text, 1);
}

/* A process in a namespace of its own does not know the id that it has for us. */
static uint32_t sender_of(int connection) {
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 || peer.pid == getpid())
        return 0;
    return (uint32_t)peer.pid;
}

/* Says whether it took the descriptor. */
static bool hold_spool(struct mailbox *mailbox, int descriptor, int connection) {
    struct stat status;
    if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    /* The program has started by now, with the limit that was meant for it. */
    rlim_t most = mailbox->descriptor_limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){.rlim_cur = most, .rlim_max = most});
    /* Writing the snapshots needs descriptors too, and a spool that has a name can be found by that. */
    if (status.st_nlink && (rlim_t)descriptor + SPARE_DESCRIPTORS > most)
        return false;
    vec_push(&mailbox->spools, (struct held_spool){.descriptor = descriptor, .sender = sender_of(connection)});
    return true;
}

static void add_text(struct mailbox *mailbox, struct words *texts, const struct letter *letter) {
    size_t length = text_printable_size(letter->text, strnlen(letter->text, sizeof letter->text));
    vec_each (text, texts)
        if (strlen(*text) == length && strncmp(*text, letter->text, length) == 0)
            return;
    if (texts->count < MOST_TEXTS)
        vec_push(texts, arena_format(&mailbox->arena, "%.*s", (int)length, letter->text));
}

/* Gives the first descriptor that came with a message, or -1, and closes any others. */
static int enclosed_descriptor(struct msghdr *message) {
    struct cmsghdr *header = CMSG_FIRSTHDR(message);
    if (!header || header->cmsg_level != SOL_SOCKET || header->cmsg_type != SCM_RIGHTS)
        return -1;
    int first = -1;
    for (size_t at = 0; CMSG_LEN(at + sizeof(int)) <= header->cmsg_len; at += sizeof(int)) {
        int descriptor;
        memcpy(&descriptor, CMSG_DATA(header) + at, sizeof descriptor);
        if (first < 0)
            first = descriptor;
        else
            close(descriptor);
    }
    return first;
}

/* False if the letter has yet to come. Otherwise the connection is closed. */
static bool read_letter(struct mailbox *mailbox, int connection) {
    struct letter letter;
    union letter_enclosure enclosure;
    struct iovec content = {.iov_base = &letter, .iov_len = sizeof letter};
    struct msghdr message = {
        .msg_iov = &content, .msg_iovlen = 1, .msg_control = &enclosure, .msg_controllen = sizeof enclosure};
    ssize_t size = recvmsg(connection, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (size < 0 && errno == EAGAIN)
        return false;
    int descriptor = size < 0 ? -1 : enclosed_descriptor(&message);
    bool is_ours = size == sizeof letter && memcmp(letter.secret, mailbox->address.secret, sizeof letter.secret) == 0;
    bool is_held = false;
    if (is_ours && letter.kind == LETTER_SPOOL)
        is_held = hold_spool(mailbox, descriptor, connection);
    else if (is_ours)
        add_text(mailbox, letter.kind == LETTER_WARNING ? &mailbox->warnings : &mailbox->reasons, &letter);
    if (descriptor >= 0 && !is_held)
        close(descriptor);
    close(connection);
    return true;
}

void mailbox_collect(struct mailbox *mailbox) {
    size_t still_waiting = 0;
    vec_each (connection, &mailbox->waiting)
        if (!read_letter(mailbox, *connection))
            mailbox->waiting.items[still_waiting++] = *connection;
    mailbox->waiting.count = still_waiting;

    while (mailbox->listener >= 0) {
        int connection = accept4(mailbox->listener, NULL, NULL, SOCK_CLOEXEC);
        if (connection < 0)
            break;
        if (read_letter(mailbox, connection))
            continue;
        if (mailbox->waiting.count < MOST_WAITING)
            vec_push(&mailbox->waiting, connection);
        else
            close(connection);
    }
}

void mailbox_drop(struct mailbox *mailbox, int descriptor) {
    vec_each (spool, &mailbox->spools) {
        if (spool->descriptor == descriptor) {
            close(descriptor);
            *spool = *vec_last(&mailbox->spools);
            mailbox->spools.count--;
            return;
        }
    }
}

void mailbox_close(struct mailbox *mailbox) {
    if (mailbox->listener >= 0)
        close(mailbox->listener);
    vec_each (connection, &mailbox->waiting)
        close(*connection);
    vec_each (spool, &mailbox->spools)
        close(spool->descriptor);
    setrlimit(RLIMIT_NOFILE, &mailbox->descriptor_limit);
    vec_free(&mailbox->waiting);
    vec_free(&mailbox->spools);
    vec_free(&mailbox->reasons);
    vec_free(&mailbox->warnings);
    arena_free(&mailbox->arena);
}
