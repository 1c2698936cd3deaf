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
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons((uint16_t)port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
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
    handoff->socket = descriptor;
    handoff->port = ntohs(address.sin_port);
    handoff->path = arena_format(arena, "/%s/%s", link_uuid(arena), name);
    handoff->url = arena_format(arena, "http://127.0.0.1:%u%s", handoff->port, handoff->path);
    return true;
}

static bool send_all(int client, const char *bytes, size_t size) {
    while (size) {
        ssize_t sent = send(client, bytes, size, MSG_NOSIGNAL);
        if (sent <= 0)
            return false;
        bytes += sent;
        size -= (size_t)sent;
    }
    return true;
}

/* Reads up to the blank line that ends a request's head. `request` starts zeroed. */
static bool receive_request(int client, char *request, size_t capacity) {
    size_t size = 0;
    while (!strstr(request, "\r\n\r\n")) {
        ssize_t got = recv(client, request + size, capacity - 1 - size, 0);
        if (got <= 0)
            return false;
        size += (size_t)got;
    }
    return true;
}

/* True once the whole file has gone. */
static bool answer(const struct handoff *handoff, int client, const struct buffer *content, const char *type,
                   const char *origin) {
    char request[16384] = "";
    setsockopt(client, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = REQUEST_SECONDS}, sizeof(struct timeval));
    setsockopt(client, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){.tv_sec = SEND_SECONDS}, sizeof(struct timeval));
    if (!receive_request(client, request, sizeof request))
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
    bool sent_head = send_all(client, head.items, head.count);
    vec_free(&head);
    if (!sent_head || !wants_file)
        return false;
    return send_all(client, content->items, content->count);
}

bool handoff_serve(struct handoff *handoff, const struct buffer *content, const char *type, const char *origin,
                   int64_t timeout_ns, struct error *error) {
    uint64_t deadline_ns = clock_now_ns() + (uint64_t)timeout_ns;
    bool is_fetched = false;
    while (!is_fetched) {
        uint64_t now_ns = clock_now_ns();
        if (now_ns >= deadline_ns)
            break;
        int wait_ms = (int)LESSER((deadline_ns - now_ns) / NS_PER_MS + 1, 1000);
        struct pollfd listener = {.fd = handoff->socket, .events = POLLIN};
        if (poll(&listener, 1, wait_ms) <= 0)
            continue;
        int client = accept4(handoff->socket, NULL, NULL, SOCK_CLOEXEC);
        if (client >= 0) {
            is_fetched = answer(handoff, client, content, type, origin);
            close(client);
        }
    }
    close(handoff->socket);
    if (!is_fetched)
        return fail(error, "no browser fetched it within %s", units_duration(timeout_ns).text);
    return true;
}
