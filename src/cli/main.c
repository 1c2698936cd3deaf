/* Picks the command. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/terminal.h"
#include "base/text.h"
#include "cli/cli.h"

/* In the order of the overview. A heading starts a group. */
static const struct {
    const struct command *command;
    const char *heading;
} commands[] = {
    {&record_command, "Find the cause"},
    {&stats_command},
    {&render_command},
    {&open_command},
    {&advise_command, "Make it fit"},
    {&fit_command},
    {&whatif_command},
    {&diff_command, "Compare runs"},
    {&check_command},
    {&bench_command},
    {&attach_command, "Look at a job that is running"},
    {&top_command},
    {&dump_command},
    {&trace_command},
    {&export_command, "Other"},
    {&share_command},
    {&doctor_command},
};

static void print_overview(FILE *stream) {
    struct terminal terminal = terminal_of(stream);
    terminal_styled(&terminal, STYLE_STRONG, "memprof: what filled my GPU, and what do I do about it?\n\n");
    terminal_print(&terminal, "Usage: memprof COMMAND [OPTIONS]\n");
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (commands[i].heading)
            terminal_styled(&terminal, STYLE_STRONG, "\n%s:\n", commands[i].heading);
        terminal_print(&terminal, "  %-7s  %s\n", commands[i].command->name, commands[i].command->summary);
    }
    terminal_print(&terminal, "\nStart with `memprof record python train.py`, or `memprof record ./app`.\n"
                              "Each command has --help, and `memprof --version` prints the release.\n");
}

static const struct command *command_named(const char *name) {
    for (size_t i = 0; name && i < COUNT_OF(commands); i++)
        if (text_is(name, commands[i].command->name))
            return commands[i].command;
    return NULL;
}

/* `memprof --complete [COMMAND [FLAG]]` prints the words that may come next. Only the shell's script calls it. */
static int complete(char **words) {
    const struct command *command = command_named(words[0]);
    if (command)
        return cli_complete(command, words[1]);
    for (size_t i = 0; !words[0] && i < COUNT_OF(commands); i++)
        puts(commands[i].command->name);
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
    say_error("there is no command `%s`; see `memprof --help`", arguments[1]);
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
        say_error("cannot write the output: %s", strerror(errno));
    return EXIT_BAD_INPUT;
}
