/* Runs a program as if it had been run directly: same terminal, signals and streams. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct child_result {
    pid_t pid;
    int exec_errno;       /* why it could not be run, or 0 */
    int status;           /* as waitpid gives it */
    bool was_interrupted; /* we got SIGINT, as from Ctrl-C, and the program died of it */
};

/* `prepare` runs in the child, before the program. Afterwards the signals that would end us stay blocked, so that a
 * scheduler's SIGTERM cannot cost the recording. */
struct child_result child_run(const char *const *arguments, void (*prepare)(const void *context), const void *context);

/* The same, but `tick` is called five times a second while the program runs, unless it is NULL. */
struct child_result child_run_watched(const char *const *arguments, void (*prepare)(const void *context),
                                      const void *context, void (*tick)(void *watcher), void *watcher);

/* Whether SIGTERM has come while a program ran. */
bool child_was_told_to_end(void);

/* If the program was interrupted, dies of SIGINT too. A shell goes on with its loop or script after any other ending,
 * even with status 130, since it takes that for a program that has dealt with the Ctrl-C. */
void child_pass_on_interrupt(struct child_result result);

/* What a shell would report. */
int child_exit_code(struct child_result result);
