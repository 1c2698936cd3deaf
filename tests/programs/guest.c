/* Programs that `memprof attach` must not harm. Each prints its process id, does one thing until its input ends, and
 * fails if it ever sees a sign of having been entered. */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <ucontext.h>
#include <unistd.h>

#include "scenario.h"

static volatile sig_atomic_t has_input_ended;

static void announce(void) {
    printf("%d\n", getpid());
    fflush(stdout);
}

static void on_input(int number) {
    (void)number;
    has_input_ended = true;
}

/* For a program that makes no system call. */
static void hear_input_end(void) {
    signal(SIGIO, on_input);
    EXPECT(fcntl(STDIN_FILENO, F_SETOWN, getpid()) == 0 && fcntl(STDIN_FILENO, F_SETFL, O_ASYNC) == 0);
}

static void read_to_end(void) {
    char byte;
    errno = EDOM;
    EXPECT(read(STDIN_FILENO, &byte, 1) == 0 && errno == EDOM);
}

/* ---- Those that may be entered ---- */

typedef double lanes __attribute__((vector_size(64)));

/* All of its state is in registers, flags and the red zone. */
__attribute__((target_clones("avx512f", "avx2", "default"))) static double churn(double seed) {
    lanes values[4];
    volatile uint64_t below_stack[8] = {0};
    for (int i = 0; i < 32; i++)
        values[i / 8][i % 8] = seed + i;
    for (uint64_t round = 0; round < 200000; round++) {
        values[0] = values[0] * 0.999999 + values[1] * 1e-6;
        values[1] = values[1] * 0.999999 + values[2] * 1e-6;
        values[2] = values[2] * 0.999999 + values[3] * 1e-6;
        values[3] = values[3] * 0.999999 + values[0] * 1e-6;
        below_stack[round % 8] = below_stack[(round + 1) % 8] * 3 % 1009 + round;
    }
    double sum = (double)below_stack[0];
    for (int i = 0; i < 32; i++)
        sum += values[i / 8][i % 8];
    return sum;
}

static void computes(void) {
    volatile double seed = 1;
    double expected = churn(seed);
    hear_input_end();
    announce();
    errno = EDOM;
    while (!has_input_ended)
        EXPECT(churn(seed) == expected && *(volatile int *)&errno == EDOM);
}

static void reads(void) {
    announce();
    read_to_end();
}

/* The kernel goes on with this call from where it was, by a call of its own. */
static void polls(void) {
    announce();
    EXPECT(poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, 600000) == 1);
}

/* Any stop makes this call fail, unless that is put right. */
static void waits_for_events(void) {
    int events = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};
    EXPECT(epoll_ctl(events, EPOLL_CTL_ADD, STDIN_FILENO, &event) == 0);
    announce();
    EXPECT(epoll_wait(events, &event, 1, -1) == 1);
}

static void waits_for_signal(void) {
    sigset_t only, none, after;
    sigemptyset(&none);
    sigemptyset(&only);
    sigaddset(&only, SIGIO);
    sigprocmask(SIG_BLOCK, &only, NULL);
    hear_input_end();
    announce();
    EXPECT(sigsuspend(&none) == -1 && has_input_ended);
    sigprocmask(SIG_BLOCK, NULL, &after);
    EXPECT(sigismember(&after, SIGIO) && !sigismember(&after, SIGINT));
}

/* It is inside malloc much of the time. */
static void allocates(void) {
    enum { SLOTS = 512 };
    static unsigned char *volatile slots[SLOTS];
    hear_input_end();
    announce();
    for (unsigned round = 0; !has_input_ended; round++) {
        unsigned slot = round * 7 % SLOTS;
        EXPECT(!slots[slot] || slots[slot][0] == (unsigned char)slot);
        free(slots[slot]);
        slots[slot] = malloc(64 + round % 4000);
        for (size_t i = 0; i < 64; i++)
            slots[slot][i] = (unsigned char)slot;
    }
}

static void runs_another_program(void) {
    char byte;
    announce();
    EXPECT(read(STDIN_FILENO, &byte, 1) == 1);
    execl("/bin/cat", "cat", NULL);
}

/* ---- Those that may not ---- */

static void read_in_handler(int number) {
    (void)number;
    reads();
}

static void stays_in_handler(void) {
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = read_in_handler}, NULL);
    raise(SIGUSR1);
}

static void stays_in_coroutine(void) {
    static ucontext_t outer, inner;
    getcontext(&inner);
    inner.uc_stack = (stack_t){.ss_sp = malloc(96 * KIB), .ss_size = 96 * KIB};
    inner.uc_link = &outer;
    makecontext(&inner, reads, 0);
    swapcontext(&outer, &inner);
}

static void stays_in_callback(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, reads);
}

static void has_sandbox(void) {
    struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    EXPECT(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    EXPECT(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){1, &allow}) == 0);
    reads();
}

static void is_undumpable(void) {
    prctl(PR_SET_DUMPABLE, 0);
    reads();
}

static void has_no_room_for_thread(void) {
    EXPECT(setrlimit(RLIMIT_AS, &(struct rlimit){KIB, KIB}) == 0);
    EXPECT(dprintf(STDOUT_FILENO, "%d\n", getpid()) > 0);
    read_to_end();
}

SCENARIOS(SCENARIO(computes), SCENARIO(reads), SCENARIO(polls), SCENARIO(waits_for_events), SCENARIO(waits_for_signal),
          SCENARIO(allocates), SCENARIO(runs_another_program), SCENARIO(stays_in_handler), SCENARIO(stays_in_coroutine),
          SCENARIO(stays_in_callback), SCENARIO(has_sandbox), SCENARIO(is_undumpable), SCENARIO(has_no_room_for_thread))
