/* Programs that report their own allocations, to be run under `memprof record`. */
#include <dlfcn.h>
#include <fcntl.h>
#include <memprof.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenario.h"

static APART void early_peak(void) {
    memprof_range_push("load");
    memprof_track_alloc(0, AT(1), 3 * GIB, NULL);
    memprof_track_free(0, AT(1));
    memprof_range_pop();
}

static APART void steady_work(long pairs) {
    for (long i = 0; i < pairs; i++) {
        memprof_track_alloc(0, AT(2), 1 + (size_t)i % MIB, NULL);
        memprof_track_free(0, AT(2));
    }
}

static void end_by(const char *ending) {
    if (strcmp(ending, "_exit") == 0)
        _exit(3);
    if (strcmp(ending, "abort") == 0)
        abort();
    if (strcmp(ending, "return") != 0)
        raise((int)strtol(ending, NULL, 10));
}

/* PAIRS ENDING */
static void peak_then_work(void) {
    early_peak();
    steady_work(strtol(arguments[0], NULL, 10));
    memprof_track_alloc(0, AT(3), 5 * MIB, NULL);
    end_by(arguments[1]);
}

static void spike(void) {
    steady_work(50000);
    early_peak();
    steady_work(50000);
}

static volatile sig_atomic_t signals_seen;

static void count_signal(int number) {
    (void)number;
    signals_seen++;
}

/* With an argument it handles signals, and exits with 10 plus the number that it got. */
static void wait_for_signal(void) {
    if (arguments[0]) {
        signal(SIGINT, count_signal);
        signal(SIGTERM, count_signal);
    }
    memprof_track_alloc(0, AT(1), 7 * MIB, NULL);
    printf("%d\n", getpid());
    fflush(stdout);
    for (int i = 0; i < 2000 && !signals_seen; i++)
        usleep(10000);
    for (int i = 0; i < 30; i++)
        usleep(10000);
    exit(10 + signals_seen);
}

/* One for each thread, in a file that outlives the process. Each counter is raised before its operation, and `done`
 * after it, so at most one operation of a thread is in doubt. */
struct thread_log {
    _Atomic uint64_t begun, done;
    char padding[48];
};

static inline __attribute__((always_inline)) void churn(struct thread_log *log, uintptr_t thread) {
    for (uint64_t step = 0;; step++) {
        /* Rounds of 16 allocations, then their 16 frees. */
        uint64_t slot = step % 16, round = step / 32;
        log->begun = step + 1;
        if (step % 32 < 16)
            memprof_track_alloc(0, AT(1 + thread * 16 + slot), 1000 * (thread + 1) + slot + round % 7, NULL);
        else
            memprof_track_free(0, AT(1 + thread * 16 + slot));
        log->done = step + 1;
    }
}

#define CHURNER(number)                                                                                                \
    static APART void *churner_##number(void *logs) {                                                                  \
        churn((struct thread_log *)logs + (number), number);                                                           \
        return NULL;                                                                                                   \
    }
CHURNER(0)
CHURNER(1)
CHURNER(2)

/* LOG */
static void churn_until_killed(void) {
    int file = open(arguments[0], O_RDWR | O_CREAT | O_TRUNC, 0600);
    EXPECT(ftruncate(file, 4096) == 0);
    void *logs = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    memprof_track_alloc(0, AT(999), 1, NULL);
    pthread_t thread;
    pthread_create(&thread, NULL, churner_0, logs);
    pthread_create(&thread, NULL, churner_1, logs);
    printf("%d\n", getpid());
    fflush(stdout);
    alarm(20);
    churner_2(logs);
}

static void *work_forever(void *unused) {
    for (;;)
        steady_work(1000);
    return unused;
}

static void fork_under_load(void) {
    memprof_track_alloc(0, AT(1), 100 * MIB, NULL);
    pthread_t thread;
    pthread_create(&thread, NULL, work_forever, NULL);
    for (size_t child = 1; child <= 20; child++) {
        if (fork() == 0) {
            memprof_track_free(0, AT(1)); /* the parent's, which is no reason for a file */
            if (child <= 2)
                memprof_track_alloc(0, AT(5), child * KIB, NULL);
            exit(0);
        }
        int status;
        EXPECT(wait(&status) > 0 && status == 0);
    }
}

static void allocate_then_exec(void) {
    memprof_track_alloc(0, AT(1), 11 * MIB, NULL);
    execl("/proc/self/exe", "tracked", "peak_then_work", "1", "return", NULL);
}

/* LIBRARY...: each is loaded, called and unloaded, so that they follow one another at one address. */
static void load_plugins(void) {
    for (char **path = arguments; *path; path++) {
        void *library = dlopen(*path, RTLD_NOW);
        EXPECT(library);
        void (*entry)(void) = (void (*)(void))dlsym(library, "entry");
        printf("%p\n", (void *)entry);
        EXPECT(chdir("/") == 0);
        entry();
        dlclose(library);
    }
}

static APART void down_left(unsigned path, int depth, uintptr_t number);
static APART void down_right(unsigned path, int depth, uintptr_t number);

static inline __attribute__((always_inline)) void step_down(unsigned path, int depth, uintptr_t number) {
    if (!depth)
        memprof_track_alloc(0, AT(number), 1000, NULL);
    else
        (path & 1 ? down_right : down_left)(path >> 1, depth - 1, number);
    __asm__ volatile("");
}

static void down_left(unsigned path, int depth, uintptr_t number) {
    step_down(path, depth, number);
}

static void down_right(unsigned path, int depth, uintptr_t number) {
    step_down(path, depth, number);
}

/* BLOCKS DEPTH: each block from a stack of its own. */
static void distinct_stacks(void) {
    for (unsigned i = 0, count = (unsigned)strtoul(arguments[0], NULL, 10); i < count; i++)
        down_left(i, (int)strtol(arguments[1], NULL, 10), i + 1);
}

static void failures(void) {
    memprof_track_alloc(1, AT(1), 6 * MIB, NULL);
    for (size_t i = 1; i <= 1500; i++) {
        memprof_track_failure(1, i * GIB);
        memprof_track_alloc(1, AT(1 + i), KIB, NULL);
    }
}

static void mistakes(void) {
    memprof_range_pop();
    memprof_track_alloc(0, AT(1), 100, NULL);
    memprof_track_alloc(0, AT(1), 30, NULL);
    memprof_track_free(0, AT(1));
    memprof_track_free(0, AT(1));
    memprof_track_free(0, NULL);
    memprof_range_push("never closed");
    memprof_track_alloc(0, AT(2), 50, NULL);
}

static void declared_pool(void) {
    const char *base = AT(1);
    memprof_pool_add_segment("arena", 2, base, 64 * MIB);
    memprof_track_alloc(2, base, 10 * MIB, NULL);
    memprof_track_alloc(2, base + 10 * MIB, 20 * MIB, NULL);
    memprof_track_alloc(2, AT(7), MIB, NULL); /* outside the pool */
    memprof_track_free(2, base);
    memprof_pool_remove_segment(2, base);
}

/* NAME */
static void named_range(void) {
    memprof_range_push(arguments[0]);
    memprof_track_alloc(0, AT(1), MIB, NULL);
    usleep(1000);
    memprof_range_pop();
}

SCENARIOS(SCENARIO(peak_then_work), SCENARIO(spike), SCENARIO(wait_for_signal), SCENARIO(churn_until_killed),
          SCENARIO(fork_under_load), SCENARIO(allocate_then_exec), SCENARIO(load_plugins), SCENARIO(distinct_stacks),
          SCENARIO(failures), SCENARIO(mistakes), SCENARIO(declared_pool), SCENARIO(named_range))
