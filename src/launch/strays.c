#include "launch/strays.h"

#include <dirent.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/say.h"
#include "launch/program.h"
#include "launch/survivors.h"

enum {
    MOST_NAMED = 3,
    PARTS_OF_A_CORE = 500, /* looking takes at most one part in this many */
};

struct process_ids {
    uint32_t *items;
    size_t count, capacity;
};

static void add_children_of_thread(uint32_t pid, const char *thread, struct process_ids *found) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%u/task/%.16s/children", pid, thread);
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    char word[16];
    while (fscanf(file, "%15s", word) == 1)
        vec_push(found, (uint32_t)strtoul(word, NULL, 10));
    fclose(file);
}

static void add_children(uint32_t pid, struct process_ids *found) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%u/task", pid);
    DIR *threads = opendir(path);
    if (!threads)
        return;
    for (struct dirent *entry = readdir(threads); entry; entry = readdir(threads))
        if (entry->d_name[0] != '.')
            add_children_of_thread(pid, entry->d_name, found);
    closedir(threads);
}

static void warn_of(struct strays *strays, uint32_t pid, const char *name, const char *runtime) {
    strays->count++;
    if (strays->count <= MOST_NAMED)
        say("warning: process %u (%s) has loaded %s, and is not being recorded: it was started without memprof's "
            "environment. Pass all variables on to it, or put `memprof record` in front of it.",
            pid, name, runtime);
    else if (strays->count == MOST_NAMED + 1)
        say("warning: there are more such processes");
}

/* Our own helpers have whatever runtime the user preloads. */
static bool is_memprof(uint32_t pid) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%u/exe", pid);
    struct stat ours, its;
    return stat("/proc/self/exe", &ours) == 0 && stat(path, &its) == 0 && ours.st_dev == its.st_dev &&
           ours.st_ino == its.st_ino;
}

static void look_at(struct strays *strays, const struct run *run, uint32_t pid) {
    static const struct {
        const char *part_of_path, *title;
    } runtimes[] = {{"/libcuda.so", "CUDA"}, {"/libamdhip64.so", "HIP"}, {"/libOpenCL.so", "OpenCL"}};
    struct process_status status = program_status(pid);
    uint64_t key = hash_step(hash_step(1, pid), status.start_ticks);
    if (!status.runs || map_get(&strays->warned, key) || survivors_still_include(run, pid))
        return;
    /* A `memprof record` inside this one records its own processes, and a program may load the library itself. */
    if (is_memprof(pid) || survivors_has_mapped(pid, "/libmemprof.so"))
        return;
    for (size_t i = 0; i < COUNT_OF(runtimes); i++) {
        if (survivors_has_mapped(pid, runtimes[i].part_of_path)) {
            map_put(&strays->warned, key, 1);
            warn_of(strays, pid, status.name, runtimes[i].title);
            return;
        }
    }
}

void strays_tick(struct strays *strays, const struct run *run) {
    if (clock_now_ns() < strays->due_ns)
        return;
    uint64_t start_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
    struct process_ids descendants = {0};
    add_children((uint32_t)getpid(), &descendants);
    for (size_t i = 0; i < descendants.count; i++) {
        look_at(strays, run, descendants.items[i]);
        add_children(descendants.items[i], &descendants);
    }
    vec_free(&descendants);
    uint64_t cost_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) - start_ns;
    strays->due_ns = clock_now_ns() + GREATER(NS_PER_S, PARTS_OF_A_CORE * cost_ns);
}

void strays_free(struct strays *strays) {
    map_free(&strays->warned);
}
