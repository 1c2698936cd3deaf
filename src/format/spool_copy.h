/* Taking a consistent copy of a spool whose writer may be running, stopped in mid-event, or dead. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "format/spool.h"

struct spool_copy {
    struct spool_header *header; /* the start of `size_bytes` private bytes */
    size_t size_bytes, mapped_bytes;
    bool rolled_back;  /* an unfinished event was undone */
    uint64_t pause_ns; /* how long the writer was held back */
};

/* `shared` must stay readable up to its `size_bytes` as that grows, but never past `limit_bytes`.
 * With `may_pause`, which needs write access, a busy writer is held back while the last changed pages are copied. */
bool spool_copy_take(struct spool_copy *copy, struct spool_header *shared, size_t limit_bytes, bool may_pause,
                     struct error *error);
/* The same for a spool file. After either has succeeded, the caller frees the copy. */
bool spool_copy_file(struct spool_copy *copy, const char *path, struct error *error);
void spool_copy_free(struct spool_copy *copy);
