#include "launch/attach/relatives.h"

#include <dirent.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "launch/attach/target.h"
#include "launch/program.h"

enum { MOST_NAMED = 8 };

static bool has_runtime(pid_t pid, struct arena *arena) {
    static const char *const runtimes[] = {"libcuda.so", "libamdhip64.so", "libOpenCL.so", "libc10.so"};
    struct mappings mappings = target_mappings(pid, arena);
    bool is_found = false;
    for (size_t i = 0; i < COUNT_OF(runtimes); i++)
        is_found |= mapping_named(&mappings, runtimes[i]) != NULL;
    vec_free(&mappings);
    return is_found;
}

const char *relatives_with_runtime(pid_t pid, struct arena *arena) {
    DIR *listing = opendir("/proc");
    if (!listing)
        return NULL;
    const char *text = NULL;
    size_t count = 0;
    for (struct dirent *entry = readdir(listing); entry && count < MOST_NAMED; entry = readdir(listing)) {
        uint32_t other = (uint32_t)strtoul(entry->d_name, NULL, 10);
        if (!other || !program_descends_from(other, (uint32_t)pid) || !has_runtime((pid_t)other, arena))
            continue;
        text =
            arena_format(arena, "%s%s%u (%s)", text ? text : "", text ? " or " : "", other, program_status(other).name);
        count++;
    }
    closedir(listing);
    return text;
}
