#include "cli/watch.h"

#include "base/clock.h"
#include "base/units.h"
#include "cli/cli.h"
#include "cli/output_name.h"
#include "cli/program.h"
#include "export/export.h"
#include "import/import.h"

enum reason { AT_FAILURE, WHEN_ABOVE, AT_INTERVAL, REASONS };

bool watch_prepare(struct watch *watch, struct error *error) {
    if (watch->above && !units_parse_bytes(watch->above, &watch->above_bytes))
        return fail(error, "--dump-above takes a size such as 20GiB, not `%s`", watch->above);
    if (watch->every && (!units_parse_duration(watch->every, &watch->every_ns) || watch->every_ns <= 0))
        return fail(error, "--dump-every takes a time such as 10min, not `%s`", watch->every);
    watch->due_ns = clock_now_ns() + (uint64_t)watch->every_ns;
    return true;
}

static void dump(const struct watch *watch, struct found_spool spool, enum reason reason, struct arena *arena) {
    static const char *const names[REASONS] = {"failure", "above", "latest"};
    const char *path = output_name_with(output_name(watch->output, &(struct found_spools){&spool, 1}, &spool, arena),
                                        arena_format(arena, "%u.%s", spool.pid, names[reason]), arena);
    struct profile profile;
    struct error error;
    bool written = import_file(spool.path, &profile, &error);
    if (written) {
        profile.ending = profile_add_text(&profile, "was still running");
        written = snapshot_write(&profile, path, &error);
        profile_free(&profile);
    }
    if (!written)
        cli_say("%s", error.text);
    else if (reason != AT_INTERVAL)
        cli_say("wrote %s", path);
}

void watch_tick(void *context) {
    struct watch *watch = context;
    struct arena arena = {0};
    struct found_spools spools = run_spools_in(watch->run->folder, &arena);
    bool is_due = watch->every && clock_now_ns() >= watch->due_ns;
    vec_each (spool, &spools) {
        const bool holds[REASONS] = {watch->on_failure && spool->has_failed,
                                     watch->above && spool->peak_bytes > watch->above_bytes, is_due};
        for (enum reason reason = 0; spool->touched_device && reason < REASONS; reason++) {
            uint64_t key = (uint64_t)spool->pid * REASONS + reason;
            if (!holds[reason] || (reason != AT_INTERVAL && map_get(&watch->done, key)) ||
                !program_still_runs(spool->pid))
                continue;
            map_put(&watch->done, key, 1);
            dump(watch, *spool, reason, &arena);
        }
    }
    if (is_due)
        watch->due_ns = clock_now_ns() + (uint64_t)watch->every_ns;
    vec_free(&spools);
    arena_free(&arena);
}
