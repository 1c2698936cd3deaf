#include "cli/cli.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "base/vec.h"

bool cli_read_capacity(const struct command *command, const char *typed, uint64_t *bytes) {
    *bytes = 0;
    if (!typed || (units_parse_bytes(typed, bytes) && *bytes))
        return true;
    cli_misuse(command, "--capacity takes a size such as 24GiB, not `%s`", typed);
    return false;
}

int cli_fail(const struct error *error) {
    say_error("%s", error->text);
    return EXIT_BAD_INPUT;
}

void cli_print_json(json_t *document) {
    json_dumpf(document, stdout, JSON_INDENT(1));
    json_decref(document);
    putchar('\n');
}

bool cli_is_named_as_packed(const char *path) {
    const char *ending = strrchr(path, '.');
    return ending && text_is_any(ending, TEXTS(".gz", ".zst", ".xz", ".bz2", ".zip"));
}

void cli_warn_if_named_as_packed(const char *path) {
    if (cli_is_named_as_packed(path))
        say("warning: %s will not be compressed, whatever its name says", path);
}

const char *cli_output_path(const char *typed, enum output_content content) {
    if (content != OUTPUT_GZIP)
        cli_warn_if_named_as_packed(typed);
    if (!text_is(typed, "-"))
        return typed;
    if (content != OUTPUT_TEXT && isatty(STDOUT_FILENO)) {
        say_error("standard output is a terminal, and this is not text; redirect it, or name a file with -o");
        exit(EXIT_BAD_INPUT);
    }
    return FILE_STANDARD_OUTPUT;
}

const char *cli_input_path(const char *typed) {
    return text_is(typed, "-") ? "/dev/stdin" : typed;
}

bool cli_overwrites(const char *output, const struct words *inputs) {
    struct stat target, source;
    if (stat(output, &target) != 0 || !S_ISREG(target.st_mode))
        return false;
    vec_each (input, inputs)
        if (stat(cli_input_path(*input), &source) == 0 && target.st_dev == source.st_dev &&
            target.st_ino == source.st_ino)
            return true;
    return false;
}

bool cli_read_config(const char *given, enum config_use use, struct config *config, struct error *error) {
    const char *path = config_path(given);
    if (!path)
        return true;
    if (!given)
        say("using %s, which " CONFIG_VARIABLE " names; `--config /dev/null` leaves it out", path);
    return config_read(path, use, config, say, error);
}
