/* Picks the command. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/cli.h"

static const struct command *const commands[] = {
    &record_command, &stats_command, &render_command, &diff_command, &check_command, &whatif_command, &export_command,
    &bench_command,  &open_command,  &share_command,  &dump_command, &trace_command, &top_command,    &doctor_command};

static void print_overview(FILE *stream) {
    fputs("memprof: what filled my GPU, and what do I do about it?\n\nUsage: memprof COMMAND [OPTIONS]\n\n", stream);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(stream, "  %-8s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\nStart with: memprof record ./app\nEach command has --help, and memprof --version prints the release.\n",
          stream);
}

static int dispatch(int count, char **arguments) {
    static const char *const help[] = {"help", "--help", "-h", NULL};
    if (count < 2) {
        print_overview(stderr);
        return EXIT_BAD_INPUT;
    }
    bool wants_help = text_is_any(arguments[1], help);
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (text_is(arguments[1], commands[i]->name))
            return commands[i]->run(commands[i], count - 1, arguments + 1);
        if (wants_help && count > 2 && text_is(arguments[2], commands[i]->name))
            return commands[i]->run(commands[i], 2, (char *[]){arguments[2], "--help", NULL});
    }
    if (wants_help) {
        print_overview(stdout);
    } else if (text_is(arguments[1], "--version")) {
        puts("memprof " MEMPROF_VERSION);
    } else {
        say("there is no command `%s`; see `memprof --help`", arguments[1]);
        return EXIT_BAD_INPUT;
    }
    return 0;
}

/* Or a file that we open would take the place of a closed stream, and our messages would go into it. The stand-ins
 * refuse writes, as the closed ones would, and a program that we run does not inherit them. */
static void fill_closed_streams(void) {
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0)
            open("/dev/null", O_RDONLY | O_CLOEXEC);
}

int main(int count, char **arguments) {
    fill_closed_streams();
    int status = dispatch(count, arguments);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    if (errno != EPIPE) /* as after `| head`, whose user needs no telling */
        say("cannot write the output: %s", strerror(errno));
    return EXIT_BAD_INPUT;
}
