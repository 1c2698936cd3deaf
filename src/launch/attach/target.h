/* A running process, as /proc shows it. Nothing here changes it. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/vec.h"

struct mapping {
    uint64_t start, end, offset;
    bool is_executable, is_inaccessible;
    const char *path; /* empty for anonymous memory */
};

/* In the order of their addresses. */
struct mappings {
    struct mapping *items;
    size_t count, capacity;
};

struct target {
    pid_t pid;
    uid_t uid;
    gid_t gid;
    char name[16];
};

/* `pid` is as typed. False, with the reason, for a process that may not be entered, or cannot be safely. */
bool target_find(struct target *target, const char *pid, struct error *error);
/* Whether `path` is the same file for the process as for us. In a container, it may not be. */
bool target_sees(const struct target *target, const char *path);
/* Fails with why the system refused to let us trace or read the process, and what would allow it. */
bool target_fail_as_forbidden(const struct target *target, struct error *error);

/* The paths live as long as `arena`, and the caller frees the list. It is empty if it cannot be read. */
struct mappings target_mappings(pid_t pid, struct arena *arena);
/* NULL if nothing is mapped there. */
const struct mapping *mapping_at(const struct mappings *mappings, uint64_t address);
/* The first whose file has a name that starts with `prefix`, or NULL. */
const struct mapping *mapping_named(const struct mappings *mappings, const char *prefix);

/* The value of one line of a thread's status, such as `State`. It is empty if there is none. */
struct status_field {
    char text[128];
};

struct status_field target_status(pid_t thread, const char *key);
bool target_read(pid_t pid, uint64_t address, void *bytes, size_t size);
