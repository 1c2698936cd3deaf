#include "base/allowance.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "base/text.h"

enum { MOST_CPUS = 8192 };

static FILE *open_in(const char *folder, const char *name) {
    char *path = xformat("%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    free(path);
    return file;
}

/* The number at `position` of a file's first line, from 0. It is 0 for none, and for the "max" and "-1" of no limit. */
static uint64_t number_in(const char *folder, const char *name, int position) {
    FILE *file = open_in(folder, name);
    if (!file)
        return 0;
    char line[128];
    const char *word = fgets(line, sizeof line, file);
    fclose(file);
    for (int i = 0; word && i < position; i++)
        word = strchr(word + 1, ' ');
    return word ? (uint64_t)GREATER(strtoll(word, NULL, 10), 0) : 0;
}

static void apply_quota(struct allowance *allowance, uint64_t quota, uint64_t period) {
    if (quota && period)
        allowance->cores = LESSER(allowance->cores, (quota + period - 1) / period);
}

/* The group's cache of files is not counted as used, since the kernel gives it up. `used` has keys of memory.stat. */
static void apply_memory_limit(struct allowance *allowance, const char *folder, const char *name,
                               const char *const used[2]) {
    uint64_t limit_bytes = number_in(folder, name, 0);
    if (!limit_bytes)
        return;
    char *path = xformat("%s/memory.stat", folder);
    uint64_t used_bytes = allowance_read_figure(path, used[0]) + allowance_read_figure(path, used[1]);
    free(path);
    allowance->memory_bytes = LESSER(allowance->memory_bytes, limit_bytes - LESSER(used_bytes, limit_bytes));
}

/* The limits of a group's ancestors hold too. In a container, the group's own folder may be the top one. */
static void apply_group(struct allowance *allowance, const char *root, const char *controllers, const char *group) {
    char *folder = xformat("%s/sys/fs/cgroup/%s%s", root, controllers, group);
    const char *top_end = folder + strlen(folder) - strlen(group);
    while (true) {
        apply_quota(allowance, number_in(folder, "cpu.max", 0), number_in(folder, "cpu.max", 1));
        apply_quota(allowance, number_in(folder, "cpu.cfs_quota_us", 0), number_in(folder, "cpu.cfs_period_us", 0));
        apply_memory_limit(allowance, folder, "memory.max", (const char *[]){"anon ", "shmem "});
        apply_memory_limit(allowance, folder, "memory.limit_in_bytes", (const char *[]){"total_rss ", "total_shmem "});
        char *slash = strrchr(top_end, '/');
        if (!slash)
            break;
        *slash = '\0';
    }
    free(folder);
}

/* Each line is NUMBER:CONTROLLERS:GROUP. That of version 2 has no controllers. */
static void apply_groups(struct allowance *allowance, const char *root) {
    FILE *file = open_in(root, "proc/self/cgroup");
    if (!file)
        return;
    char line[PATH_MAX];
    while (fgets(line, sizeof line, file)) {
        char *rest = line;
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":"), *group = strsep(&rest, "\n");
        if (group && (!controllers[0] || strstr(controllers, "cpu") || strstr(controllers, "memory")))
            apply_group(allowance, root, controllers, group);
    }
    fclose(file);
}

uint64_t allowance_read_figure(const char *path, const char *key) {
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    uint64_t bytes = 0;
    char line[128];
    while (!bytes && fgets(line, sizeof line, file))
        if (text_starts(line, key))
            bytes = strtoull(line + strlen(key), NULL, 10) * (strstr(line, " kB") ? KIB : 1);
    fclose(file);
    return bytes;
}

static size_t cores_of_affinity(void) {
    cpu_set_t sets[MOST_CPUS / CPU_SETSIZE];
    return sched_getaffinity(0, sizeof sets, sets) == 0 ? (size_t)CPU_COUNT_S(sizeof sets, sets) : 1;
}

struct allowance allowance_read(const char *root) {
    struct allowance allowance = {.cores = cores_of_affinity(), .memory_bytes = UINT64_MAX};
    char *meminfo = xformat("%s/proc/meminfo", root);
    uint64_t available_bytes = allowance_read_figure(meminfo, "MemAvailable:");
    if (available_bytes)
        allowance.memory_bytes = available_bytes;
    free(meminfo);
    apply_groups(&allowance, root);
    return allowance;
}
