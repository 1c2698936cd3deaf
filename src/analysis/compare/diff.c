#include "analysis/compare/diff.h"

#include "base/numbers.h"
#include "base/text.h"

#define STANDS_OUT_FACTOR 1.5
enum { LEAST_FOR_TYPICAL = 3, STANDS_OUT_PERCENT = 2 };

/* Some of a footprint's sites, side by side. */
struct stretch {
    const struct footprint_site *items;
    size_t count;
};

static const char *function_of(const struct footprint_site *site) {
    return site->function;
}

static const char *file_of(const struct footprint_site *site) {
    return site->file;
}

typedef const char *site_text(const struct footprint_site *site);

/* The text that comes first in either. They must not both be empty. */
static const char *first_text(struct stretch one, struct stretch other, site_text *text_of) {
    if (!one.count || !other.count)
        return text_of(one.count ? one.items : other.items);
    return strcmp(text_of(one.items), text_of(other.items)) < 0 ? text_of(one.items) : text_of(other.items);
}

/* Takes the sites that have this text from the front of `rest`. */
static struct stretch take_those_with(struct stretch *rest, site_text *text_of, const char *text) {
    struct stretch taken = {rest->items, 0};
    while (taken.count < rest->count && text_is(text_of(&rest->items[taken.count]), text))
        taken.count++;
    if (taken.count)
        *rest = (struct stretch){rest->items + taken.count, rest->count - taken.count};
    return taken;
}

static uint64_t bytes_of(struct stretch sites) {
    uint64_t bytes = 0;
    vec_each (site, &sites)
        bytes += site->bytes;
    return bytes;
}

static void add_change(struct diff *diff, const char *site, uint64_t before_bytes, uint64_t after_bytes) {
    if (before_bytes || after_bytes)
        diff->items[diff->count++] = (struct change){site, before_bytes, after_bytes};
}

/* Whether the two have the same sites but for their lines and offsets. */
static bool pair_off(struct stretch before, struct stretch after) {
    if (before.count != after.count)
        return false;
    for (size_t i = 0; i < before.count; i++)
        if (!text_is(before.items[i].calls, after.items[i].calls))
            return false;
    return true;
}

static bool is_unmoved(const struct footprint_site *one, const struct footprint_site *other) {
    return text_is(one->calls, other->calls) && text_is(one->caller_file, other->caller_file) &&
           memcmp(one->positions, other->positions, sizeof one->positions) == 0;
}

static bool lies_within(struct stretch fewer, struct stretch more) {
    size_t found = 0;
    vec_each (site, &more)
        if (found < fewer.count && is_unmoved(site, &fewer.items[found]))
            found++;
    return found == fewer.count;
}

/* The sites of one function pair off in order if both runs have as many, and by line if some were only added or only
 * removed. Otherwise it is not known which is which, and the function is one row. */
static void compare_family(struct diff *diff, struct stretch before, struct stretch after) {
    if (pair_off(before, after)) {
        for (size_t i = 0; i < after.count; i++)
            add_change(diff, after.items[i].label, before.items[i].bytes, after.items[i].bytes);
        return;
    }
    bool grew = before.count <= after.count;
    struct stretch fewer = grew ? before : after, more = grew ? after : before;
    if (!lies_within(fewer, more)) {
        add_change(diff, after.items[0].family, bytes_of(before), bytes_of(after));
        return;
    }
    size_t next = 0;
    vec_each (site, &more) {
        uint64_t twin_bytes = 0;
        if (next < fewer.count && is_unmoved(site, &fewer.items[next]))
            twin_bytes = fewer.items[next++].bytes;
        if (grew)
            add_change(diff, site->label, twin_bytes, site->bytes);
        else
            add_change(diff, site->label, site->bytes, twin_bytes);
    }
}

/* A site with no file sorts first. */
static bool lacks_a_file(struct stretch sites) {
    return sites.count && !sites.items[0].file[0];
}

/* Functions of one name are told apart by their files, unless a build does not give those. */
static void compare_functions(struct diff *diff, struct stretch before, struct stretch after) {
    if (before.count && after.count && lacks_a_file(before) != lacks_a_file(after)) {
        compare_family(diff, before, after);
        return;
    }
    while (before.count || after.count) {
        const char *file = first_text(before, after, file_of);
        compare_family(diff, take_those_with(&before, file_of, file), take_those_with(&after, file_of, file));
    }
}

/* Ranks that ran at the same time ran the same code, so a site on another line is another site. */
static bool are_ranks_of_one_run(const struct footprint *one, const struct footprint *other) {
    return one->rank >= 0 && other->rank >= 0 && one->rank != other->rank && one->unix_time.start_ns &&
           one->unix_time.start_ns <= other->unix_time.end_ns && other->unix_time.start_ns <= one->unix_time.end_ns;
}

static bool are_all_unsplit(struct stretch sites) {
    vec_each (site, &sites)
        if (!text_is(site->calls, site->function))
            return false;
    return true;
}

/* Both are in order, so they are merged. A site that only one of them has is new, or gone. */
static void compare_unmoved(struct diff *diff, struct stretch before, struct stretch after) {
    size_t i = 0;
    vec_each (site, &after) {
        for (; i < before.count && footprint_site_order(&before.items[i], site) < 0; i++)
            add_change(diff, before.items[i].label, before.items[i].bytes, 0);
        uint64_t before_bytes = 0;
        if (i < before.count && footprint_site_order(&before.items[i], site) == 0)
            before_bytes = before.items[i++].bytes;
        add_change(diff, site->label, before_bytes, site->bytes);
    }
    for (; i < before.count; i++)
        add_change(diff, before.items[i].label, before.items[i].bytes, 0);
}

static int by_change(const void *left, const void *right) {
    const struct change *a = left, *b = right;
    int order = ORDER(llabs(change_bytes(b)), llabs(change_bytes(a)));
    return order ? order : strcmp(a->site, b->site);
}

static int by_value(const void *left, const void *right) {
    return ORDER(*(const double *)left, *(const double *)right);
}

static void mark_outliers(struct diff *diff) {
    VEC(double) ratios = {0};
    uint64_t grown_bytes = 0;
    vec_each (change, diff) {
        grown_bytes += (uint64_t)GREATER(change_bytes(change), 0);
        if (change->before_bytes && change->after_bytes && change_bytes(change))
            vec_push(&ratios, change_ratio(change));
    }
    vec_sort(&ratios, by_value);
    diff->typical_ratio = ratios.count >= LEAST_FOR_TYPICAL ? ratios.items[(ratios.count - 1) / 2] : 0;
    vec_each (change, diff)
        change->stands_out = diff->typical_ratio > 0 && change->before_bytes &&
                             change_bytes(change) > (int64_t)(grown_bytes / 100 * STANDS_OUT_PERCENT) &&
                             change_ratio(change) >= STANDS_OUT_FACTOR * diff->typical_ratio;
    vec_free(&ratios);
}

/* Both lists are in the order of their names. */
static struct part_changes compare_parts(struct groups before, struct groups after, struct arena *arena) {
    if (!before.count || !after.count)
        return (struct part_changes){0};
    struct part_changes changes = {.items = arena_array(arena, struct change, before.count + after.count)};
    const struct group *earlier = before.items, *earlier_end = before.items + before.count;
    const struct group *later = after.items, *later_end = after.items + after.count;
    while (earlier < earlier_end || later < later_end) {
        bool has_earlier = earlier < earlier_end && (later == later_end || strcmp(earlier->name, later->name) <= 0);
        bool has_later = later < later_end && (!has_earlier || strcmp(earlier->name, later->name) == 0);
        struct change *change = &changes.items[changes.count++];
        if (has_earlier) {
            *change = (struct change){.site = earlier->name, .before_bytes = earlier->bytes};
            earlier++;
        }
        if (has_later) {
            change->site = later->name;
            change->after_bytes = later->bytes;
            later++;
        }
    }
    vec_sort(&changes, by_change);
    return changes;
}

struct diff diff_of(struct footprint before, struct footprint after, struct arena *arena) {
    struct diff diff = {
        .before = before, .after = after, .items = arena_array(arena, struct change, before.count + after.count + 1)};
    struct stretch earlier = {before.items, before.count}, later = {after.items, after.count};
    while (earlier.count || later.count) {
        const char *function = first_text(earlier, later, function_of);
        struct stretch in_earlier = take_those_with(&earlier, function_of, function);
        struct stretch in_later = take_those_with(&later, function_of, function);
        /* A split site has its caller or callee in its key, and one rank may split a site that the other does not. */
        if (are_ranks_of_one_run(&before, &after) && are_all_unsplit(in_earlier) && are_all_unsplit(in_later))
            compare_unmoved(&diff, in_earlier, in_later);
        else
            compare_functions(&diff, in_earlier, in_later);
    }
    vec_sort(&diff, by_change);
    mark_outliers(&diff);
    diff.categories = compare_parts(before.categories, after.categories, arena);
    diff.modules = compare_parts(before.modules, after.modules, arena);
    return diff;
}

static bool is_same_device(const struct footprint *one, const struct footprint *other) {
    return one->kind == other->kind && one->index == other->index;
}

static bool is_same_side(const struct footprint *one, const struct footprint *other) {
    return device_kind_is_host(one->kind) == device_kind_is_host(other->kind);
}

struct pairing {
    struct footprints before, after;
    const struct footprint **partners; /* for each of `after` */
    bool *is_taken;                    /* for each of `before` */
};

static void pair_those_that(struct pairing *pairing,
                            bool (*match)(const struct footprint *, const struct footprint *)) {
    for (size_t i = 0; i < pairing->after.count; i++) {
        for (size_t other = 0; other < pairing->before.count && !pairing->partners[i]; other++) {
            if (!pairing->is_taken[other] && match(&pairing->after.items[i], &pairing->before.items[other])) {
                pairing->partners[i] = &pairing->before.items[other];
                pairing->is_taken[other] = true;
            }
        }
    }
}

struct diffs diffs_of(struct footprints before, struct footprints after, struct arena *arena) {
    struct pairing pairing = {.before = before,
                              .after = after,
                              .partners = arena_array(arena, const struct footprint *, after.count),
                              .is_taken = arena_array(arena, bool, before.count)};
    pair_those_that(&pairing, is_same_device);
    pair_those_that(&pairing, is_same_side);
    struct diffs diffs = {arena_array(arena, struct diff, before.count + after.count), 0};
    for (size_t i = 0; i < after.count; i++) {
        struct footprint partner = pairing.partners[i] ? *pairing.partners[i] : (struct footprint){0};
        diffs.items[diffs.count++] = diff_of(partner, after.items[i], arena);
    }
    for (size_t i = 0; i < before.count; i++) {
        struct footprint nothing = {.kind = before.items[i].kind, .index = before.items[i].index};
        if (!pairing.is_taken[i])
            diffs.items[diffs.count++] = diff_of(before.items[i], nothing, arena);
    }
    return diffs;
}
