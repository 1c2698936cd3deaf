#include "launch/job.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>

#include "base/buffer.h"
#include "base/text.h"
#include "base/units.h"
#include "format/launch.h"
#include "launch/program.h"
#include "launch/spools.h"

enum { MOST_GENERATIONS = 16 };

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
        if (!file || !text_ends(file, LAUNCH_SPOOL_SUFFIX))
            continue;
        struct found_spool spool;
        spools_peek(file, &spool);
        if (spool.pid == pid && spool.touched_device) {
            snprintf(path, PATH_MAX, "%s", file);
            result = 0;
            break;
        }
    }
    fclose(maps);
    return result;
}

static bool descends_from(unsigned pid, unsigned ancestor) {
    for (int generation = 0; pid && generation < MOST_GENERATIONS; generation++) {
        pid = program_parent(pid);
        if (pid == ancestor)
            return true;
    }
    return false;
}

/* Returns how many descendants are being recorded, and lists their ids in `ids`. `path` is the last one's spool. */
static size_t find_recorded_descendants(unsigned ancestor, char path[PATH_MAX], struct buffer *ids) {
    DIR *listing = opendir("/proc");
    if (!listing)
        return 0;
    size_t count = 0;
    for (struct dirent *entry = readdir(listing); entry; entry = readdir(listing)) {
        unsigned pid = (unsigned)strtoul(entry->d_name, NULL, 10);
        if (pid && descends_from(pid, ancestor) && spool_of(pid, path) == 0) {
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
                  "process %s is not being recorded, or has not used a device yet; start it with `memprof record`",
                  typed);
    vec_free(&found);
    return count == 1;
}
