#include <math.h>

#include "analysis/compare/budget.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/choice.h"
#include "cli/many.h"
#include "report/answers_json.h"

static const char *const limit_flags[LIMIT_KINDS] = {"max-peak", "max-reserved", "max-leaked",
                                                     "max-live", "max-range",    "max-growth"};

struct check {
    struct loaded loaded;
    const char *typed[LIMIT_KINDS], *baseline_path, *device, *json;
    struct words ranges;
    struct footprint baseline;
    VEC(struct limit) limits;
    json_t *results;
    bool has_failed;
    struct arena arena;
};

static bool add_limit(struct check *check, struct limit limit, const char *size, struct error *error) {
    char *end;
    double percent = strtod(size, &end);
    if (limit.kind == LIMIT_GROWTH && end > size && text_is(end + strspn(end, " "), "%") && percent >= 0 &&
        percent <= 1e6)
        limit.most_bytes = (uint64_t)floor((double)check->baseline.peak_bytes * percent / 100);
    else if (!units_parse_bytes(size, &limit.most_bytes))
        return fail(error, "--%s takes a size such as 8GiB%s, not `%s`", limit_flags[limit.kind],
                    limit.kind == LIMIT_GROWTH ? ", or 5%" : "", size);
    vec_push(&check->limits, limit);
    return true;
}

static bool read_limits(struct check *check, struct error *error) {
    const char **growth = &check->typed[LIMIT_GROWTH];
    if (*growth && !check->baseline_path)
        return fail(error, "--max-growth needs --baseline FILE");
    if (check->baseline_path &&
        !load_footprint(&check->loaded, check->baseline_path, check->device, &check->baseline, &check->arena, error))
        return false;
    *growth = check->baseline_path && !*growth ? "0" : *growth;
    for (enum limit_kind kind = 0; kind < LIMIT_KINDS; kind++)
        if (check->typed[kind] &&
            !add_limit(check, (struct limit){kind, .baseline = &check->baseline}, check->typed[kind], error))
            return false;
    vec_each (range, &check->ranges) {
        const char *equals = strrchr(*range, '=');
        if (!equals)
            return fail(error, "--max-range takes NAME=SIZE, not `%s`", *range);
        struct limit limit = {LIMIT_RANGE, .range = arena_copy(&check->arena, *range, (size_t)(equals - *range)),
                              .names_device = check->device};
        if (!add_limit(check, limit, equals + 1, error))
            return false;
    }
    return check->limits.count || fail(error, "give a limit, such as --max-peak 8GiB; see `memprof check --help`");
}

static void report(struct check *check, const char *path, struct subject subject, const struct limit *limit,
                   const struct measurement *measured) {
    struct device_label device = device_label(subject.device->kind, subject.device->index);
    bool passed = measured->bytes <= limit->most_bytes;
    json_t *sites = json_array();
    check->has_failed |= !passed;
    if (!check->json)
        printf("%-4s  --%s%s%s: %s (%llu bytes) against a limit of %s, on %s of %s\n", passed ? "ok" : "FAIL",
               limit_flags[limit->kind], limit->range ? " " : "", limit->range ? limit->range : "",
               units_bytes(measured->bytes).text, (unsigned long long)measured->bytes,
               units_bytes(limit->most_bytes).text, device.text, path);
    for (const struct blamed *blamed = measured->items; !passed && blamed < measured->items + measured->count;
         blamed++) {
        json_array_append_new(sites,
                              json_pack("{ss so}", "site", blamed->site, "bytes", number_or_null(true, blamed->bytes)));
        if (!check->json)
            printf("%16s  %s\n", units_bytes(blamed->bytes).text, blamed->site);
    }
    json_array_append_new(check->results,
                          json_pack("{ss ss ss ss* so so sb so}", "file", path, "device", device.text, "limit",
                                    limit_flags[limit->kind], "range", limit->range, "limit_bytes",
                                    number_or_null(true, limit->most_bytes), "bytes",
                                    number_or_null(true, measured->bytes), "passed", passed, "sites", sites));
}

/* A range's peak and a baseline are of one device. The other limits hold on every device, but for the host's memory. */
static bool applies(const struct check *check, const struct limit *limit, const struct device *device,
                    const struct device *chosen) {
    return device == chosen ||
           (!check->device && limit->kind < LIMIT_RANGE && device_has_memory(device) && device->kind < DEVICE_PINNED);
}

static bool check_loaded(struct check *check, const char *path, struct error *error) {
    struct subject subject = {&check->loaded.profile, &check->loaded.sites, NULL, &check->loaded.sites.arena};
    const struct device *chosen;
    if (!choice_device(subject.profile, check->device, &chosen, subject.arena, error))
        return false;
    vec_each (device, &subject.profile->devices) {
        subject.device = device;
        vec_each (limit, &check->limits) {
            struct measurement measured;
            if (!applies(check, limit, device, chosen))
                continue;
            if (!limit_measure(subject, limit, &measured, error))
                return false;
            report(check, path, subject, limit, &measured);
        }
    }
    return chosen || fail(error, "it has no memory data");
}

static bool check_file(struct check *check, const char *path, struct error *error) {
    struct profile *profile = &check->loaded.profile;
    if (!cli_load(&check->loaded, &(struct words){&path, 1}, error))
        return false;
    profile_say_warnings(profile);
    bool checked = check_loaded(check, profile_text(profile, profile_add_text(profile, path)), error);
    cli_unload(&check->loaded);
    return checked || fail(error, "%s: %s", path, error->text);
}

static int run(const struct command *command, int count, char **arguments) {
    struct check check = {0};
    const struct flag flags[] = {
        {limit_flags[LIMIT_PEAK], 0, "SIZE", "the most in use at once", &check.typed[LIMIT_PEAK]},
        {limit_flags[LIMIT_RESERVED], 0, "SIZE", "the most reserved at once", &check.typed[LIMIT_RESERVED]},
        {limit_flags[LIMIT_LEAKED], 0, "SIZE", "held by sites that grow from step to step", &check.typed[LIMIT_LEAKED]},
        {limit_flags[LIMIT_LIVE], 0, "SIZE", "still live at the end", &check.typed[LIMIT_LIVE]},
        {limit_flags[LIMIT_RANGE], 0, "NAME=SIZE", "the peak during that range", NULL, &check.ranges},
        {"baseline", 0, "FILE", "an earlier run, to compare the peak with", &check.baseline_path},
        {limit_flags[LIMIT_GROWTH], 0, "SIZE", "over the baseline; or a share, such as 5% (default: 0)",
         &check.typed[LIMIT_GROWTH]},
        {"device", 0, "DEVICE", "check only this one, such as cuda:1", &check.device},
        {"json", 0, NULL, "print the results as JSON", &check.json},
        SITE_FLAGS(&check.loaded),
        {0},
    };
    struct words files = cli_parse(command, flags, false, count, arguments);
    if (!files.count)
        return cli_misuse(command, "which file?");
    struct error error;
    bool had_folder = false,
         checked = many_expand(&files, &had_folder, &check.arena, &error) && read_limits(&check, &error);
    check.results = json_array();
    vec_each (file, &files)
        checked = checked && check_file(&check, *file, &error);
    if (checked && check.json)
        cli_print_json(json_pack("{si sb sO}", "schema", 1, "passed", !check.has_failed, "checks", check.results));
    json_decref(check.results);
    vec_free(&check.limits);
    arena_free(&check.arena);
    return !checked ? cli_fail(&error) : check.has_failed ? EXIT_CHECK_FAILED : 0;
}

const struct command check_command = {
    "check", "FILE... --max-peak SIZE [LIMITS]", "Fail if a run is over a limit; for CI.",
    "It exits with 1 if a limit is exceeded, and with 2 if the file cannot tell.", run};
