/* Allocations and frees at the bottom of 32-frame stacks, from many call sites. Prints nanoseconds for each pair.
 * Usage: recorder malloc|memprof THREADS PAIRS STACKS LIVE_BLOCKS */
#include <execinfo.h>
#include <memprof.h>
#include <pthread.h>
#include <stdbool.h>
#include <time.h>

#include "tests/programs/scenario.h"

enum { FRAMES = 32 };

static bool tracks;
static long pairs, stacks, live_blocks;

struct worker {
    uintptr_t base;
    long step;
    int frames;
    bool measures_depth;
};

static inline __attribute__((always_inline)) void work(struct worker *worker) {
    if (worker->measures_depth) {
        worker->frames = backtrace((void *[FRAMES * 2]){0}, FRAMES * 2);
    } else if (tracks) {
        const char *address = (const char *)worker->base + worker->step % (live_blocks + 1) * 4096;
        memprof_track_alloc(0, address, 64, NULL);
        if (worker->step >= live_blocks)
            memprof_track_free(0, (const char *)worker->base + (worker->step - live_blocks) % (live_blocks + 1) * 4096);
    } else {
        void *volatile block = malloc(64);
        free(block);
    }
}

/* The path's digits choose among these, so each path is a stack of its own. */
static void (*const levels[4])(struct worker *, long, int);

#define LEVEL(name, padding)                                                                                           \
    static APART void name(struct worker *worker, long path, int depth) {                                              \
        volatile char frame[padding];                                                                                  \
        frame[0] = 0;                                                                                                  \
        if (depth)                                                                                                     \
            levels[path % 4](worker, path / 4, depth - 1);                                                             \
        else                                                                                                           \
            work(worker);                                                                                              \
        frame[0]++;                                                                                                    \
    }
LEVEL(level_a, 8)
LEVEL(level_b, 40)
LEVEL(level_c, 72)
LEVEL(level_d, 136)

static void (*const levels[4])(struct worker *, long, int) = {level_a, level_b, level_c, level_d};

static void *run(void *base) {
    struct worker worker = {.base = (uintptr_t)base, .measures_depth = true};
    level_a(&worker, 0, 0);
    worker.measures_depth = false;
    for (int depth = FRAMES - worker.frames; worker.step < pairs; worker.step++)
        level_a(&worker, worker.step % stacks, depth);
    return NULL;
}

static double now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

/* Not getrusage, whose figure starts from the parent's. */
static long peak_resident_bytes(void) {
    FILE *status = fopen("/proc/self/status", "r");
    char line[256] = "";
    EXPECT(status);
    while (strncmp(line, "VmHWM:", 6) != 0)
        EXPECT(fgets(line, sizeof line, status));
    fclose(status);
    return strtol(line + 6, NULL, 10) * 1024;
}

int main(int count, char **words) {
    arguments = words + 1;
    EXPECT(count == 6);
    tracks = strcmp(arguments[0], "memprof") == 0;
    uintptr_t thread_count = strtoul(arguments[1], NULL, 10);
    pairs = strtol(arguments[2], NULL, 10);
    stacks = strtol(arguments[3], NULL, 10);
    live_blocks = strtol(arguments[4], NULL, 10);
    pthread_t threads[64];
    EXPECT(thread_count <= 64);
    double start_ns = now_ns();
    for (uintptr_t i = 0; i < thread_count; i++)
        pthread_create(&threads[i], NULL, run, (void *)((i + 1) << 40));
    for (uintptr_t i = 0; i < thread_count; i++)
        pthread_join(threads[i], NULL);
    printf("result %f %ld\n", (now_ns() - start_ns) / (double)pairs, peak_resident_bytes());
    return 0;
}
