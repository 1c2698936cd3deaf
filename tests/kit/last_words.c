/* Preloaded into every program of the hardware suite, since a node may have no debugger and may forbid tracing. It
 * prints a thread's native stack when that thread crashes, or is sent the signal that runner/postmortem.py names. */
#include <execinfo.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MOST_FRAMES = 100, WHERE_ARE_YOU = 50 };

static void print_stack(int signal_number) {
    void *frames[MOST_FRAMES];
    char heading[80];
    int size = snprintf(heading, sizeof heading, "\nthread %ld of process %d, at signal %d:\n", syscall(SYS_gettid),
                        getpid(), signal_number);
    if (write(STDERR_FILENO, heading, (size_t)size) == size)
        backtrace_symbols_fd(frames, backtrace(frames, MOST_FRAMES), STDERR_FILENO);
}

static void print_stack_and_die(int signal_number) {
    print_stack(signal_number);
    raise(signal_number);
}

__attribute__((constructor)) static void install(void) {
    static const int fatal[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};
    /* Its first call loads the unwinder, which a signal handler must not do. */
    backtrace((void *[1]){0}, 1);
    for (size_t i = 0; i < sizeof fatal / sizeof *fatal; i++)
        sigaction(fatal[i], &(struct sigaction){.sa_handler = print_stack_and_die, .sa_flags = SA_RESETHAND}, NULL);
    sigaction(WHERE_ARE_YOU, &(struct sigaction){.sa_handler = print_stack, .sa_flags = SA_RESTART}, NULL);
}
