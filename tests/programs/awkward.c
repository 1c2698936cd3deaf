/* Programs that make a recorder's life hard, to be run under `memprof record`. */
#include <alloca.h>
#include <fcntl.h>
#include <memprof.h>
#include <pthread.h>
#include <signal.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

#include "scenario.h"

static APART void touch(void) {
    memprof_track_alloc(0, AT(1), 100, NULL);
    memprof_track_free(0, AT(1));
}

/* Different depths and sizes reach the same stack pointer, over return addresses that earlier calls left there. */
static APART void sink(size_t bytes, int depth) {
    volatile char *room = alloca(bytes + 1);
    room[0] = 0;
    if (depth)
        sink(bytes / 2, depth - 1);
    else
        touch();
    room[0]++;
}

static void on_signal(int number) {
    memprof_track_alloc(0, AT(2), (size_t)number, NULL);
    memprof_track_free(0, AT(2));
}

static void fiber(void) {
    sink(64, 3);
}

static void stacks(void) {
    static char fiber_stack[1 << 16], signal_stack[1 << 16];
    static ucontext_t here, there;
    sigaltstack(&(stack_t){signal_stack, 0, sizeof signal_stack}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
    for (volatile size_t i = 0; i < 20000; i++) {
        sink(i * 16 % 1024, (int)(i % 7));
        if (i % 100)
            continue;
        raise(i % 200 ? SIGUSR1 : SIGUSR2);
        getcontext(&there);
        there.uc_stack = (stack_t){fiber_stack, 0, sizeof fiber_stack};
        there.uc_link = &here;
        makecontext(&there, fiber, 0);
        swapcontext(&here, &there);
    }
}

static size_t number_given(size_t nth) {
    return strtoul(arguments[nth], NULL, 10);
}

static void *work(void *number) {
    for (size_t i = number_given(2); i--;) {
        memprof_track_alloc(0, AT(number), KIB, NULL);
        if (i)
            memprof_track_free(0, AT(number));
    }
    memprof_range_push("left open");
    return NULL;
}

/* ROUNDS AT_ONCE ALLOCATIONS: each thread ends with one block live and one range open. */
static void threads(void) {
    pthread_t all[64];
    for (size_t round = 0, count = number_given(1); round < number_given(0); round++) {
        for (size_t i = 0; i < count; i++)
            EXPECT(pthread_create(&all[i], NULL, work, (void *)(1 + round * count + i)) == 0);
        for (size_t i = 0; i < count; i++)
            pthread_join(all[i], NULL);
    }
}

/* BLOCKS */
static void hoard(void) {
    for (size_t i = number_given(0); i; i--)
        memprof_track_alloc(0, AT(i), 10, NULL);
}

/* As a daemon does. Its own file then has the lowest numbers, and must hold only what it writes. */
static void daemonize(void) {
    if (arguments[1])
        touch();
    closefrom(0);
    int file = open("own.txt", O_WRONLY | O_CREAT, 0600);
    EXPECT(file == 0 && dup(file) == 1 && dup(file) == 2 && chdir("/") == 0);
    hoard();
    EXPECT(write(file, "mine", 4) == 4 && dup(file) == 3);
}

static void report_streams(void) {
    touch();
    exit((fcntl(0, F_GETFD) >= 0) + (fcntl(1, F_GETFD) >= 0) + (fcntl(2, F_GETFD) >= 0));
}

static void on_timer(int number) {
    // NOLINTBEGIN(bugprone-signal-handler): programs do this, and must survive it
    memprof_track_alloc(1, AT(1), (size_t)number, NULL);
    memprof_track_free(1, AT(1));
    // NOLINTEND(bugprone-signal-handler)
}

/* Its handler lands inside the recorder again and again. */
static void interrupted(void) {
    signal(SIGALRM, on_timer);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    for (int i = 0; i < 300000; i++)
        touch();
}

static long resident_kib(void) {
    char line[128] = "";
    FILE *file = fopen("/proc/self/statm", "r");
    EXPECT(file && fgets(line, sizeof line, file));
    fclose(file);
    return strtol(line + strcspn(line, " "), NULL, 10) * (getpagesize() / 1024);
}

/* Ten million events at a time, with ranges, and its memory after each. */
static void marathon(void) {
    for (size_t lap = 0; lap < 10; lap++) {
        for (size_t i = 0; i < 5000000; i++) {
            if (i % 100 == 0)
                memprof_range_push("step");
            memprof_track_alloc(0, AT(1 + lap * 5000000 + i), 1 + i, NULL);
            memprof_track_free(0, AT(1 + lap * 5000000 + i));
            if (i % 100 == 99)
                memprof_range_pop();
        }
        printf("%ld\n", resident_kib());
    }
}

SCENARIOS(SCENARIO(stacks), SCENARIO(threads), SCENARIO(hoard), SCENARIO(daemonize), SCENARIO(report_streams),
          SCENARIO(interrupted), SCENARIO(marathon))
