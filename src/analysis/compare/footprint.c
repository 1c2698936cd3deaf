#include "analysis/compare/footprint.h"

#include <string.h>

#include "analysis/naming/labels.h"
#include "base/numbers.h"
#include "profile/coverage.h"

static const char *keep(struct intern_table *store, const char *text) {
    uint32_t id = intern(store, text, strlen(text));
    return store->all.items[id].bytes;
}

static const char *file_of(const struct place *place, struct arena *arena) {
    return place ? place_file_label(place, 0, arena) : "";
}

static uint64_t position_of(const struct place *place) {
    return place ? place_position(place) : 0;
}

static struct footprint_site describe(const struct sites *sites, site_id site, struct intern_table *store) {
    const struct spelling only_functions = {0}, with_files = {.with_files = true};
    const struct site_key *key = sites_key(sites, site);
    struct site_key unsplit = {.place = key->place, .reason = key->reason, .hidden_pool = key->hidden_pool};
    struct arena scratch = {0};
    struct footprint_site described = {
        .function = keep(store, label_of_key(&unsplit, only_functions, &scratch)),
        .file = keep(store, file_of(key->place, &scratch)),
        .family = keep(store, label_of_key(&unsplit, with_files, &scratch)),
        .calls = keep(store, label_of_key(key, only_functions, &scratch)),
        .caller_file = keep(store, file_of(key->caller, &scratch)),
        .positions = {position_of(key->caller), position_of(key->place), position_of(key->through),
                      position_of(key->callee)},
        .label = keep(store, sites_label(sites, site)),
    };
    arena_free(&scratch);
    return described;
}

int footprint_site_order(const struct footprint_site *a, const struct footprint_site *b) {
    const char *const first[] = {a->function, a->file, a->calls, a->caller_file};
    const char *const second[] = {b->function, b->file, b->calls, b->caller_file};
    for (size_t i = 0; i < COUNT_OF(first); i++)
        if (first[i] != second[i] && strcmp(first[i], second[i]) != 0)
            return strcmp(first[i], second[i]);
    for (size_t i = 0; i < COUNT_OF(a->positions); i++)
        if (a->positions[i] != b->positions[i])
            return ORDER(a->positions[i], b->positions[i]);
    return 0;
}

static int by_members(const void *left, const void *right) {
    const struct footprint_site *a = left, *b = right;
    int order = footprint_site_order(a, b);
    return order ? order : strcmp(a->label, b->label);
}

static int by_name(const void *left, const void *right) {
    return strcmp(((const struct group *)left)->name, ((const struct group *)right)->name);
}

static struct groups copy_groups(struct groups groups, struct intern_table *store) {
    groups.items = arena_copy(&store->arena, groups.items, groups.count * sizeof *groups.items);
    vec_each (group, &groups)
        group->name = keep(store, group->name);
    return groups;
}

static struct groups keep_groups(const struct subject *subject, enum grouping by, struct intern_table *store) {
    struct groups groups =
        groups_at(subject, (struct group_question){.by = by, .moment = peak_moment(subject->profile, subject->device)});
    vec_sort(&groups, by_name);
    return copy_groups(groups, store);
}

static void keep_largest_tensors(struct largest_tensor *of_category, struct intern_table *store) {
    for (struct largest_tensor *tensor = of_category; tensor < of_category + CATEGORIES; tensor++) {
        if (tensor->shape) {
            tensor->shape = keep(store, tensor->shape);
            tensor->type = keep(store, tensor->type);
        }
    }
}

static void add_tensor_facts(struct footprint *footprint, const struct profile *profile, const struct sites *sites,
                             const struct device *device, struct intern_table *store) {
    struct arena scratch = {0};
    const struct subject *subject = subject_of(profile, sites, device, &scratch);
    if (subject->framework) {
        footprint->categories = keep_groups(subject, BY_CATEGORY, store);
        footprint->modules = keep_groups(subject, BY_MODULE, store);
        shapes_find_largest(subject, footprint->largest);
        keep_largest_tensors(footprint->largest, store);
    }
    arena_free(&scratch);
}

/* Sites that hold nothing at the peak are kept, since they help to tell which lines correspond. */
struct footprint footprint_of(const struct profile *profile, const struct sites *sites, const struct device *device,
                              struct intern_table *store) {
    VEC(struct footprint_site) found = {0};
    size_t *numbers = xcalloc(sites_count(sites), sizeof *numbers); /* in `found`, from 1 */
    vec_each (holder, &device->holders) {
        site_id site = sites->of_stack[holder->stack];
        if (!numbers[site]) {
            vec_push(&found, describe(sites, site, store));
            numbers[site] = found.count;
        }
        found.items[numbers[site] - 1].bytes += holder->peak_bytes; // NOLINT(clang-analyzer-core.NullDereference)
    }
    vec_sort(&found, by_members);
    struct footprint footprint = {.peak_bytes = device->figures.peak_bytes,
                                  .peak_reserved_bytes = device->figures.peak_reserved_bytes,
                                  .lacks_reserved = device->unknown & UNKNOWN_RESERVED,
                                  .lacks_history = device->unknown & UNKNOWN_HISTORY,
                                  .is_partial = coverage_shortfall(profile) != SHORTFALL_NONE,
                                  .count = found.count,
                                  .kind = device->kind,
                                  .index = device->index,
                                  .rank = profile->rank};
    if (profile->origin_unix_ns)
        footprint.unix_time = (struct pause){profile->origin_unix_ns, profile->origin_unix_ns + profile->end_ns};
    if (found.count)
        footprint.items = arena_copy(&store->arena, found.items, found.count * sizeof *found.items);
    if (profile->knows_uses)
        add_tensor_facts(&footprint, profile, sites, device, store);
    vec_free(&found);
    free(numbers);
    return footprint;
}

struct footprint footprint_copy(struct footprint footprint, struct intern_table *store) {
    footprint.items = arena_copy(&store->arena, footprint.items, footprint.count * sizeof *footprint.items);
    vec_each (site, &footprint) {
        const char **texts[] = {&site->function, &site->file,        &site->family,
                                &site->calls,    &site->caller_file, &site->label};
        for (size_t i = 0; i < COUNT_OF(texts); i++)
            *texts[i] = keep(store, *texts[i]);
    }
    footprint.categories = copy_groups(footprint.categories, store);
    footprint.modules = copy_groups(footprint.modules, store);
    keep_largest_tensors(footprint.largest, store);
    return footprint;
}
