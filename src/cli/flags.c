/* Parses a command's flags. Its help and the words that a shell completes come from the same table. */
#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/buffer.h"
#include "base/terminal.h"
#include "base/text.h"
#include "cli/cli.h"

/* getopt_long gives FIRST_LONG + i for the long spelling of the flag at i. */
enum { MAX_FLAGS = 32, FIRST_LONG = 256 };

/* A command's flags exist only while it runs, so completing them means running it as far as cli_parse. */
static struct {
    bool is_asked;
    const char *flag;
} completion;

static void print_usage(struct terminal *terminal, const struct command *command) {
    terminal_styled(terminal, STYLE_STRONG, "Usage:");
    terminal_print(terminal, " memprof %s %s\n", command->name, command->usage);
}

static void print_flag(struct terminal *terminal, const struct flag *flag) {
    char *spelling = xformat("--%s %s", flag->name, flag->value_name ? flag->value_name : "");
    if (flag->letter)
        terminal_styled(terminal, STYLE_STRONG, "  -%c, %-21s", flag->letter, spelling);
    else
        terminal_styled(terminal, STYLE_STRONG, "      %-21s", spelling);
    terminal_print(terminal, "  %s\n", flag->help);
    free(spelling);
}

static void print_details(struct terminal *terminal, const char *details) {
    while (*details) {
        int size = (int)strcspn(details, "\n");
        terminal_styled(terminal, *details == ' ' ? STYLE_CODE : STYLE_PLAIN, "%.*s\n", size, details);
        details += size + (details[size] ? 1 : 0);
    }
}

static _Noreturn void print_help(const struct command *command, const struct flag *flags) {
    struct terminal terminal = terminal_of(stdout);
    print_usage(&terminal, command);
    terminal_print(&terminal, "\n%s\n", command->summary);
    for (size_t i = 0; i < MOST_EXAMPLES && command->examples[i].line; i++) {
        terminal_print(&terminal, "\n%s:\n", command->examples[i].purpose);
        terminal_styled(&terminal, STYLE_CODE, "    %s\n", command->examples[i].line);
    }
    if (flags->name)
        terminal_print(&terminal, "\n");
    for (const struct flag *flag = flags; flag->name; flag++)
        print_flag(&terminal, flag);
    if (command->details) {
        terminal_print(&terminal, "\n");
        print_details(&terminal, command->details);
    }
    exit(0);
}

static bool is_spelling_of(const char *word, const struct flag *flag) {
    if (text_starts(word, "--"))
        return text_is(word + 2, flag->name);
    return flag->letter && word[0] == '-' && word[1] == flag->letter && !word[2];
}

static _Noreturn void print_completions(const struct flag *flags) {
    for (const struct flag *flag = flags; flag->name; flag++) {
        if (!completion.flag)
            printf("--%s\n", flag->name);
        else if (flag->choice && is_spelling_of(completion.flag, flag))
            for (size_t i = 0; flag->choice(i); i++)
                puts(flag->choice(i));
    }
    exit(0);
}

int cli_complete(const struct command *command, const char *flag) {
    completion.is_asked = true;
    completion.flag = flag;
    return command->run(command, 1, (char *[]){(char *)command->name, NULL});
}

int cli_misuse(const struct command *command, const char *format, ...) {
    struct terminal terminal = terminal_of(stderr);
    terminal_styled(&terminal, STYLE_BAD, "memprof:");
    terminal_print(&terminal, " ");
    va_list arguments;
    va_start(arguments, format);
    terminal_print_list(&terminal, STYLE_PLAIN, format, arguments);
    va_end(arguments);
    terminal_print(&terminal, "\n");
    print_usage(&terminal, command);
    terminal_styled(&terminal, STYLE_STRONG, "More:  ");
    terminal_styled(&terminal, STYLE_CODE, "memprof %s --help\n", command->name);
    return EXIT_BAD_INPUT;
}

/* The flags in the two forms that getopt_long takes. */
struct spellings {
    struct option options[MAX_FLAGS + 2];
    char letters[2 * MAX_FLAGS + 4];
};

static void list_spellings(struct spellings *spellings, const struct flag *flags, bool stops_at_operand) {
    *spellings = (struct spellings){.options = {{.name = "help", .has_arg = no_argument, .val = 'h'}}};
    char *letters_end = stpcpy(spellings->letters, stops_at_operand ? "+:h" : ":h");
    for (int i = 0; flags[i].name; i++) {
        const struct flag *flag = &flags[i];
        spellings->options[i + 1] = (struct option){
            .name = flag->name, .has_arg = flag->value_name ? required_argument : no_argument, .val = FIRST_LONG + i};
        if (flag->letter)
            *letters_end++ = flag->letter;
        if (flag->letter && flag->value_name)
            *letters_end++ = ':';
    }
}

static _Noreturn void refuse_unknown(const struct command *command, const char *argument) {
    /* An unknown letter may be one of several in its argument. */
    if (optopt > 0 && optopt < FIRST_LONG)
        exit(cli_misuse(command, "-%c is not one of this command's options", optopt));
    exit(cli_misuse(command, "%s is not one of this command's options", argument));
}

static const struct flag *flag_found(const struct flag *flags, int found) {
    if (found >= FIRST_LONG)
        return &flags[found - FIRST_LONG];
    while (flags->letter != found)
        flags++;
    return flags;
}

static void set_flag(const struct flag *flag, const char *value) {
    if (!flag->values) {
        *flag->value = flag->value_name ? value : flag->name;
        return;
    }
    /* The list ends with a NULL that is not counted. */
    vec_push(flag->values, value);
    vec_push(flag->values, NULL);
    flag->values->count--;
}

struct words cli_parse(const struct command *command, const struct flag *flags, bool stops_at_operand, int count,
                       char **arguments) {
    if (completion.is_asked)
        print_completions(flags);
    struct spellings spellings;
    list_spellings(&spellings, flags, stops_at_operand);
    while (true) {
        int found = getopt_long(count, arguments, spellings.letters, spellings.options, NULL);
        if (found == -1)
            break;
        if (found == 'h')
            print_help(command, flags);
        if (found == ':')
            exit(cli_misuse(command, "%s needs a value", arguments[optind - 1]));
        if (found == '?')
            refuse_unknown(command, arguments[optind - 1]);
        set_flag(flag_found(flags, found), optarg);
    }
    /* The arguments end with NULL, and outlive us. */
    return (struct words){.items = (const char **)arguments + optind, .count = (size_t)(count - optind)};
}

bool cli_find_choice(flag_choice *choice, const char *name, size_t *index) {
    for (*index = 0; choice(*index); ++*index)
        if (text_is(name, choice(*index)))
            return true;
    return false;
}
