/* Programs that make a recorder's life hard, to be run under `memprof record`. */
#include <alloca.h>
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

SCENARIOS(SCENARIO(stacks))
