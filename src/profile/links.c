#include "profile/links.h"

#include "base/numbers.h"
#include "base/text.h"

static bool encloses_others(const struct span *span) {
    return span->kind == SPAN_RANGE || span->kind == SPAN_OPERATOR || span->kind == SPAN_PYTHON;
}

uint32_t *links_parents(const struct profile *profile) {
    const struct span *spans = profile->spans.items;
    uint32_t *parents = xcalloc(profile->spans.count, sizeof *parents);
    uint32_t *innermost = xcalloc(profile->lanes.count, sizeof *innermost);
    for (size_t lane = 0; lane < profile->lanes.count; lane++)
        innermost[lane] = NO_SPAN;
    struct map calls = {0}; /* a correlation -> its call's index + 1 */
    for (uint32_t i = 0; i < profile->spans.count; i++) {
        const struct span *span = &spans[i];
        uint32_t *open = &innermost[span->lane];
        while (*open != NO_SPAN && spans[*open].end_ns <= span->start_ns && spans[*open].end_ns < span->end_ns)
            *open = parents[*open];
        parents[i] = *open;
        if (encloses_others(span))
            *open = i;
        /* A runtime call and the driver call inside it may share a number; the outer one is the program's. */
        if (span->kind == SPAN_CALL && span->correlation && !map_get(&calls, span->correlation))
            map_put(&calls, span->correlation, i + 1);
    }
    for (uint32_t i = 0; i < profile->spans.count; i++) {
        if (!span_is_gpu_work(&spans[i]))
            continue;
        uint64_t call = map_get(&calls, spans[i].correlation);
        parents[i] = call ? (uint32_t)(call - 1) : NO_SPAN;
    }
    map_free(&calls);
    free(innermost);
    return parents;
}

static bool has_key(struct id_list pairs, text_id key) {
    for (size_t i = 0; i < pairs.count; i += 2)
        if (pairs.ids[i] == key)
            return true;
    return false;
}

/* A key that `own` has already keeps its value. */
static metadata_id merge(struct profile *profile, metadata_id own, metadata_id inherited) {
    if (!own)
        return inherited;
    if (!inherited)
        return own;
    struct id_list first = profile_metadata(profile, own), second = profile_metadata(profile, inherited);
    text_id *texts = xcalloc(first.count + second.count, sizeof *texts);
    memcpy(texts, first.ids, first.count * sizeof *texts);
    size_t count = first.count;
    for (size_t i = 0; i + 1 < second.count; i += 2) {
        if (!has_key(first, second.ids[i])) {
            texts[count++] = second.ids[i];
            texts[count++] = second.ids[i + 1];
        }
    }
    metadata_id merged = profile_add_metadata(profile, texts, count);
    free(texts);
    return merged;
}

/* An operator's metadata, less the keys that describe the operator itself: on each of its kernels, its FLOPs would
 * count several times. `known` remembers the answers, plus one. */
static metadata_id passed_on_by_operator(struct profile *profile, struct map *known, metadata_id metadata) {
    static const char *const own_keys[] = {
        "Input Dims", "Input type", "Input Strides", "Concrete Inputs", "flops", "Module Hierarchy", NULL};
    uint64_t found = map_get(known, metadata);
    if (found)
        return (metadata_id)(found - 1);
    struct id_list pairs = profile_metadata(profile, metadata);
    VEC(text_id) texts = {0};
    for (size_t i = 0; i + 1 < pairs.count; i += 2) {
        if (!text_is_any(profile_text(profile, pairs.ids[i]), own_keys)) {
            vec_push(&texts, pairs.ids[i]);
            vec_push(&texts, pairs.ids[i + 1]);
        }
    }
    metadata_id passed = texts.count ? profile_add_metadata(profile, texts.items, texts.count) : 0;
    vec_free(&texts);
    map_put(known, metadata, passed + 1);
    return passed;
}

/* Makes the range's copy on the work's stream cover that work, adding the copy if there is none yet. */
static void stretch_gpu_range(struct profile *profile, struct map *gpu_ranges, uint32_t range,
                              const struct span *work) {
    uint64_t key = (uint64_t)range << 32 | work->lane;
    uint64_t place = map_get(gpu_ranges, key);
    if (place) {
        struct span *gpu_range = &profile->spans.items[place - 1];
        gpu_range->end_ns = GREATER(gpu_range->end_ns, work->end_ns);
        return;
    }
    struct span gpu_range = {.kind = SPAN_GPU_RANGE,
                             .start_ns = work->start_ns,
                             .end_ns = work->end_ns,
                             .lane = work->lane,
                             .name = profile->spans.items[range].name,
                             .metadata = profile->spans.items[range].metadata};
    vec_push(&profile->spans, gpu_range);
    map_put(gpu_ranges, key, profile->spans.count);
}

void links_project_ranges(struct profile *profile) {
    uint32_t *parents = links_parents(profile);
    struct map gpu_ranges = {0}, of_operators = {0};
    for (size_t i = 0, count = profile->spans.count; i < count; i++) {
        struct span work = profile->spans.items[i];
        if (!span_is_gpu_work(&work))
            continue;
        for (uint32_t at = parents[i]; at != NO_SPAN; at = parents[at]) {
            struct span around = profile->spans.items[at];
            if (around.kind == SPAN_RANGE) {
                work.metadata = merge(profile, work.metadata, around.metadata);
                stretch_gpu_range(profile, &gpu_ranges, at, &work);
            } else if (around.kind == SPAN_OPERATOR && around.metadata) {
                metadata_id passed = passed_on_by_operator(profile, &of_operators, around.metadata);
                work.metadata = merge(profile, work.metadata, passed);
            }
        }
        profile->spans.items[i] = work;
    }
    map_free(&gpu_ranges);
    map_free(&of_operators);
    free(parents);
    profile_sort(profile);
}
