/* Picks the command. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/cli.h"

static const struct command *const commands[] = {
    &record_command, &stats_command, &render_command, &diff_command,  &check_command, &whatif_command,
    &advise_command, &fit_command,   &export_command, &bench_command, &open_command,  &share_command,
    &attach_command, &dump_command,  &trace_command,  &top_command,   &doctor_command};

static void print_overview(FILE *stream) {
    fputs("memprof: what filled my GPU, and what do I do about it?\n\nUsage: memprof COMMAND [OPTIONS]\n\n", stream);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(stream, "  %-8s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\nStart with: memprof record ./app\nEach command has --help, and memprof --version prints the release.\n",
          stream);
}

static const struct command *command_named(const char *name) {
    for (size_t i = 0; name && i < COUNT_OF(commands); i++)
        if (text_is(name, commands[i]->name))
            return commands[i];
    return NULL;
}

/* `memprof --complete [COMMAND [FLAG]]` prints the words that may come next. Only the shell's script calls it. */
static int complete(char **words) {
    const struct command *command = command_named(words[0]);
    if (command)
        return cli_complete(command, words[1]);
    for (size_t i = 0; !words[0] && i < COUNT_OF(commands); i++)
        puts(commands[i]->name);
    return 0;
}

static int print_help(char *topic) {
    const struct command *command = command_named(topic);
    if (command)
        return command->run(command, 2, (char *[]){topic, "--help", NULL});
    print_overview(stdout);
    return 0;
}

static int dispatch(int count, char **arguments) {
    static const char *const help[] = {"help", "--help", "-h", NULL};
    if (count < 2) {
        print_overview(stderr);
        return EXIT_BAD_INPUT;
    }
    const struct command *command = command_named(arguments[1]);
    if (command)
        return command->run(command, count - 1, arguments + 1);
    if (text_is_any(arguments[1], help))
        return print_help(arguments[2]);
    if (text_is(arguments[1], "--complete"))
        return complete(arguments + 2);
    if (text_is(arguments[1], "--version")) {
        puts("memprof " MEMPROF_VERSION);
        return 0;
    }
    say("there is no command `%s`; see `memprof --help`", arguments[1]);
    return EXIT_BAD_INPUT;
}

/* A file that we open could take the place of a closed stream, and our messages would go into it. The stand-ins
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
    /* A reader that has gone, as after `| head`, is no trouble to report. */
    if (errno != EPIPE)
        say("cannot write the output: %s", strerror(errno));
    return EXIT_BAD_INPUT;
}
