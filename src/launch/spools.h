/* Finds spools and reads their headers, without importing them. Their processes may still be running. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "format/spool.h"
#include "launch/mailbox.h"

struct found_spool {
    const char *path;
    int descriptor; /* the launcher's, which `path` then leads through; or -1 */
    uint32_t pid, launcher_pid;
    uint32_t outer_pid; /* the process's id for us, which is not `pid` if it has a namespace of its own */
    int64_t rank;
    uint64_t origin_ns;
    uint64_t start_ns; /* since then: where the times of its profile count from */
    bool touched_device, has_failed;
    uint64_t peak_bytes; /* of its fullest device; only a hint while the process runs */
    uint64_t boundaries; /* how many phases and ranges it has had; no step ends without one */
    bool is_paused;
    uint64_t withheld_since_ns;
    struct spool_window windows[SPOOL_WINDOWS];
    bool is_running, is_due; /* set by seal_list_spools */
};

/* In the order in which their processes started. */
struct found_spools {
    struct found_spool *items;
    size_t count;
};

/* Reads a spool's header. All but the path stays zero if it has none. */
void spools_peek(const char *path, struct found_spool *spool);
/* The list and its paths live as long as `arena`. */
struct found_spools spools_in(const char *folder, struct arena *arena);
/* The same for those in `folder` and those that `mailbox` holds, each once. */
struct found_spools spools_in_and_held(const char *folder, const struct mailbox *mailbox, struct arena *arena);
/* Leaves in the list only those whose process used a device. */
struct found_spools spools_used(struct found_spools spools);
void spools_sort(struct found_spools *spools);
/* Deletes those whose process used no device. */
void spools_delete_unused(const char *folder);

/* Whether a window has closed, and its last activity has had the time to arrive. */
bool spools_window_is_over(const struct found_spool *spool, const struct spool_window *window);

/* Mentions the spools of this user's earlier runs that were never sealed. */
void spools_mention_leftovers(const char *spool_dir);
