#include "analysis/usage/bands.h"

#include "analysis/naming/modules.h"
#include "base/numbers.h"
#include "base/units.h"
#include "profile/tensors.h"

const char *const coloring_names[COLORINGS + 1] = {"role", "module", "site", "stream"};

const char *coloring_obstacle(const struct catalog *catalog, enum coloring by) {
    if (by == COLORING_ROLE && !catalog->has_roles)
        return "this file does not tell what its blocks are for; roles are those of a PyTorch model's tensors";
    if (by == COLORING_MODULE && !catalog->has_modules)
        return "this file does not know its tensors' modules; those come from running a PyTorch model under `memprof "
               "record`";
    if (by == COLORING_STREAM && (catalog->subject->device->unknown & UNKNOWN_STREAMS))
        return "this file does not tell which stream each block was allocated on";
    return NULL;
}

enum coloring coloring_usual(const struct catalog *catalog) {
    enum { RECORDED_PERCENT = 50, INFERRED_PERCENT = 80 };
    if (!catalog->has_roles || !catalog_knows_peak(catalog))
        return COLORING_SITE;
    uint64_t bytes[CATEGORIES] = {0};
    for (size_t row = 0; row < catalog->rows.count; row++)
        if (catalog_is_live(catalog, row, catalog->fullest))
            bytes[catalog->rows.items[row].category] += catalog->rows.items[row].block->size_bytes;
    uint64_t peak_bytes = catalog->subject->device->figures.peak_bytes;
    uint64_t known_bytes = peak_bytes - bytes[CATEGORY_UNKNOWN] - bytes[CATEGORY_OUTSIDE];
    /* With no model, all that is ever freed counts as a temporary, which tells nothing. */
    if (known_bytes == bytes[CATEGORY_TEMPORARIES] + bytes[CATEGORY_WORKSPACES])
        return COLORING_SITE;
    uint64_t percent = roles_are_recorded(catalog->subject) ? RECORDED_PERCENT : INFERRED_PERCENT;
    return known_bytes >= peak_bytes / 100 * percent ? COLORING_ROLE : COLORING_SITE;
}

const char *stream_label(uint64_t stream, struct arena *arena) {
    if (!stream)
        return "default stream";
    return arena_format(arena, stream > UINT32_MAX ? "stream 0x%llx" : "stream %llu", (unsigned long long)stream);
}

/* ---- What could get a colour ---- */

struct candidate {
    struct band band;
    uint64_t live_bytes, highest_bytes;
    int64_t changed_ns;
    double byte_ns; /* the area under its curve */
};

/* A candidate's key is its place in the list, until the list is sorted. */
struct sorter {
    const struct catalog *catalog;
    VEC(struct candidate) candidates;
    uint32_t *key_of_row;
};

static void add_candidate(struct sorter *sorter, const char *label, bool is_nameless) {
    struct band band = {.key = (uint32_t)sorter->candidates.count, .label = label, .is_nameless = is_nameless};
    vec_push(&sorter->candidates, (struct candidate){.band = band});
}

static void sort_by_role(struct sorter *sorter) {
    for (enum category category = 0; category < CATEGORIES; category++)
        add_candidate(sorter, category_names[category], category == CATEGORY_UNKNOWN);
    for (size_t row = 0; row < sorter->catalog->rows.count; row++)
        sorter->key_of_row[row] = sorter->catalog->rows.items[row].category;
}

static void sort_by_site(struct sorter *sorter) {
    const struct subject *subject = sorter->catalog->subject;
    for (site_id site = 0; site < sites_count(subject->sites); site++)
        add_candidate(sorter, sites_label(subject->sites, site), false);
    vec_each (holder, &subject->device->holders) {
        struct band *band = &sorter->candidates.items[subject_site(subject, holder->stack)].band;
        band->peak_bytes += holder->peak_bytes;
        band->is_nameless = !profile_stack_is_known(subject->profile, holder->stack);
    }
    for (size_t row = 0; row < sorter->catalog->rows.count; row++)
        sorter->key_of_row[row] = subject_site(subject, sorter->catalog->rows.items[row].block->stack);
}

static void sort_by_stream(struct sorter *sorter) {
    const struct catalog *catalog = sorter->catalog;
    struct map places = {0};
    for (size_t row = 0; row < catalog->rows.count; row++) {
        uint64_t stream = catalog->rows.items[row].block->stream;
        if (!map_get(&places, stream)) {
            add_candidate(sorter, stream_label(stream, catalog->subject->arena), false);
            map_put(&places, stream, sorter->candidates.count);
        }
        sorter->key_of_row[row] = (uint32_t)map_get(&places, stream) - 1;
    }
    map_free(&places);
}

static uint32_t ancestor_at(const struct module_tree *tree, uint32_t node, size_t depth) {
    while (tree->items[node].depth > depth)
        node = tree->items[node].parent;
    return node;
}

/* Whether, with the tree cut at this depth, the modules that get a colour hold nine tenths of the bytes. */
static bool colors_suffice(const struct module_tree *tree, const uint64_t *own_bytes, size_t depth) {
    uint64_t *sums = xcalloc(tree->count, sizeof *sums);
    uint64_t total_bytes = 0, colored_bytes = 0;
    for (uint32_t node = 0; node < tree->count; node++) {
        sums[ancestor_at(tree, node, depth)] += own_bytes[node];
        total_bytes += own_bytes[node];
    }
    for (size_t colored = 0; colored < MOST_COLORED; colored++) {
        size_t largest = 0;
        for (size_t node = 1; node < tree->count; node++)
            if (sums[node] > sums[largest])
                largest = node;
        colored_bytes += sums[largest];
        sums[largest] = 0;
    }
    free(sums);
    return colored_bytes >= total_bytes - total_bytes / 10;
}

static size_t choose_module_depth(const struct catalog *catalog) {
    const struct module_tree *tree = &catalog->modules;
    uint64_t *own_bytes = xcalloc(tree->count, sizeof *own_bytes);
    for (size_t row = 0; row < catalog->rows.count; row++) {
        const struct block *block = catalog->rows.items[row].block;
        if (catalog_is_live(catalog, row, catalog->fullest))
            own_bytes[catalog->module_of_facts[block->tensor]] += block->size_bytes;
    }
    size_t deepest = 0, depth = 1;
    vec_each (node, tree)
        deepest = GREATER(deepest, node->depth);
    while (depth < deepest && colors_suffice(tree, own_bytes, depth + 1))
        depth++;
    free(own_bytes);
    return depth;
}

static void sort_by_module(struct sorter *sorter) {
    const struct catalog *catalog = sorter->catalog;
    const struct module_tree *tree = &catalog->modules;
    size_t depth = choose_module_depth(catalog), models_with_parts = 0;
    for (size_t node = 1; node < tree->count; node++)
        if (tree->items[node].depth == 1 && tree->items[node - 1].depth == 0)
            models_with_parts++;
    for (uint32_t node = 0; node < tree->count; node++) {
        const char *name = tree->items[node].name, *model = tree->items[ancestor_at(tree, node, 0)].name;
        if (tree->items[node].depth)
            name = module_path_label(model, name, models_with_parts > 1, catalog->subject->arena);
        add_candidate(sorter, name, false);
    }
    for (size_t row = 0; row < catalog->rows.count; row++) {
        const struct block *block = catalog->rows.items[row].block;
        uint32_t node = ancestor_at(tree, catalog->module_of_facts[block->tensor], depth);
        sorter->key_of_row[row] = node;
        sorter->candidates.items[node].band.is_nameless = !tensor_fact(catalog->subject->profile, block, FACT_MODEL);
    }
}

static const struct {
    void (*sort)(struct sorter *sorter);
    size_t most_colored;
} colorings[COLORINGS] = {
    [COLORING_ROLE] = {sort_by_role, CATEGORIES},
    [COLORING_MODULE] = {sort_by_module, MOST_COLORED},
    [COLORING_SITE] = {sort_by_site, MOST_COLORED},
    [COLORING_STREAM] = {sort_by_stream, MOST_COLORED},
};

/* ---- Which of them do ---- */

static void change(struct candidate *candidate, int64_t time_ns, int64_t bytes) {
    candidate->byte_ns += (double)candidate->live_bytes * (double)(time_ns - candidate->changed_ns);
    candidate->changed_ns = time_ns;
    candidate->live_bytes += (uint64_t)bytes;
    candidate->highest_bytes = GREATER(candidate->highest_bytes, candidate->live_bytes);
}

static void measure_history(struct sorter *sorter) {
    const struct profile *profile = sorter->catalog->subject->profile;
    const struct device *device = sorter->catalog->subject->device;
    struct candidate *all = sorter->candidates.items;
    for (size_t row = 0; row < device->blocks.count; row++) {
        const struct block *block = &device->blocks.items[row];
        if (block->alloc_event == NO_EVENT)
            change(&all[sorter->key_of_row[row]], profile->history_start_ns, (int64_t)block->size_bytes);
    }
    vec_each (event, &device->events) {
        if (event->kind == EVENT_ALLOC || event->kind == EVENT_FREE) {
            int64_t bytes = (int64_t)device->blocks.items[event->subject].size_bytes;
            change(&all[sorter->key_of_row[event->subject]], event->time_ns,
                   event->kind == EVENT_ALLOC ? bytes : -bytes);
        }
    }
    vec_each (candidate, &sorter->candidates)
        change(candidate, profile->end_ns, 0);
}

static void measure_peak(struct sorter *sorter) {
    const struct catalog *catalog = sorter->catalog;
    for (size_t row = 0; row < catalog->rows.count; row++)
        if (catalog_is_live(catalog, row, catalog->fullest))
            sorter->candidates.items[sorter->key_of_row[row]].band.peak_bytes +=
                catalog->rows.items[row].block->size_bytes;
}

/* One that is large only away from the peak earns a colour too, but less easily. */
static uint64_t weight_of(const struct candidate *candidate) {
    return GREATER(candidate->band.peak_bytes, (candidate->highest_bytes + 1) / 2);
}

static int by_weight(const void *left, const void *right) {
    const struct candidate *a = left, *b = right;
    return weight_of(a) != weight_of(b) ? ORDER(weight_of(b), weight_of(a)) : ORDER(a->band.key, b->band.key);
}

static int by_peak(const void *left, const void *right) {
    const struct candidate *a = left, *b = right;
    return a->band.peak_bytes != b->band.peak_bytes ? ORDER(b->band.peak_bytes, a->band.peak_bytes) : by_weight(a, b);
}

/* The nearer it stays to its highest, the greater this is. */
static double steadiness(const struct candidate *candidate) {
    return candidate->highest_bytes ? candidate->byte_ns / (double)candidate->highest_bytes : 0;
}

/* Sorts the candidates, so that the first of them are the bands. */
static void choose_among(struct sorter *sorter, struct bands *bands) {
    struct candidate *all = sorter->candidates.items;
    vec_sort(&sorter->candidates, by_weight);
    size_t used = 0;
    while (used < sorter->candidates.count && weight_of(&all[used]))
        used++;
    bands->count = LESSER(used, colorings[bands->by].most_colored);
    if (bands->count)
        qsort(all, bands->count, sizeof *all, by_peak);
    for (size_t i = 0; i < bands->count; i++) {
        bands->items[i] = all[i].band;
        size_t at = i;
        for (; at && steadiness(&all[bands->order[at - 1]]) < steadiness(&all[i]); at--)
            bands->order[at] = bands->order[at - 1];
        bands->order[at] = (uint8_t)i;
    }
    size_t other_count = used - bands->count;
    if (!other_count)
        return;
    struct band others = {.key = KEY_OF_OTHERS,
                          .label = arena_format(bands->catalog->subject->arena, "%zu more %s%s", other_count,
                                                coloring_names[bands->by], units_plural(other_count))};
    for (size_t i = bands->count; i < used; i++)
        others.peak_bytes += all[i].band.peak_bytes;
    bands->order[bands->count] = (uint8_t)bands->count;
    bands->items[bands->count++] = others;
}

struct bands bands_choose(const struct catalog *catalog, enum coloring by) {
    struct arena *arena = catalog->subject->arena;
    struct sorter sorter = {.catalog = catalog, .key_of_row = xcalloc(catalog->rows.count + 1, sizeof(uint32_t))};
    colorings[by].sort(&sorter);
    if (by != COLORING_SITE)
        measure_peak(&sorter);
    measure_history(&sorter);
    struct bands bands = {.catalog = catalog, .by = by, .of_row = arena_array(arena, uint8_t, catalog->rows.count)};
    choose_among(&sorter, &bands);

    /* What gets no band of its own goes into the last. If that is not the others', it has no bytes anyway. */
    uint8_t *band_of_key = arena_array(arena, uint8_t, sorter.candidates.count);
    for (size_t i = 0; bands.count && i < sorter.candidates.count; i++)
        band_of_key[sorter.candidates.items[i].band.key] = (uint8_t)LESSER(i, bands.count - 1);
    for (size_t row = 0; row < catalog->rows.count; row++)
        bands.of_row[row] = band_of_key[sorter.key_of_row[row]];
    if (by == COLORING_SITE)
        bands.of_site = band_of_key;
    vec_free(&sorter.candidates);
    free(sorter.key_of_row);
    return bands;
}

/* ---- At one moment ---- */

static int by_bytes(const void *left, const void *right) {
    const struct band_share *a = left, *b = right;
    if (a->bytes != b->bytes)
        return ORDER(b->bytes, a->bytes);
    return a->stack != b->stack ? ORDER(a->stack, b->stack) : ORDER(a->band, b->band);
}

static struct band_shares live_by_site(const struct bands *bands, size_t moment) {
    const struct subject *subject = bands->catalog->subject;
    struct shares stacks = live_by_stack(subject->profile, subject->device, moment, subject->arena);
    struct band_shares shares = {.items = arena_array(subject->arena, struct band_share, stacks.count)};
    vec_each (share, &stacks)
        shares.items[shares.count++] =
            (struct band_share){share->stack, bands->of_site[subject_site(subject, share->stack)], share->bytes};
    return shares;
}

struct band_shares bands_live(const struct bands *bands, size_t moment) {
    if (bands->of_site)
        return live_by_site(bands, moment);
    const struct catalog *catalog = bands->catalog;
    VEC(struct band_share) found = {0};
    struct map places = {0};
    for (size_t row = 0; row < catalog->rows.count; row++) {
        if (!catalog_is_live(catalog, row, moment))
            continue;
        const struct block *block = catalog->rows.items[row].block;
        uint64_t key = (uint64_t)block->stack * MAX_BANDS + bands->of_row[row];
        if (!map_get(&places, key)) {
            vec_push(&found, (struct band_share){.stack = block->stack, .band = bands->of_row[row]});
            map_put(&places, key, found.count);
        }
        found.items[map_get(&places, key) - 1].bytes += block->size_bytes;
    }
    vec_sort(&found, by_bytes);
    struct band_shares shares = {.count = found.count};
    if (found.count)
        shares.items = arena_copy(catalog->subject->arena, found.items, found.count * sizeof *found.items);
    vec_free(&found);
    map_free(&places);
    return shares;
}
