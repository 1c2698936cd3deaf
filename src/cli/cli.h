/* What the commands share: their table, flags and messages. */
#pragma once

#include <jansson.h>

#include "base/error.h"
#include "base/say.h"
#include "base/words.h"
#include "format/config.h"

enum { EXIT_CHECK_FAILED = 1, EXIT_BAD_INPUT = 2 };
enum { MOST_EXAMPLES = 3 };

struct command {
    const char *name, *usage, *summary;
    const char *details; /* more for --help, or NULL: a line for each paragraph, and code indented */
    int (*run)(const struct command *command, int count, char **arguments);
    struct example {
        const char *purpose, *line;
    } examples[MOST_EXAMPLES];
};

extern const struct command record_command, stats_command, render_command, diff_command, check_command, whatif_command,
    advise_command, fit_command, export_command, bench_command, open_command, share_command, attach_command,
    dump_command, trace_command, top_command, doctor_command;

/* The value at `index` among those that a flag takes, or NULL after the last. */
typedef const char *flag_choice(size_t index);

struct flag {
    const char *name;
    char letter;
    const char *value_name; /* NULL for a switch, whose value becomes its name when it is given */
    const char *help;
    const char **value;
    struct words *values; /* for a flag that may be repeated; ends with NULL once it has any item */
    flag_choice *choice;  /* if it takes only certain values */
};

/* `flags` ends with a zeroed one. With `stops_at_operand`, all that follows the first operand is an operand.
 * Prints help or a usage error and exits, when that is called for. */
struct words cli_parse(const struct command *command, const struct flag *flags, bool stops_at_operand, int count,
                       char **arguments);

/* For a shell: prints the command's flags or, if `flag` is given, the values that it takes. Then it exits. */
int cli_complete(const struct command *command, const char *flag);
bool cli_find_choice(flag_choice *choice, const char *name, size_t *index);

/* Both say what is wrong, and give EXIT_BAD_INPUT. The second adds the usage line. */
int cli_fail(const struct error *error);
int cli_misuse(const struct command *command, const char *format, ...) PRINTF_LIKE(2, 3);

/* Reads the value of --capacity, or leaves 0 if `typed` is NULL. False, after saying why, if it is no size. */
bool cli_read_capacity(const struct command *command, const char *typed, uint64_t *bytes);

/* On stdout. Frees the document. */
void cli_print_json(json_t *document);

/* Other tools trust such a name, and would fail on plain content. */
bool cli_is_named_as_packed(const char *path);
void cli_warn_if_named_as_packed(const char *path);

/* The path to write to, which for `-` is that of standard output. Ends the command if that would put binary data on a
 * terminal. */
enum output_content { OUTPUT_TEXT, OUTPUT_BINARY, OUTPUT_GZIP };
const char *cli_output_path(const char *typed, enum output_content content);

/* For a file that is opened by its path: that of standard input for `-`. */
const char *cli_input_path(const char *typed);

/* Whether writing `output` would replace one of `inputs`. */
bool cli_overwrites(const char *output, const struct words *inputs);

/* Reads `given`, or else the file that the environment names, saying so. With neither it leaves `config` alone. */
bool cli_read_config(const char *given, enum config_use use, struct config *config, struct error *error);
