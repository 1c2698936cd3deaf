/* Allocations on stacks that the program has switched to by hand, as coroutine libraries do. */
#include <memprof.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "scenario.h"

#ifdef __x86_64__

enum { PAGE = 4096, STACK_BYTES = 16 * PAGE, ROUNDS = 50 };

static APART void allocate(void) {
    static size_t count;
    memprof_track_alloc(0, AT(++count), KIB, NULL);
    __asm__ volatile("");
}

static void on_signal(int number) {
    (void)number;
    allocate();
}

static void allocate_in_handler(void) {
    raise(SIGUSR1);
}

/* Calls `work` with `top` as its stack pointer, and with `frame` in rbp. The call-frame information of each says
 * nothing of that: by the first, the caller's frame lies just above `top`, and by the second it lies at `frame`. */
void switch_by_sp(void (*work)(void), char *top, void *frame);
void switch_by_bp(void (*work)(void), char *top, void *frame);
#define SWITCH(name, rule)                                                                                             \
    __asm__(".pushsection .text\n.type " #name ", @function\n" #name ":\n.cfi_startproc\n"                             \
            "push %rbp\npush %rbx\n" rule "\n.cfi_offset %rbp, -16\n"                                                  \
            "mov %rsp, %rbx\nmov %rsi, %rsp\nmov %rdx, %rbp\ncall *%rdi\n"                                             \
            "mov %rbx, %rsp\npop %rbx\npop %rbp\nret\n.cfi_endproc\n.size " #name ", .-" #name "\n.popsection")
SWITCH(switch_by_sp, ".cfi_def_cfa %rsp, 24");
SWITCH(switch_by_bp, ".cfi_def_cfa %rbp, 16");

/* Gives the top of a new stack. Above it is one page that can be used, and then one that cannot. */
static char *new_stack(void) {
    char *base = mmap(NULL, STACK_BYTES + 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    EXPECT(base != MAP_FAILED && mprotect(base + STACK_BYTES + PAGE, PAGE, PROT_NONE) == 0);
    return base + STACK_BYTES;
}

static void (*work)(void) = allocate;

static void *switch_in_every_way(void *unused) {
    for (int round = 0; round < ROUNDS; round++) {
        char *top = new_stack();
        /* The way leads to a guard page; to words that are no addresses; and to frames below and above. */
        switch_by_sp(work, top + PAGE, NULL);
        memset(top, 0x5a, PAGE);
        switch_by_sp(work, top, NULL);
        switch_by_bp(work, top, (void *)64);
        switch_by_bp(work, top, top + PAGE);
        switch_by_bp(work, top, (void *)-64);
        munmap(top - STACK_BYTES, STACK_BYTES + 2 * PAGE);
    }
    return unused;
}

/* [in_handler] */
static void astray(void) {
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
    if (arguments[0])
        work = allocate_in_handler;
    switch_in_every_way(NULL);
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, switch_in_every_way, NULL) == 0);
    pthread_join(thread, NULL);
}

/* The stack is known, zeroed page above it and all, by the time that page goes. */
static void shrinks(void) {
    char *top = new_stack();
    for (volatile int round = 0; round < 2 * ROUNDS; round++) {
        if (round == ROUNDS)
            EXPECT(munmap(top, PAGE) == 0);
        switch_by_sp(allocate, top, NULL);
    }
}

static APART void fiber(void) {
    allocate();
    __asm__ volatile("");
}

static void proper_fibers(void) {
    static ucontext_t here, there;
    for (volatile int round = 0; round < ROUNDS; round++) {
        getcontext(&there);
        there.uc_stack = (stack_t){.ss_sp = new_stack() - STACK_BYTES, .ss_size = STACK_BYTES};
        there.uc_link = &here;
        makecontext(&there, fiber, 0);
        swapcontext(&here, &there);
        munmap(there.uc_stack.ss_sp, STACK_BYTES + 2 * PAGE);
    }
}

SCENARIOS(SCENARIO(astray), SCENARIO(shrinks), SCENARIO(proper_fibers))

#else

int main(void) {
    return 98;
}

#endif
