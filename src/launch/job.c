#include "launch/job.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "format/launch.h"
#include "launch/program.h"
#include "launch/spools.h"

static bool is_used_spool_of(unsigned pid, const char *path) {
    struct found_spool spool;
    spools_peek(path, &spool);
    return spool.pid == pid && spool.touched_device;
}

/* Looks among the descriptors of `holder` for the spool of `pid`, whose name was `file`. */
static bool find_in_descriptors(const char *holder, unsigned pid, const char *file, char path[PATH_MAX]) {
    char folder[64], target[PATH_MAX];
    snprintf(folder, sizeof folder, "/proc/%.16s/fd", holder);
    DIR *listing = opendir(folder);
    if (!listing)
        return false;
    bool is_found = false;
    for (struct dirent *entry = readdir(listing); entry && !is_found; entry = readdir(listing)) {
        snprintf(path, PATH_MAX, "%s/%s", folder, entry->d_name);
        ssize_t length = readlink(path, target, sizeof target - 1);
        target[GREATER(length, 0)] = '\0';
        is_found = text_is(target, file) && is_used_spool_of(pid, path);
    }
    closedir(listing);
    return is_found;
}

/* A spool that is in no folder is still held open by its launcher, or by the keeper that took that one's place. */
static bool find_held_spool(unsigned pid, const char *file, char path[PATH_MAX]) {
    DIR *listing = opendir("/proc");
    if (!listing)
        return false;
    bool is_found = false;
    for (struct dirent *entry = readdir(listing); entry && !is_found; entry = readdir(listing)) {
        uint32_t holder = (uint32_t)strtoul(entry->d_name, NULL, 10);
        if (holder && text_starts(program_status(holder).name, "memprof"))
            is_found = find_in_descriptors(entry->d_name, pid, file, path);
    }
    closedir(listing);
    return is_found;
}

/* The launcher takes in new spools five times a second. */
static bool wait_for_held_spool(unsigned pid, const char *file, char path[PATH_MAX]) {
    for (int tries = 0; tries < 10; tries++) {
        if (find_held_spool(pid, file, path))
            return true;
        clock_sleep_ns(100 * NS_PER_MS);
    }
    return false;
}

/* `file` is as the list of the process's mappings names it. */
static bool find_mapped_spool(unsigned pid, const char *file, char path[PATH_MAX]) {
    char found[PATH_MAX];
    snprintf(found, sizeof found, "%s", file);
    bool is_found = false;
    if (text_ends(file, LAUNCH_SPOOL_SUFFIX))
        is_found = is_used_spool_of(pid, file);
    else if (text_ends(file, LAUNCH_SPOOL_SUFFIX " (deleted)"))
        is_found = wait_for_held_spool(pid, file, found);
    if (is_found)
        snprintf(path, PATH_MAX, "%s", found);
    return is_found;
}

/* 0 if the process has a spool that is in use; else an errno, or ENODATA. */
static int spool_of(unsigned pid, char path[PATH_MAX]) {
    char name[64], line[PATH_MAX + 128];
    snprintf(name, sizeof name, "/proc/%u/maps", pid);
    FILE *maps = fopen(name, "re");
    if (!maps)
        return errno;
    int result = ENODATA;
    while (fgets(line, sizeof line, maps)) {
        line[strcspn(line, "\n")] = '\0';
        const char *file = strchr(line, '/');
        if (file && find_mapped_spool(pid, file, path)) {
            result = 0;
            break;
        }
    }
    fclose(maps);
    return result;
}

/* Returns how many descendants are being recorded, and lists their ids in `ids`. `path` is the last one's spool. */
static size_t find_recorded_descendants(unsigned ancestor, char path[PATH_MAX], struct buffer *ids) {
    DIR *listing = opendir("/proc");
    if (!listing)
        return 0;
    size_t count = 0;
    for (struct dirent *entry = readdir(listing); entry; entry = readdir(listing)) {
        unsigned pid = (unsigned)strtoul(entry->d_name, NULL, 10);
        if (pid && program_descends_from(pid, ancestor) && spool_of(pid, path) == 0) {
            buffer_format(ids, "%s%u", count ? ", " : "", pid);
            count++;
        }
    }
    closedir(listing);
    return count;
}

bool job_find_spool(const char *typed, char path[PATH_MAX], struct error *error) {
    uint64_t pid;
    if (!units_parse_count(typed, &pid) || !pid || pid > INT_MAX)
        return fail(error, "`%s` is not a process id", typed);
    int failure = spool_of((unsigned)pid, path);
    if (!failure)
        return true;
    if (failure == ENOENT)
        return fail(error, "there is no process %s", typed);
    if (failure != ENODATA)
        return fail(error, "process %s belongs to another user", typed);
    struct buffer found = {0};
    size_t count = find_recorded_descendants((unsigned)pid, path, &found);
    if (count > 1)
        error_set(error, "process %s has several that are recorded; choose one of %s", typed, buffer_string(&found));
    else if (!count)
        error_set(error,
                  "process %s is not being recorded, or has not used a device yet; run `memprof attach %s` first, or "
                  "start it with `memprof record`",
                  typed, typed);
    vec_free(&found);
    return count == 1;
}
