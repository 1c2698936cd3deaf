#include "cli/cli.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/vec.h"

int cli_fail(const struct error *error) {
    say("%s", error->text);
    return EXIT_BAD_INPUT;
}

void cli_print_json(json_t *document) {
    json_dumpf(document, stdout, JSON_INDENT(1));
    json_decref(document);
    putchar('\n');
}

bool cli_overwrites(const char *output, const struct words *inputs) {
    struct stat target, source;
    if (stat(output, &target) != 0)
        return false;
    vec_each (input, inputs)
        if (stat(*input, &source) == 0 && target.st_dev == source.st_dev && target.st_ino == source.st_ino)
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
