/* Turns the spools of processes that have ended into snapshots. */
#pragma once

#include "launch/child.h"
#include "launch/watch.h"

/* An early snapshot, which a later one of the same process replaces. */
struct draft {
    uint64_t key; /* of its spool */
    char *path;
    uint64_t inode, modified_ns; /* by these it is told from a file that another has put there since */
    bool is_complete;            /* its process had ended */
};

/* When the next drafts are to be written. */
struct draft_plan {
    uint64_t due_ns, wait_ns;
    bool is_ending, has_lacked_memory;
};

struct sealing {
    const char *output;     /* the pattern of the snapshots' names */
    uint64_t start_unix_ns; /* of the recording */
    struct child_result child;
    struct run *run;
    struct watch *watch; /* writes the configuration's trace, if that is still to do */
    struct found_spools spools;
    VEC(struct found_spool) sealed; /* these are gone, but later snapshots must not take their names */
    struct map was_tried;
    VEC(struct draft) drafts;
    struct draft_plan draft_plan;
};

/* False where `output` takes only one snapshot, or none once `memprof record` has returned, as a pipe does. */
bool seal_can_write_later(const char *output);

/* Sets `spools` to all that have been used so far, and marks those that are due. With `waits`, a spool is not due while
 * its process runs; the number of those is returned. The list lives as long as `arena`. */
size_t seal_list_spools(struct sealing *sealing, bool waits, struct arena *arena);

/* Saves a spool that is due, and deletes it. Returns the snapshot's path, which lives as long as `arena`, and fills
 * `profile`, which the caller frees. On failure it says why, keeps the spool, and returns NULL with no profile. */
const char *seal_spool(struct sealing *sealing, const struct found_spool *spool, struct profile *profile,
                       struct arena *arena);

/* Saves what a listed spool holds so far, under the name that its snapshot would get now, and keeps the spool. It is
 * silent on failure, which sealing will meet again. */
void seal_draft(struct sealing *sealing, const struct found_spool *spool, struct arena *arena);

/* `own_word` is the ending that the spool gave. The result is empty if the process ended normally. */
const char *seal_ending(struct child_result child, const struct found_spool *spool, const char *own_word,
                        struct arena *arena);

void seal_free(struct sealing *sealing);
