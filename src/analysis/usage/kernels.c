#include "analysis/usage/kernels.h"

#include "base/numbers.h"
#include "base/text.h"
#include "profile/links.h"

struct tally {
    const struct profile *profile;
    struct kernel_question question;
    /* These two are for each span, and are NULL unless the question names a range. */
    uint32_t *parents;
    bool *is_in_range;
    int64_t runs_known_from_ns; /* the timeline may lack runs of the range that came before */
    VEC(struct kernel_row) rows;
    struct map places; /* a name and a device -> its row's index + 1 */
    uint64_t seen, unplaced;
};

/* Where a runtime gives no times, the launch names its kernel. 0 for any other call. */
static text_id kernel_of_launch(const struct profile *profile, const struct span *call) {
    struct id_list pairs = profile_metadata(profile, call->metadata);
    for (size_t i = 0; i + 1 < pairs.count; i += 2)
        if (text_is(profile_text(profile, pairs.ids[i]), "kernel"))
            return pairs.ids[i + 1];
    return 0;
}

/* A host span comes after the one around it, so one pass settles them all. */
static void mark_host_spans_in_range(struct tally *tally) {
    const struct profile *profile = tally->profile;
    tally->parents = links_parents(profile);
    tally->is_in_range = xcalloc(profile->spans.count, sizeof *tally->is_in_range);
    for (size_t i = 0; i < profile->spans.count; i++) {
        const struct span *span = &profile->spans.items[i];
        if (span->kind == SPAN_RANGE && text_is(profile_text(profile, span->name), tally->question.range))
            tally->is_in_range[i] = true;
        else if (!span_is_gpu_work(span) && tally->parents[i] != NO_SPAN)
            tally->is_in_range[i] = tally->is_in_range[tally->parents[i]];
    }
}

static int64_t find_runs_known_from(const struct profile *profile, const char *name) {
    uint64_t runs = 0;
    int64_t first_ns = INT64_MAX;
    vec_each (span, &profile->spans) {
        if (span->kind == SPAN_RANGE && text_is(profile_text(profile, span->name), name)) {
            runs++;
            first_ns = LESSER(first_ns, span->start_ns);
        }
    }
    vec_each (range, &profile->ranges)
        if (text_is(profile_text(profile, range->name), name) && range->count > runs)
            return first_ns;
    return INT64_MIN;
}

/* Counts a launch that cannot be told to be in or out. `call` may be NO_SPAN. */
static bool is_launched_in_range(struct tally *tally, uint32_t call) {
    if (call != NO_SPAN && tally->is_in_range[call])
        return true;
    if (call == NO_SPAN || tally->profile->spans.items[call].start_ns < tally->runs_known_from_ns)
        tally->unplaced++;
    return false;
}

static struct kernel_row *row_for(struct tally *tally, text_id name, const struct lane *stream) {
    uint64_t key = name;
    if (stream)
        key |= (uint64_t)(stream->device_kind + 1) << 56 | (uint64_t)(stream->device_index & 0xffffff) << 32;
    uint64_t place = map_get(&tally->places, key);
    if (!place) {
        vec_push(&tally->rows, (struct kernel_row){.name = profile_text(tally->profile, name), .stream = stream});
        place = tally->rows.count;
        map_put(&tally->places, key, place);
    }
    return &tally->rows.items[place - 1];
}

static bool is_in_stretch(const struct tally *tally, const struct span *span) {
    return span->start_ns >= tally->question.from_ns && span->start_ns < tally->question.to_ns;
}

static void add_kernel(struct tally *tally, size_t index) {
    const struct span *kernel = &tally->profile->spans.items[index];
    tally->seen++;
    if (!is_in_stretch(tally, kernel) || (tally->question.lanes && !tally->question.lanes[kernel->lane]))
        return;
    if (tally->parents && !is_launched_in_range(tally, tally->parents[index]))
        return;
    struct kernel_row *row = row_for(tally, kernel->name, &tally->profile->lanes.items[kernel->lane]);
    uint64_t time_ns = (uint64_t)(kernel->end_ns - kernel->start_ns);
    row->least_ns = row->count ? LESSER(row->least_ns, time_ns) : time_ns;
    row->most_ns = GREATER(row->most_ns, time_ns);
    row->total_ns = LESSER(row->total_ns + time_ns, INT64_MAX);
    row->count++;
}

static void add_launch(struct tally *tally, size_t index, text_id name) {
    tally->seen++;
    if (!is_in_stretch(tally, &tally->profile->spans.items[index]))
        return;
    if (tally->parents && !is_launched_in_range(tally, (uint32_t)index))
        return;
    /* A launch does not say which device it was for. */
    if (tally->question.lanes)
        tally->unplaced++;
    else
        row_for(tally, name, NULL)->count++;
}

/* Kineto names the kernel in the launches of AMD's runtime too, and there the kernel has a span of its own. */
static void add_untimed_launches(struct tally *tally) {
    const struct profile *profile = tally->profile;
    struct map timed = {0};
    vec_each (span, &profile->spans)
        if (span->kind == SPAN_KERNEL && span->correlation)
            map_put(&timed, span->correlation, 1);
    for (size_t i = 0; i < profile->spans.count; i++) {
        const struct span *span = &profile->spans.items[i];
        text_id name = span->kind == SPAN_CALL ? kernel_of_launch(profile, span) : 0;
        if (name && !map_get(&timed, span->correlation))
            add_launch(tally, i, name);
    }
    map_free(&timed);
}

static int by_total(const void *left, const void *right) {
    const struct kernel_row *a = left, *b = right;
    if (a->total_ns != b->total_ns)
        return ORDER(b->total_ns, a->total_ns);
    return a->count != b->count ? ORDER(b->count, a->count) : strcmp(a->name, b->name);
}

struct kernel_table kernels_by_name(const struct profile *profile, struct kernel_question question,
                                    struct arena *arena) {
    struct tally tally = {.profile = profile, .question = question};
    if (question.range) {
        mark_host_spans_in_range(&tally);
        tally.runs_known_from_ns = find_runs_known_from(profile, question.range);
    }
    for (size_t i = 0; i < profile->spans.count; i++)
        if (profile->spans.items[i].kind == SPAN_KERNEL)
            add_kernel(&tally, i);
    if (profile->activity.untimed_kernels)
        add_untimed_launches(&tally);
    vec_sort(&tally.rows, by_total);

    struct kernel_table table = {
        .items = arena_copy(arena, tally.rows.items, tally.rows.count * sizeof *tally.rows.items),
        .count = tally.rows.count,
        .missing = GREATER(profile->activity.kernels, tally.seen) - tally.seen + tally.unplaced};
    vec_each (row, &table) {
        table.kernels += row->count;
        table.total_ns = LESSER(table.total_ns + row->total_ns, INT64_MAX);
    }
    vec_free(&tally.rows);
    map_free(&tally.places);
    free(tally.parents);
    free(tally.is_in_range);
    return table;
}
