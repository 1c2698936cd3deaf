#include "launch/watch.h"

#include "base/clock.h"
#include "base/say.h"
#include "base/units.h"
#include "export/export.h"
#include "import/import.h"
#include "launch/output_name.h"
#include "launch/program.h"

enum reason { AT_FAILURE = DUMP_FAILURE, WHEN_ABOVE = DUMP_ABOVE, AT_INTERVAL = DUMP_LATEST, AFTER_WINDOW, REASONS };

bool watch_prepare(struct watch *watch, struct error *error) {
    if (watch->above && !units_parse_bytes(watch->above, &watch->above_bytes))
        return fail(error, "--dump-above takes a size such as 20GiB, not `%s`", watch->above);
    if (watch->every && (!units_parse_duration(watch->every, &watch->every_ns) || watch->every_ns <= 0))
        return fail(error, "--dump-every takes a time such as 10min, not `%s`", watch->every);
    watch->due_ns = clock_now_ns() + (uint64_t)watch->every_ns;
    return true;
}

static uint64_t key_of(const struct found_spool *spool, enum reason reason) {
    return (uint64_t)spool->pid * REASONS + reason;
}

static bool first_time(struct watch *watch, const struct found_spool *spool, enum reason reason) {
    bool is_first = !map_get(&watch->done, key_of(spool, reason));
    map_put(&watch->done, key_of(spool, reason), 1);
    return is_first;
}

void watch_write_trace(struct watch *watch, const struct found_spools *all, const struct found_spool *spool,
                       const struct profile *profile, struct arena *arena) {
    if (!watch->log_file || !first_time(watch, spool, AFTER_WINDOW))
        return;
    const char *path = output_name(watch->log_file, all, spool, arena);
    struct error error;
    if (chrome_write(profile, NULL, path, &error))
        say("wrote %s", path);
    else
        say("%s", error.text);
}

static void dump(struct watch *watch, const struct found_spools *all, const struct found_spool *spool,
                 enum reason reason, struct arena *arena) {
    struct profile profile;
    struct error error;
    if (!import_file(spool->path, &profile, &error)) {
        say("%s", error.text);
        return;
    }
    profile.ending = profile_add_text(&profile, "was still running");
    const char *path =
        reason == AFTER_WINDOW ? NULL : output_name_of_dump(watch->output, *spool, (enum dump_kind)reason, arena);
    if (!path)
        watch_write_trace(watch, all, spool, &profile, arena);
    else if (!snapshot_write(&profile, path, &error))
        say("%s", error.text);
    else if (reason != AT_INTERVAL)
        say("wrote %s", path);
    profile_free(&profile);
}

bool watch_is_needed(const struct watch *watch) {
    return watch->on_failure || watch->above || watch->every || watch->log_file;
}

void watch_tick(void *context) {
    struct watch *watch = context;
    struct arena arena = {0};
    struct found_spools spools = run_used_spools(watch->run, false, &arena);
    bool is_due = watch->every && clock_now_ns() >= watch->due_ns;
    vec_each (spool, &spools) {
        const bool holds[REASONS] = {
            watch->on_failure && spool->has_failed && first_time(watch, spool, AT_FAILURE),
            watch->above && spool->peak_bytes > watch->above_bytes && first_time(watch, spool, WHEN_ABOVE), is_due,
            watch->log_file && run_window_is_over(spool, &spool->windows[WINDOW_STANDING]) &&
                !map_get(&watch->done, key_of(spool, AFTER_WINDOW))};
        for (enum reason reason = 0; reason < REASONS; reason++)
            if (holds[reason] && program_still_runs(spool->pid))
                dump(watch, &spools, spool, reason, &arena);
    }
    if (is_due)
        watch->due_ns = clock_now_ns() + (uint64_t)watch->every_ns;
    vec_free(&spools);
    arena_free(&arena);
}
