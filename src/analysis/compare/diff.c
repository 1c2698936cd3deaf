#include "analysis/compare/diff.h"

#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"

#define STANDS_OUT_FACTOR 1.5
enum { LEAST_FOR_TYPICAL = 3, STANDS_OUT_PERCENT = 2 };

/* "train.py:88 step" becomes "train.py step", and "libx.so+0x1f" "libx.so". */
static const char *without_lines(const char *label, struct arena *arena) {
    char *text = arena_copy(arena, label, strlen(label)), *out = text;
    while (*label) {
        size_t digits = *label == ':' ? strspn(label + 1, "0123456789") : 0;
        if (digits && (label[digits + 1] == ' ' || !label[digits + 1]))
            label += digits + 1;
        else if (text_starts(label, "+0x"))
            label += 3 + strspn(label + 3, "0123456789abcdef");
        else
            *out++ = *label++;
    }
    *out = '\0';
    return text;
}

static int by_place(const void *left, const void *right) {
    const struct footprint_site *a = left, *b = right;
    int order = strcmp(a->family, b->family);
    order = order ? order : strcmp(a->shape, b->shape);
    return order ? order : strverscmp(a->label, b->label);
}

/* Sites that hold nothing at the peak are kept, since they help to tell which lines correspond. */
struct footprint footprint_of(const struct sites *sites, const struct device *device, struct arena *arena) {
    struct footprint footprint = {device->figures.peak_bytes, device->figures.peak_reserved_bytes,
                                  arena_array(arena, struct footprint_site, sites_count(sites)), .kind = device->kind,
                                  .index = device->index};
    size_t *places = xcalloc(sites_count(sites), sizeof *places);
    vec_each (holder, &device->holders) {
        site_id site = sites->of_stack[holder->stack];
        const char *label = sites_label(sites, site);
        if (!places[site]) {
            footprint.items[footprint.count++] = (struct footprint_site){
                arena_copy(arena, label, strlen(label)), without_lines(sites->unsplit[holder->stack], arena),
                without_lines(label, arena)};
            places[site] = footprint.count;
        }
        footprint.items[places[site] - 1].bytes += holder->peak_bytes;
    }
    free(places);
    vec_sort(&footprint, by_place);
    return footprint;
}

/* Takes the sites of one family from the front. */
static struct footprint take_family(struct footprint *rest, const char *family) {
    struct footprint taken = {.items = rest->items};
    for (; rest->count && text_is(rest->items->family, family); rest->items++, rest->count--, taken.count++)
        taken.peak_bytes += rest->items->bytes;
    return taken;
}

static void add_change(struct diff *diff, const char *site, uint64_t before_bytes, uint64_t after_bytes) {
    if (before_bytes || after_bytes)
        diff->items[diff->count++] = (struct change){site, before_bytes, after_bytes};
}

static bool lies_within(struct footprint fewer, struct footprint more) {
    size_t found = 0;
    vec_each (site, &more)
        found += found < fewer.count && text_is(site->label, fewer.items[found].label);
    return found == fewer.count;
}

/* Sites pair off in order if both runs have as many, and by line if some were only added or only removed. Otherwise it
 * is not known which is which, and the function is one row. */
static void compare_family(struct diff *diff, const char *family, struct footprint before, struct footprint after) {
    bool pairs_off = before.count == after.count;
    for (size_t i = 0; pairs_off && i < before.count; i++)
        pairs_off = text_is(before.items[i].shape, after.items[i].shape);
    bool grew = before.count <= after.count;
    struct footprint fewer = grew ? before : after, more = grew ? after : before;
    if (!pairs_off && !lies_within(fewer, more)) {
        add_change(diff, family, before.peak_bytes, after.peak_bytes);
        return;
    }
    size_t next = 0;
    vec_each (site, &more) {
        bool has_twin = next < fewer.count && (pairs_off || text_is(site->label, fewer.items[next].label));
        uint64_t twin_bytes = has_twin ? fewer.items[next++].bytes : 0;
        add_change(diff, site->label, grew ? twin_bytes : site->bytes, grew ? site->bytes : twin_bytes);
    }
}

static int by_change(const void *left, const void *right) {
    const struct change *a = left, *b = right;
    int order = ORDER(llabs(change_bytes(b)), llabs(change_bytes(a)));
    return order ? order : strcmp(a->site, b->site);
}

static int by_value(const void *left, const void *right) {
    return ORDER(*(const double *)left, *(const double *)right);
}

static double ratio_of(const struct change *change) {
    return (double)change->after_bytes / (double)change->before_bytes;
}

static void mark_outliers(struct diff *diff) {
    VEC(double) ratios = {0};
    uint64_t grown_bytes = 0;
    vec_each (change, diff) {
        grown_bytes += (uint64_t)GREATER(change_bytes(change), 0);
        if (change->before_bytes && change->after_bytes && change_bytes(change))
            vec_push(&ratios, ratio_of(change));
    }
    vec_sort(&ratios, by_value);
    diff->typical_ratio = ratios.count >= LEAST_FOR_TYPICAL ? ratios.items[(ratios.count - 1) / 2] : 0;
    vec_each (change, diff)
        change->stands_out = diff->typical_ratio > 0 && change->before_bytes &&
                             change_bytes(change) > (int64_t)(grown_bytes / 100 * STANDS_OUT_PERCENT) &&
                             ratio_of(change) >= STANDS_OUT_FACTOR * diff->typical_ratio;
    vec_free(&ratios);
}

struct diff diff_of(struct footprint before, struct footprint after, struct arena *arena) {
    struct diff diff = {before, after, .items = arena_array(arena, struct change, before.count + after.count + 1)};
    while (before.count || after.count) {
        bool is_before = !after.count || (before.count && strcmp(before.items->family, after.items->family) < 0);
        const char *family = (is_before ? before : after).items->family;
        compare_family(&diff, family, take_family(&before, family), take_family(&after, family));
    }
    vec_sort(&diff, by_change);
    mark_outliers(&diff);
    return diff;
}

static bool is_same_device(const struct footprint *one, const struct footprint *other) {
    return one->kind == other->kind && one->index == other->index;
}

static bool is_same_side(const struct footprint *one, const struct footprint *other) {
    return device_kind_is_host(one->kind) == device_kind_is_host(other->kind);
}

struct diffs diffs_of(struct footprints before, struct footprints after, struct arena *arena) {
    static bool (*const pairs[])(const struct footprint *, const struct footprint *) = {is_same_device, is_same_side};
    struct diffs diffs = {arena_array(arena, struct diff, before.count + after.count), after.count};
    size_t *partners = arena_array(arena, size_t, after.count); /* in `before`, from 1 */
    bool *is_taken = arena_array(arena, bool, before.count);
    for (size_t rule = 0; rule < COUNT_OF(pairs); rule++) {
        for (size_t i = 0; i < after.count; i++) {
            for (size_t other = 0; !partners[i] && other < before.count; other++) {
                partners[i] = !is_taken[other] && pairs[rule](&after.items[i], &before.items[other]) ? other + 1 : 0;
                is_taken[other] |= partners[i] != 0;
            }
        }
    }
    for (size_t i = 0; i < after.count; i++)
        diffs.items[i] =
            diff_of(partners[i] ? before.items[partners[i] - 1] : (struct footprint){0}, after.items[i], arena);
    vec_each (gone, &before)
        if (!is_taken[gone - before.items])
            diffs.items[diffs.count++] =
                diff_of(*gone, (struct footprint){.kind = gone->kind, .index = gone->index}, arena);
    return diffs;
}

const char *change_text(const struct change *change, struct arena *arena) {
    int64_t bytes = change_bytes(change);
    return arena_format(arena, "%s%s", bytes < 0 ? "-" : bytes ? "+" : "", units_bytes((uint64_t)llabs(bytes)).text);
}

const char *change_ratio_text(const struct change *change, struct arena *arena) {
    return !change->before_bytes  ? "new"
           : !change->after_bytes ? "gone"
                                  : arena_format(arena, "%.2fx", ratio_of(change));
}

const char *diff_headline(const struct diff *diff, struct arena *arena) {
    struct change whole = {NULL, diff->before.peak_bytes, diff->after.peak_bytes};
    if (!change_bytes(&whole))
        return arena_format(arena, "The peak is %s in both", units_bytes(whole.after_bytes).text);
    return arena_format(arena, "The peak went from %s to %s: %s (%s)", units_bytes(whole.before_bytes).text,
                        units_bytes(whole.after_bytes).text, change_text(&whole, arena),
                        change_ratio_text(&whole, arena));
}

const char *diff_remark(const struct diff *diff, const struct change *change, struct arena *arena) {
    return change->stands_out
               ? arena_format(arena, "%s grew %.1f times, where the typical site that changed grew %.1f times.",
                              change->site, ratio_of(change), diff->typical_ratio)
               : NULL;
}
