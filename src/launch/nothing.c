#include "launch/nothing.h"

#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/say.h"
#include "base/text.h"
#include "launch/program.h"

/* As program_obstacle, for a program that starts the real one out of our reach. */
static const char *obstacle_between(struct words program) {
    static const char *const remote[] = {"ssh", "docker", "podman", "nerdctl", "kubectl", "sbatch", "qsub", NULL};
    static const char *const clearing[] = {"-i", "-", "--ignore-environment", NULL};
    const char *name = text_base_name(program.items[0]);
    if (text_is_any(name, remote))
        return "has the work done elsewhere. Put `memprof record` inside, in front of the program that uses the "
               "device.";
    static const char *const spreading[] = {"srun", "mpirun", "mpiexec", NULL};
    if (text_is_any(name, spreading))
        return "may have run the work on other nodes, where it is not recorded. Put `memprof record` after it, in "
               "front of the program.";
    bool is_bare_env = text_is(name, "env") && program.count > 1 && text_is_any(program.items[1], clearing);
    if (is_bare_env || text_is(name, "sudo"))
        return "clears the environment, through which memprof gets in. Put `memprof record` after it.";
    return NULL;
}

static void list_known_causes(struct buffer *causes, struct words program, struct child_result child,
                              const struct mailbox *mailbox) {
    const char *name = program.items[0];
    const char *obstacle = obstacle_between(program);
    if (!obstacle)
        obstacle = program_obstacle(name);
    if (obstacle)
        buffer_format(causes, "  - %s %s\n", name, obstacle);
    if (WIFSIGNALED(child.status))
        buffer_format(causes, "  - %s was ended by signal %d (%s) before memprof saw it use a device.\n", name,
                      WTERMSIG(child.status), strsignal(WTERMSIG(child.status)));
    vec_each (warning, &mailbox->warnings)
        buffer_format(causes, "  - %s\n", *warning);
    vec_each (reason, &mailbox->reasons)
        buffer_format(causes, "  - %s\n", *reason);
}

void nothing_explain(struct words program, struct child_result child, const struct mailbox *mailbox,
                     const char *output) {
    struct buffer causes = {0};
    list_known_causes(&causes, program, child, mailbox);
    say("nothing was recorded, so %s was %s.%s", output, access(output, F_OK) == 0 ? "left as it was" : "not written",
        causes.count ? "" : " Likely reasons:");
    if (WIFEXITED(child.status) && WEXITSTATUS(child.status) != 0)
        fprintf(stderr, "  - %s failed, with status %d.\n", program.items[0], WEXITSTATUS(child.status));
    if (causes.count)
        fputs(buffer_string(&causes), stderr);
    else
        fputs("  - No process got as far as using a device. `memprof doctor` lists those that can be recorded.\n"
              "  - The work ran elsewhere: in a container, over ssh, or in a server that was already running.\n"
              "    Put `memprof record` directly in front of the program that uses the device.\n"
              "  - A script in between cleared the environment (env -i, sudo).\n",
              stderr);
    vec_free(&causes);
}

void nothing_explain_so_far(struct words program, struct child_result child, const struct mailbox *mailbox) {
    struct buffer causes = {0};
    list_known_causes(&causes, program, child, mailbox);
    if (causes.count) {
        say("no process has been seen to use a device so far.");
        fputs(buffer_string(&causes), stderr);
    }
    vec_free(&causes);
}
