#include "launch/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/numbers.h"

/* SIGCHLD, and all that would end us. Blocking a fault's signal changes nothing for a real fault. */
static sigset_t signals_to_wait_for(void) {
    static const int harmless[] = {SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT, SIGWINCH, SIGURG};
    sigset_t signals;
    sigfillset(&signals);
    for (size_t i = 0; i < COUNT_OF(harmless); i++)
        sigdelset(&signals, harmless[i]);
    return signals;
}

static bool got_sigterm;

struct witness {
    pid_t pid;
    int socket; /* it ends when this closes */
};

struct question {
    int signal_number;
    pid_t sender;
};

/* One from another sender was meant for our children alone, and may be long past. */
static bool has_received(struct question question) {
    const struct timespec patience = {.tv_nsec = 30 * NS_PER_MS};
    sigset_t asked;
    sigemptyset(&asked);
    sigaddset(&asked, question.signal_number);
    siginfo_t info;
    while (sigtimedwait(&asked, &info, &patience) == question.signal_number)
        if (info.si_pid == question.sender)
            return true;
    return false;
}

/* A signal sent to us alone must be passed on, but one sent to our process group, our cgroup or all our descendants has
 * reached the child already, and a second one aborts many a program's clean-up. The two look alike. So another child
 * stands beside it, and says whether it got the signal too. */
static _Noreturn void be_witness(int socket) {
    prctl(PR_SET_NAME, "signal-witness");
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (stream != socket)
            close(stream);
    struct question question;
    while (read(socket, &question, sizeof question) == sizeof question) {
        char got = (char)has_received(question);
        if (write(socket, &got, 1) != 1)
            break;
    }
    _exit(0);
}

static struct witness start_witness(void) {
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0)
        return (struct witness){.socket = -1};
    pid_t pid = fork();
    if (pid == 0) {
        close(sockets[0]);
        be_witness(sockets[1]);
    }
    close(sockets[1]);
    setsockopt(sockets[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = 1}, sizeof(struct timeval));
    return (struct witness){.pid = pid, .socket = sockets[0]};
}

/* It may have been stopped, and then would not see its socket close. */
static void end_witness(struct witness witness) {
    close(witness.socket);
    if (witness.pid > 0) {
        kill(witness.pid, SIGKILL);
        waitpid(witness.pid, NULL, 0);
    }
}

static bool reached_child(int witness, const siginfo_t *info, pid_t child) {
    struct question question = {.signal_number = info->si_signo, .sender = info->si_pid};
    char witness_got_it;
    if (send(witness, &question, sizeof question, MSG_NOSIGNAL) != sizeof question ||
        read(witness, &witness_got_it, 1) != 1)
        return false;
    return witness_got_it && getpgid(child) == getpgrp();
}

static void relay(const siginfo_t *info, pid_t child, int witness) {
    /* A write of ours to a closed pipe, or past the limit on a file's size, raises a signal that is ours alone. */
    if (info->si_pid == getpid())
        return;
    /* The witness is asked in every other case, so that it does not keep the signal pending. */
    if (reached_child(witness, info, child) || info->si_pid == child)
        return;
    if (info->si_code == SI_QUEUE)
        sigqueue(child, info->si_signo, info->si_value);
    else
        kill(child, info->si_signo);
}

static bool is_pending(int signal_number) {
    sigset_t pending;
    return sigpending(&pending) == 0 && sigismember(&pending, signal_number);
}

static void wait_and_relay(struct child_result *child, int witness, void (*tick)(void *watcher), void *watcher) {
    const struct timespec tick_interval = {.tv_nsec = 200 * NS_PER_MS};
    const sigset_t signals = signals_to_wait_for();
    bool got_interrupt = false;
    while (true) {
        siginfo_t info;
        int number = sigtimedwait(&signals, &info, tick ? &tick_interval : NULL);
        if (number == SIGINT)
            got_interrupt = true;
        if (number == SIGTERM)
            got_sigterm = true;
        if (number > 0 && number != SIGCHLD)
            relay(&info, child->pid, witness);
        if (waitpid(child->pid, &child->status, WNOHANG) == child->pid)
            break;
        if (tick)
            tick(watcher);
    }
    bool died_of_interrupt = WIFSIGNALED(child->status) && WTERMSIG(child->status) == SIGINT;
    child->was_interrupted = died_of_interrupt && (got_interrupt || is_pending(SIGINT));
}

struct child_result child_run(const char *const *arguments, void (*prepare)(const void *context), const void *context) {
    return child_run_watched(arguments, prepare, context, NULL, NULL);
}

struct child_result child_run_watched(const char *const *arguments, void (*prepare)(const void *context),
                                      const void *context, void (*tick)(void *watcher), void *watcher) {
    /* A second child must get the mask and SIGPIPE that we started with, not those that the first left. */
    static struct sigaction inherited_pipe;
    static sigset_t inherited_mask;
    static bool has_run;
    const sigset_t signals = signals_to_wait_for();
    sigprocmask(SIG_BLOCK, &signals, has_run ? NULL : &inherited_mask);
    sigaction(SIGPIPE, NULL, has_run ? NULL : &inherited_pipe);
    has_run = true;
    struct sigaction inherited_action;
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inherited_action);
    struct witness witness = start_witness();
    /* If exec fails, the child sends its errno through this pipe. If it works, the pipe just closes. */
    int report[2];
    if (pipe2(report, O_CLOEXEC) != 0) {
        int failure = errno;
        end_witness(witness);
        return (struct child_result){.exec_errno = failure};
    }

    struct child_result result = {.pid = fork()};
    if (result.pid == 0) {
        prepare(context);
        sigaction(SIGCHLD, &inherited_action, NULL);
        sigaction(SIGPIPE, &inherited_pipe, NULL);
        sigprocmask(SIG_SETMASK, &inherited_mask, NULL);
        execvp(arguments[0], (char *const *)arguments);
        int failure = errno;
        _exit(write(report[1], &failure, sizeof failure) < 0 ? 126 : 127);
    }
    if (result.pid < 0)
        result.exec_errno = errno;
    signal(SIGPIPE, SIG_IGN); /* the reader of our stderr may go before we do */
    close(report[1]);
    if (result.pid > 0) {
        if (read(report[0], &result.exec_errno, sizeof result.exec_errno) <= 0)
            result.exec_errno = 0;
        wait_and_relay(&result, witness.socket, tick, watcher);
    }
    close(report[0]);
    end_witness(witness);
    return result;
}

bool child_was_told_to_end(void) {
    return got_sigterm;
}

void child_pass_on_interrupt(struct child_result result) {
    if (!result.was_interrupted)
        return;
    fflush(NULL);
    sigset_t interrupt;
    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGINT);
    signal(SIGINT, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &interrupt, NULL);
    raise(SIGINT);
}

int child_exit_code(struct child_result result) {
    if (result.exec_errno)
        return result.exec_errno == ENOENT ? 127 : 126;
    return WIFSIGNALED(result.status) ? 128 + WTERMSIG(result.status) : WEXITSTATUS(result.status);
}
