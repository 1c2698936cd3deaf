/* Giving a file to a browser on this machine: once, from a loopback address that nobody can guess. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"

struct handoff {
    int socket;
    unsigned port;
    const char *path, *url;
};

/* With port 0, the system chooses one. The path and the URL live as long as `arena`. */
bool handoff_listen(struct handoff *handoff, unsigned port, const char *name, struct arena *arena, struct error *error);
/* Serves until the file has been fetched, or time is up. `origin` is the one site that may read it, or NULL. Closes the
 * socket. */
bool handoff_serve(struct handoff *handoff, const struct buffer *content, const char *type, const char *origin,
                   int64_t timeout_ns, struct error *error);
