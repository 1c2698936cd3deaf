#include "analysis/training/step_ranges.h"

#include <ctype.h>
#include <string.h>

#include "base/numbers.h"
#include "base/text.h"

/* Ranges whose names differ only in a last number, as "step 7" and "step 8" do. */
struct family {
    uint64_t key;
    size_t count;
    int64_t first_ns, last_ns;
    double covered_ns; /* overlapping ranges can add up to more than any time */
};

static uint64_t family_key(const char *name) {
    size_t size = strlen(name);
    while (size && isdigit((unsigned char)name[size - 1]))
        size--;
    return hash_bytes(name, size);
}

static bool is_named_step(const char *name) {
    return text_is(name, "step") || text_starts(name, "ProfilerStep#");
}

bool ranges_are_named_step(const struct profile *profile) {
    vec_each (range, &profile->ranges)
        if (is_named_step(profile_text(profile, range->name)))
            return true;
    return false;
}

struct chooser {
    const struct subject *subject;
    bool wants_named_step;
    int64_t covered_until_ns;
};

/* Call it for each span in turn. */
static bool may_be_step(struct chooser *chooser, const struct span *span) {
    if (span->kind != SPAN_RANGE)
        return false;
    const char *name = profile_text(chooser->subject->profile, span->name);
    if (chooser->wants_named_step)
        return is_named_step(name);
    /* A data loader may fetch the batches of several steps in a row. */
    if (strcasestr(name, "load"))
        return false;
    if (strcasestr(name, "step") || strcasestr(name, "iter"))
        return true;
    /* A range with another name counts only if no range is around it, since an inner one may be a layer. A framework
     * puts ranges around layers and operators with nothing around them, so there none counts. */
    bool is_outermost = span->start_ns >= chooser->covered_until_ns;
    chooser->covered_until_ns = GREATER(chooser->covered_until_ns, span->end_ns);
    return is_outermost && !chooser->subject->framework && !strcasestr(name, "layer");
}

/* Of the last allocation or kernel. */
static int64_t end_of_work_ns(const struct subject *subject) {
    int64_t end_ns = 0;
    vec_each (event, &subject->device->events)
        if (event->kind == EVENT_ALLOC)
            end_ns = event->time_ns;
    vec_each (span, &subject->profile->spans)
        if (span->kind == SPAN_KERNEL)
            end_ns = GREATER(end_ns, span->start_ns);
    return end_ns;
}

/* A loop that stopped well before the work did was setting up. */
static bool runs_to_the_end(const struct family *family, int64_t end_ns) {
    return family->count >= LEAST_STEPS && end_ns - family->last_ns <= (family->last_ns - family->first_ns) / 2;
}

/* The one that covers the most time. Its count is 0 if none will do. */
static struct family choose_family(struct chooser chooser) {
    const struct profile *profile = chooser.subject->profile;
    VEC(struct family) families = {0};
    struct map places = {0};
    vec_each (span, &profile->spans) {
        if (!may_be_step(&chooser, span))
            continue;
        uint64_t key = family_key(profile_text(profile, span->name));
        if (!map_get(&places, key)) {
            vec_push(&families, (struct family){.key = key, .first_ns = span->start_ns});
            map_put(&places, key, families.count);
        }
        struct family *family = &families.items[map_get(&places, key) - 1];
        family->count++; // NOLINT(clang-analyzer-core.NullDereference)
        family->last_ns = span->start_ns;
        family->covered_ns += (double)(span->end_ns - span->start_ns);
    }
    struct family best = {0};
    int64_t end_ns = end_of_work_ns(chooser.subject);
    vec_each (family, &families) {
        bool will_do = chooser.wants_named_step || runs_to_the_end(family, end_ns);
        if (will_do && (!best.count || family->covered_ns > best.covered_ns))
            best = *family;
    }
    map_free(&places);
    vec_free(&families);
    return best;
}

static uint64_t count_in_whole_run(const struct profile *profile, const struct family *family) {
    uint64_t count = 0;
    vec_each (range, &profile->ranges)
        if (family_key(profile_text(profile, range->name)) == family->key)
            count += range->count;
    return count;
}

struct step_ranges ranges_that_are_steps(const struct subject *subject) {
    const struct profile *profile = subject->profile;
    struct chooser chooser = {.subject = subject, .wants_named_step = ranges_are_named_step(profile)};
    struct family family = choose_family(chooser);
    struct step_ranges ranges = {0};
    if (!family.count)
        return ranges;
    vec_each (span, &profile->spans)
        if (may_be_step(&chooser, span) && family_key(profile_text(profile, span->name)) == family.key)
            vec_push(&ranges, (struct pause){span->start_ns, span->end_ns});
    if (profile->dropped_spans)
        ranges.dropped = GREATER(count_in_whole_run(profile, &family), ranges.count) - ranges.count;
    return ranges;
}
