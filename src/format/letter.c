#include "format/letter.h"

#include <pthread.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void letter_read_address(const char *text, struct letter_address *address) {
    *address = (struct letter_address){0};
    if (!text)
        return;
    char *words;
    uint32_t uid = (uint32_t)strtoul(text, &words, 10);
    const size_t word_and_space = LETTER_WORD_LENGTH + 1;
    if (strlen(words) != 2 * word_and_space)
        return;
    address->uid = uid;
    memcpy(address->name, words + 1, LETTER_WORD_LENGTH);
    memcpy(address->secret, words + word_and_space + 1, LETTER_WORD_LENGTH);
}

socklen_t letter_socket_address(const struct letter_address *address, struct sockaddr_un *place) {
    *place = (struct sockaddr_un){.sun_family = AF_UNIX};
    /* A name that starts with a zero byte lies in no file system. */
    int length = snprintf(place->sun_path + 1, sizeof place->sun_path - 1, "memprof-%s", address->name);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
}

static bool connect_to_launcher(int connection, const struct letter_address *address) {
    struct sockaddr_un place;
    socklen_t place_size = letter_socket_address(address, &place);
    if (connect(connection, (struct sockaddr *)&place, place_size) != 0)
        return false;
    struct ucred peer;
    socklen_t peer_size = sizeof peer;
    if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) != 0)
        return false;
    /* In a user namespace, the launcher's user has the number that ours has. */
    return peer.uid == address->uid || peer.uid == geteuid();
}

static bool deliver(const struct letter_address *address, struct letter *letter, int descriptor) {
    if (!address->name[0])
        return false;
    memcpy(letter->secret, address->secret, sizeof letter->secret);
    struct iovec content = {.iov_base = letter, .iov_len = sizeof *letter};
    struct msghdr message = {.msg_iov = &content, .msg_iovlen = 1};
    union letter_enclosure enclosure = {.bytes = {0}};
    if (descriptor >= 0) {
        enclosure.header.cmsg_len = CMSG_LEN(sizeof descriptor);
        enclosure.header.cmsg_level = SOL_SOCKET;
        enclosure.header.cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(&enclosure.header), &descriptor, sizeof descriptor);
        message.msg_control = &enclosure;
        message.msg_controllen = sizeof enclosure;
    }
    int connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (connection < 0)
        return false;
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    bool is_sent = connect_to_launcher(connection, address) && sendmsg(connection, &message, MSG_NOSIGNAL) > 0;
    close(connection);
    pthread_setcancelstate(cancel_state, NULL);
    return is_sent;
}

bool letter_send_spool(const struct letter_address *address, int descriptor) {
    struct letter letter = {.kind = LETTER_SPOOL};
    return deliver(address, &letter, descriptor);
}

bool letter_send_text(const struct letter_address *address, enum letter_kind kind, const char *text) {
    struct letter letter = {.kind = kind};
    memcpy(letter.text, text, strnlen(text, sizeof letter.text - 1));
    return deliver(address, &letter, -1);
}
