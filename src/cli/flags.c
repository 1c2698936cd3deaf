/* Parses a command's flags, and prints its help from the same table. */
#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/buffer.h"
#include "cli/cli.h"

enum { MAX_FLAGS = 32, FIRST_LONG = 256 };

static void add_word(struct words *words, const char *word) {
    vec_push(words, word);
    vec_push(words, NULL);
    words->count--;
}

static _Noreturn void print_help(const struct command *command, const struct flag *flags) {
    printf("Usage: memprof %s%s%s\n\n%s\n%s", command->name, command->usage[0] ? " " : "", command->usage,
           command->summary, flags->name ? "\n" : "");
    for (const struct flag *flag = flags; flag->name; flag++) {
        char *spelling = xformat("%c%c%c --%s %s", flag->letter ? '-' : ' ', flag->letter ? flag->letter : ' ',
                                 flag->letter ? ',' : ' ', flag->name, flag->value_name ? flag->value_name : "");
        printf("  %-26s %s\n", spelling, flag->help);
        free(spelling);
    }
    if (command->details)
        printf("\n%s\n", command->details);
    exit(0);
}

int cli_misuse(const struct command *command, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("memprof: ", stderr);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fprintf(stderr, "\nUsage: memprof %s %s\nMore:  memprof %s --help\n", command->name, command->usage, command->name);
    return EXIT_BAD_INPUT;
}

struct words cli_parse(const struct command *command, const struct flag *flags, bool stops_at_operand, int count,
                       char **arguments) {
    struct option options[MAX_FLAGS + 2] = {{"help", no_argument, NULL, 'h'}};
    char letters[2 * MAX_FLAGS + 4], *letter = stpcpy(letters, stops_at_operand ? "+:h" : ":h");
    for (int i = 0; flags[i].name; i++) {
        options[i + 1] =
            (struct option){flags[i].name, flags[i].value_name ? required_argument : no_argument, NULL, FIRST_LONG + i};
        if (flags[i].letter)
            letter += sprintf(letter, "%c%s", flags[i].letter, flags[i].value_name ? ":" : "");
    }
    for (int found; (found = getopt_long(count, arguments, letters, options, NULL)) != -1;) {
        if (found == 'h')
            print_help(command, flags);
        if (found == ':' || found == '?')
            exit(cli_misuse(command, found == ':' ? "%s needs a value" : "%s is not one of this command's options",
                            found == '?' && optopt > 0 && optopt < FIRST_LONG ? (char[]){'-', (char)optopt, 0}
                                                                              : arguments[optind - 1]));
        const struct flag *flag = flags + (found >= FIRST_LONG ? found - FIRST_LONG : 0);
        while (found < FIRST_LONG && flag->letter != found)
            flag++;
        if (flag->values)
            add_word(flag->values, optarg);
        else
            *flag->value = flag->value_name ? optarg : flag->name;
    }
    /* The arguments end with NULL, and outlive us. */
    return (struct words){(const char **)arguments + optind, (size_t)(count - optind), 0};
}
