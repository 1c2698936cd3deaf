#include "cli/tryouts.h"

#include <inttypes.h>

#include "analysis/fit/enough.h"
#include "analysis/usage/peak.h"
#include "base/buffer.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/progress.h"
#include "base/say.h"
#include "base/text.h"
#include "base/units.h"
#include "export/export.h"
#include "launch/tryout.h"
#include "report/gaps.h"

bool tryouts_check(const struct tryouts *tryouts, struct error *error) {
    bool takes_value = false;
    vec_each (word, &tryouts->program)
        takes_value |= strstr(*word, TRYOUTS_PLACEHOLDER) != NULL;
    if (!takes_value)
        return fail(error,
                    "write " TRYOUTS_PLACEHOLDER
                    " where the program takes the value, as in: -- python train.py --batch " TRYOUTS_PLACEHOLDER);
    if (!tryouts->folder)
        return true;
    char *path = xformat("%s/1.bin", tryouts->folder);
    bool can_keep = file_can_create(path, error);
    free(path);
    return can_keep;
}

static const char *with_value(const char *word, uint64_t value, struct arena *arena) {
    struct buffer filled = {0};
    for (const char *mark; (mark = strstr(word, TRYOUTS_PLACEHOLDER)); word = mark + strlen(TRYOUTS_PLACEHOLDER))
        buffer_format(&filled, "%.*s%" PRIu64, (int)(mark - word), word, value);
    const char *text = arena_format(arena, "%s%s", buffer_string(&filled), word);
    vec_free(&filled);
    return text;
}

static struct words program_at(const struct tryouts *tryouts, uint64_t value, struct arena *arena) {
    struct words program = {.items = arena_array(arena, const char *, tryouts->program.count + 1)};
    vec_each (word, &tryouts->program)
        program.items[program.count++] = with_value(*word, value, arena);
    return program;
}

static void announce(const struct tryouts *tryouts, struct words program, struct arena *arena) {
    if (tryouts->begun == 1) {
        const char *until = "Each run goes on to its end.";
        if (tryouts->steps)
            until = arena_format(arena,
                                 "Each run is stopped after %s step%s, if it has steps; `--steps all` lets it finish.",
                                 units_count(tryouts->steps).text, units_plural(tryouts->steps));
        say("this runs your program, and its side effects are real: it may write files, checkpoints and logs. %s",
            until);
    }
    const char *line = "";
    vec_each (word, &program)
        line = arena_format(arena, "%s %s", line, words_quoted(*word, arena));
    say("run %zu of %zu:%s", tryouts->begun, tryouts->planned, line);
}

static bool has_enough_steps(const struct profile *profile, void *context) {
    const struct tryouts *tryouts = context;
    const struct device *device = device_to_show(profile);
    progress_clear();
    if (!device)
        return false;
    struct sites sites;
    struct arena arena = {0};
    sites_build(&sites, profile, NULL);
    bool is_enough = enough_steps_are_over(subject_of(profile, &sites, device, &arena), tryouts->steps);
    arena_free(&arena);
    sites_free(&sites);
    return is_enough;
}

static void say_outcome(const struct tryouts *tryouts, const struct profile *profile, uint64_t start_ns,
                        struct arena *arena) {
    const struct device *device = device_to_show(profile);
    const char *outcome = shortfall_text(profile, coverage_shortfall(profile), arena);
    if (!outcome)
        outcome = profile->ending ? "it was stopped" : "it finished";
    say("run %zu of %zu: %s after %.1f s, with a peak of %s", tryouts->begun, tryouts->planned, outcome,
        (double)(clock_now_ns() - start_ns) / NS_PER_S, units_bytes(device ? device->figures.peak_bytes : 0).text);
}

/* A recording that cannot be kept still gives the answer. */
static void keep(const struct tryouts *tryouts, const struct profile *profile, uint64_t value, struct arena *arena) {
    const char *path = arena_format(arena, "%s/%" PRIu64 ".bin", tryouts->folder, value);
    struct error error;
    if (snapshot_write(profile, path, &error))
        say("wrote %s", path);
    else
        say("warning: %s", error.text);
}

bool tryouts_run(struct tryouts *tryouts, uint64_t value, struct loaded *loaded, struct error *error) {
    struct arena arena = {0};
    struct tryout tryout = {.program = program_at(tryouts, value, &arena),
                            .is_enough = tryouts->steps ? has_enough_steps : NULL,
                            .context = tryouts};
    tryouts->begun++;
    announce(tryouts, tryout.program, &arena);
    uint64_t start_ns = clock_now_ns();
    bool is_recorded = tryout_run(&tryout, &loaded->profile, error);
    if (is_recorded) {
        loaded_name_sites(loaded);
        say_outcome(tryouts, &loaded->profile, start_ns, &arena);
        if (tryouts->folder)
            keep(tryouts, &loaded->profile, value, &arena);
    }
    arena_free(&arena);
    return is_recorded;
}
