#include "share/handoff.h"

#include <arpa/inet.h>
#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"
#include "share/link.h"

/* Browsers open spare connections, and send nothing on them. */
enum { REQUEST_SECONDS = 1, SEND_SECONDS = 60 };

bool handoff_listen(struct handoff *handoff, unsigned port, const char *name, struct arena *arena,
                    struct error *error) {
    struct sockaddr_in address = {AF_INET, htons((uint16_t)port), {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int descriptor = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (descriptor < 0)
        return fail(error, "cannot make a socket: %s", strerror(errno));
    setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (bind(descriptor, (struct sockaddr *)&address, size) != 0 || listen(descriptor, SOMAXCONN) != 0 ||
        getsockname(descriptor, (struct sockaddr *)&address, &size) != 0) {
        error_set(error, "cannot listen on port %u: %s", port, strerror(errno));
        close(descriptor);
        return false;
    }
    *handoff =
        (struct handoff){descriptor, ntohs(address.sin_port), arena_format(arena, "/%s/%s", link_uuid(arena), name)};
    handoff->url = arena_format(arena, "http://127.0.0.1:%u%s", handoff->port, handoff->path);
    return true;
}

static bool send_all(int client, const char *bytes, size_t size) {
    for (ssize_t sent; size; bytes += sent, size -= (size_t)sent)
        if ((sent = send(client, bytes, size, MSG_NOSIGNAL)) <= 0)
            return false;
    return true;
}

/* True once the whole file has gone. */
static bool answer(const struct handoff *handoff, int client, const struct buffer *content, const char *type,
                   const char *origin) {
    char request[16384] = "";
    size_t size = 0;
    setsockopt(client, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){REQUEST_SECONDS}, sizeof(struct timeval));
    setsockopt(client, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){SEND_SECONDS}, sizeof(struct timeval));
    for (ssize_t got; !strstr(request, "\r\n\r\n"); size += (size_t)got)
        if ((got = recv(client, request + size, sizeof request - 1 - size, 0)) <= 0)
            return false;
    const char *target = request + strcspn(request, " ") + 1;
    bool is_ours = text_starts(target, handoff->path) && target[strlen(handoff->path)] == ' ';
    bool wants_file = is_ours && text_starts(request, "GET ");
    struct buffer head = {0};
    buffer_format(
        &head,
        "HTTP/1.1 %s\r\nConnection: close\r\nCache-Control: no-store\r\nContent-Type: %s\r\nContent-Length: %zu\r\n",
        is_ours ? "200 OK" : "404 Not Found", type, wants_file ? content->count : 0);
    if (origin && is_ours)
        buffer_format(&head, "Access-Control-Allow-Origin: %s\r\nAccess-Control-Allow-Private-Network: true\r\n",
                      origin);
    buffer_text(&head, "\r\n");
    bool sent =
        send_all(client, head.items, head.count) && wants_file && send_all(client, content->items, content->count);
    vec_free(&head);
    return sent;
}

bool handoff_serve(struct handoff *handoff, const struct buffer *content, const char *type, const char *origin,
                   int64_t timeout_ns, struct error *error) {
    uint64_t deadline_ns = clock_now_ns() + (uint64_t)timeout_ns;
    bool is_fetched = false;
    for (uint64_t now_ns; !is_fetched && (now_ns = clock_now_ns()) < deadline_ns;) {
        int wait_ms = (int)LESSER((deadline_ns - now_ns) / NS_PER_MS + 1, 1000);
        int client = poll(&(struct pollfd){handoff->socket, POLLIN}, 1, wait_ms) > 0
                         ? accept4(handoff->socket, NULL, NULL, SOCK_CLOEXEC)
                         : -1;
        if (client >= 0) {
            is_fetched = answer(handoff, client, content, type, origin);
            close(client);
        }
    }
    close(handoff->socket);
    return is_fetched || fail(error, "no browser fetched it within %s", units_duration(timeout_ns).text);
}
