#include <fnmatch.h>

#include "base/units.h"
#include "cli/choice.h"
#include "cli/cli.h"
#include "report/answers_json.h"

static bool mark_sites(struct loaded *loaded, const struct words *patterns, const bool **marks, struct error *error) {
    struct sites *sites = &loaded->sites;
    bool *is_left_out = arena_array(&sites->arena, bool, sites_count(sites));
    vec_each (pattern, patterns) {
        bool found = false;
        /* A line number must match whole: train.py:8 is not train.py:80. */
        const char *inside = arena_format(&sites->arena, "*%s[!0-9]*", *pattern),
                   *last = arena_format(&sites->arena, "*%s", *pattern);
        for (site_id site = 0; site < sites_count(sites); site++) {
            const char *label = sites_label(sites, site);
            bool matches = !strcmp(label, *pattern) || !fnmatch(inside, label, 0) || !fnmatch(last, label, 0);
            is_left_out[site] |= matches;
            found |= matches;
        }
        if (!found)
            return fail(error, "no site matches `%s`; `memprof stats` lists them", *pattern);
    }
    *marks = patterns->count ? is_left_out : NULL;
    return true;
}

static void print_change(const char *name, uint64_t before, uint64_t after) {
    printf("  %-14s %s", name, units_bytes(after).text);
    if (before == after)
        puts(", as recorded");
    else
        printf(", %s %s than the recorded %s\n", units_bytes(after < before ? before - after : after - before).text,
               after < before ? "less" : "more", units_bytes(before).text);
}

static void print_capacity(struct subject subject, const struct whatif *answer, uint64_t capacity_bytes) {
    const struct event *refused = answer->changed.refused;
    const struct figures *figures = &subject.device->figures;
    if (capacity_bytes)
        printf("  It %s in %s", answer->changed.fits ? "fits" : "does not fit", units_bytes(capacity_bytes).text);
    if (refused)
        printf(": it runs out at %s, in %s", moment_label(subject.device, refused->time_ns, subject.arena),
               subject_site(subject, refused->stack));
    fputs(capacity_bytes ? ".\n" : "", stdout);
    if (answer->least_capacity_bytes == NO_CAPACITY) {
        puts("  No capacity would do: the program asks for more than 1 PiB at once.");
        return;
    }
    printf("  The least capacity that would do is %s (%llu bytes).\n", units_bytes(answer->least_capacity_bytes).text,
           (unsigned long long)answer->least_capacity_bytes);
    if (figures->driver_used_bytes > figures->driver_tracked_bytes)
        printf("  The device also needs room for the driver and other processes: %s in this run.\n",
               units_bytes(figures->driver_used_bytes - figures->driver_tracked_bytes).text);
    else
        puts("  The device also needs room for the driver's context and code, which this file does not record.");
}

static void print_answer(struct subject subject, struct whatif_question question, const struct whatif *answer) {
    const struct replay *same = &answer->unchanged;
    if (answer->has_model)
        printf("With nothing changed, the model gives %s of %s addresses as recorded, and reserves %s where the run "
               "reserved %s.\n\n",
               units_count(same->same_addresses).text, units_count(same->allocs).text,
               units_bytes(same->peak_reserved_bytes).text, units_bytes(answer->recorded_reserved_bytes).text);
    puts(answer->caveat_count ? "Estimate:" : "Prediction:");
    if (answer->changed.fits && question.is_left_out)
        print_change("Peak", answer->recorded_peak_bytes, answer->changed.peak_bytes);
    if (answer->changed.fits && answer->has_model && whatif_asks_for_change(question))
        print_change("Peak reserved", answer->recorded_reserved_bytes, answer->changed.peak_reserved_bytes);
    print_capacity(subject, answer, question.capacity_bytes);
    for (size_t i = 0; i < answer->caveat_count; i++)
        printf("%s  - %s\n", i ? "" : "\nThis is an estimate because:\n", answer->caveats[i]);
}

static int run(const struct command *command, int count, char **arguments) {
    struct loaded loaded = {0};
    struct words settings = {0}, without = {0};
    const char *json = NULL, *capacity = NULL, *name = NULL;
    const struct flag flags[] = {
        {"capacity", 0, "SIZE", "would the run fit in this much, such as 24GiB?", &capacity},
        {"allocator", 0, "KEY:VALUE", "expandable_segments, max_split_size_mb or roundup_power2_divisions", NULL,
         &settings},
        {"without", 0, "SITE", "leave out the blocks of sites that match, such as train.py:88", NULL, &without},
        {"device", 0, "DEVICE", "such as cuda:1 (default: the fullest)", &name},
        {"json", 0, NULL, "print the answer as JSON", &json},
        SITE_FLAGS(&loaded),
        {0},
    };
    struct words files = cli_parse(command, flags, false, count, arguments);
    struct whatif_question question = {.wants_least_capacity = true};
    if (files.count != 1)
        return cli_misuse(command, "give one file");
    if (capacity && (!units_parse_bytes(capacity, &question.capacity_bytes) || !question.capacity_bytes))
        return cli_misuse(command, "--capacity takes a size such as 24GiB, not `%s`", capacity);
    struct error error;
    if (!cli_load(&loaded, &files, &error))
        return cli_fail(&error);
    struct subject subject = {&loaded.profile, &loaded.sites, NULL, &loaded.sites.arena};
    vec_each (setting, &settings)
        question.settings = arena_format(subject.arena, "%s,%s", question.settings ? question.settings : "", *setting);
    struct whatif answer;
    bool answered = choice_device(subject.profile, name, &subject.device, subject.arena, &error) &&
                    (subject.device || fail(&error, "this file has no memory data")) &&
                    mark_sites(&loaded, &without, &question.is_left_out, &error) &&
                    whatif_answer(subject.profile, subject.sites, subject.device, question, &answer, &error);
    profile_say_warnings(subject.profile);
    if (answered && json)
        cli_print_json(whatif_json(&answer, whatif_asks_for_change(question)));
    else if (answered)
        print_answer(subject, question, &answer);
    cli_unload(&loaded);
    return answered ? 0 : cli_fail(&error);
}

const struct command whatif_command = {"whatif", "FILE [--capacity SIZE] [--allocator KEY:VALUE] [--without SITE]",
                                       "Predict the peak under other settings, and what the run would fit in.",
                                       "The history is replayed through a model of PyTorch's caching allocator.", run};
