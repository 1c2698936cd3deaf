/* How much of the machine this process may use. A scheduler or a container often gives it only a part. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct allowance {
    size_t cores;          /* those of its affinity, or fewer if a cgroup has a quota; at least 1 */
    uint64_t memory_bytes; /* what is available, or is left of a cgroup's limit; UINT64_MAX if unknown */
};

/* `root` is the folder that holds /proc and /sys: "" but in tests. */
struct allowance allowance_read(const char *root);

/* The bytes on the line that starts with `key`, in a file such as /proc/meminfo; or 0. */
uint64_t allowance_read_figure(const char *path, const char *key);
