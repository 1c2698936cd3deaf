#include "cli/record_start.h"

#include <stdio.h>
#include <unistd.h>

#include "base/numbers.h"
#include "base/say.h"
#include "base/text.h"
#include "base/units.h"
#include "format/launch.h"
#include "launch/program.h"
#include "launch/spools.h"

void record_explain_exec_failure(const char *program, int exec_errno) {
    bool is_in_this_folder = !strchr(program, '/') && access(program, X_OK) == 0;
    say("cannot run %s: %s%s", program, strerror(exec_errno),
        is_in_this_folder ? "; for the one in this folder, put ./ before its name" : "");
}

static bool check_backends(const char *list, struct error *error) {
    while (true) {
        size_t length = strcspn(list, ",");
        char name[32];
        snprintf(name, sizeof name, "%.*s", (int)length, list);
        if (!launch_backend_chosen(LAUNCH_ALL_BACKENDS ", none", name) || !name[0])
            return fail(error,
                        "--backends takes `none`, or a list such as cuda,torch from: " LAUNCH_ALL_BACKENDS "; not `%s`",
                        name);
        if (!text_is(name, "none") && !launch_backend_built(name))
            return fail(error, "this memprof was built without its %s back end; see `memprof doctor`", name);
        if (!list[length])
            return true;
        list += length + 1;
    }
}

bool record_check_options(struct run_options options, struct error *error) {
    uint64_t number;
    if (options.max_entries &&
        (!units_parse_count(options.max_entries, &number) || !number || number > LAUNCH_MOST_ENTRIES))
        return fail(error, "--max-entries takes a whole number from 1 to %s, not `%s`",
                    units_count(LAUNCH_MOST_ENTRIES).text, options.max_entries);
    if (options.spool_size && (!units_parse_bytes(options.spool_size, &number) || number < MIB || number > 16 * GIB))
        return fail(error, "--spool-size takes a size from 1MiB to 16GiB, not `%s`", options.spool_size);
    if (options.backends)
        return check_backends(options.backends, error);
    return true;
}

void record_warn_before_start(const char *program, struct run_options options) {
    spools_mention_leftovers(options.spool_dir);
    const char *other_tool = getenv("CUDA_INJECTION64_PATH");
    if (other_tool && !strstr(other_tool, "libmemprof") && launch_backend_chosen(options.backends, "cuda"))
        say("warning: CUDA will not be recorded: CUDA_INJECTION64_PATH already names %s, and the driver loads one "
            "tool. Unset it.",
            other_tool);
    /* This is only a warning, since the program may start others that can be recorded. */
    const char *obstacle = program_obstacle(program);
    if (obstacle)
        say("warning: %s %s", program, obstacle);
}
