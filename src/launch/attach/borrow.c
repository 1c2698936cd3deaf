/* The process must come to no harm if we die between any two calls. So all that is written first is memory that nothing
 * uses, one call then changes the registers, and the kernel lets go of the thread if we do not. */
#include "launch/attach/borrow.h"

#ifdef __x86_64__

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "launch/attach/safety.h"

#define LONGEST_WAIT_NS (2 * NS_PER_S)
#define POLL_NS (NS_PER_MS / 50)

/* The kernel's own results for a call that a stop has interrupted. A program never sees them. */
enum { RESTART_SYS = 512, RESTART_NO_INTR = 513, RESTART_NO_HANDLER = 514, RESTART_BY_BLOCK = 516 };
enum { SYSCALL_INSTRUCTION_BYTES = 2 };

/* The stop is left to be waited for again. Were we to die after taking it, the signal that it stands for would be lost.
 */
static bool wait_for_stop(pid_t thread, siginfo_t *stop) {
    for (uint64_t start_ns = clock_now_ns(); clock_now_ns() - start_ns < LONGEST_WAIT_NS; clock_sleep_ns(POLL_NS)) {
        *stop = (siginfo_t){0};
        if (waitid(P_PID, (id_t)thread, stop, WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL) != 0 || stop->si_pid)
            return true;
    }
    return false;
}

static bool will_restart(const struct user_regs_struct *registers) {
    long result = -(long)registers->rax;
    return (long)registers->orig_rax >= 0 && (result == RESTART_SYS || result == RESTART_NO_INTR ||
                                              result == RESTART_NO_HANDLER || result == RESTART_BY_BLOCK);
}

/* From then on, the call fails only if one of the program's own signal handlers runs. */
static void hide_interruption(pid_t thread, struct user_regs_struct *registers) {
    if ((long)registers->rax != -EINTR || !safety_call_fails_at_stop((long)registers->orig_rax))
        return;
    registers->rax = (uint64_t)-RESTART_NO_HANDLER;
    ptrace(PTRACE_SETREGS, thread, NULL, registers);
}

static uint64_t signals_in(pid_t thread, const char *key) {
    return strtoull(target_status(thread, key).text, NULL, 16);
}

/* Such a signal must end the thread's wait, which it would not if its handler ran inside the stub. */
static bool has_signal_to_take(pid_t thread) {
    return (signals_in(thread, "SigPnd") | signals_in(thread, "ShdPnd")) & ~signals_in(thread, "SigBlk");
}

/* Only this way of writing can change a page of code. */
static bool write_words(pid_t thread, uint64_t address, const void *bytes, size_t size) {
    for (size_t at = 0; at < size; at += sizeof(long)) {
        long word;
        memcpy(&word, (const char *)bytes + at, sizeof word);
        if (ptrace(PTRACE_POKEDATA, thread, address + at, word) != 0)
            return false;
    }
    return true;
}

static bool divert(const struct image *image, pid_t thread, struct user_regs_struct registers,
                   const struct stub_orders *orders) {
    /* This is what the kernel would do on its way back to the program. */
    if (will_restart(&registers)) {
        registers.rax = (long)registers.rax == -RESTART_BY_BLOCK ? SYS_restart_syscall : registers.orig_rax;
        registers.rip -= SYSCALL_INSTRUCTION_BYTES;
    }
    struct stub_frame frame = {.resume_at = registers.rip, .orders = *orders};
    registers.orig_rax = (uint64_t)-1;
    registers.rsp -= STUB_RED_ZONE_BYTES + sizeof frame;
    registers.rip = image->stub_address;
    return write_words(thread, image->stub_address, stub_code(), stub_bytes()) &&
           write_words(thread, registers.rsp, &frame, sizeof frame) && !has_signal_to_take(thread) &&
           ptrace(PTRACE_SETREGS, thread, NULL, &registers) == 0;
}

/* A process that has run another program since we looked has other code at those addresses. */
static bool has_same_image(const struct image *image, pid_t thread) {
    uint64_t code;
    return target_read(thread, image->functions.pthread_create, &code, sizeof code) && code == image->code_sample;
}

static bool divert_if_safe(const struct image *image, const struct mappings *mappings, pid_t thread,
                           const struct stub_orders *orders) {
    struct user_regs_struct registers;
    if (ptrace(PTRACE_GETREGS, thread, NULL, &registers) != 0)
        return false;
    hide_interruption(thread, &registers);
    struct thread_place place = {.stack_pointer = registers.rsp,
                                 .thread_pointer = registers.fs_base,
                                 .is_waiting =
                                     will_restart(&registers) &&
                                     safety_call_is_a_wait((long)registers.orig_rax, registers.rsi, registers.rdx)};
    return has_same_image(image, thread) && safety_allows(image, mappings, thread, place) &&
           divert(image, thread, registers, orders);
}

enum borrowing borrow_thread(const struct image *image, const struct mappings *mappings, pid_t thread,
                             const struct stub_orders *orders) {
    if (ptrace(PTRACE_SEIZE, thread, NULL, NULL) != 0)
        return errno == ESRCH ? BORROW_NOT_NOW : BORROW_FORBIDDEN;
    ptrace(PTRACE_INTERRUPT, thread, NULL, NULL);
    siginfo_t stop;
    if (!wait_for_stop(thread, &stop))
        return BORROW_STUCK;
    if (stop.si_code != CLD_TRAPPED) {
        /* It has ended, and its process cannot until we have taken note. */
        waitpid(thread, NULL, __WALL | WNOHANG);
        return BORROW_NOT_NOW;
    }
    bool is_event = stop.si_status >> 8 == PTRACE_EVENT_STOP;
    long signal_number = stop.si_status & 0xff;
    bool is_diverted = is_event && signal_number == SIGTRAP && divert_if_safe(image, mappings, thread, orders);
    ptrace(PTRACE_DETACH, thread, NULL, is_event ? 0 : signal_number);
    return is_diverted ? BORROWED : BORROW_NOT_NOW;
}

#else

enum borrowing borrow_thread(const struct image *image, const struct mappings *mappings, pid_t thread,
                             const struct stub_orders *orders) {
    (void)image, (void)mappings, (void)thread, (void)orders;
    return BORROW_FORBIDDEN;
}

#endif
