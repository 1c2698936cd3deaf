#include "advice/draft.h"

void draft_init(struct draft *draft, const struct run *run, enum outlook outlook) {
    *draft = (struct draft){.run = run, .outlook = outlook, .batch_share = 1};
    vec_reserve(&draft->pieces, 2 * run->tensors.count);
    vec_each (tensor, &run->tensors)
        vec_push(&draft->pieces,
                 (struct draft_piece){tensor, tensor->born, tensor->freed, tensor->asked_bytes, tensor->bytes});
}

void draft_free(struct draft *draft) {
    vec_free(&draft->pieces);
}

struct draft_piece *draft_add(struct draft *draft, const struct tensor *like, uint64_t bytes, tick born, tick freed) {
    vec_push(&draft->pieces, (struct draft_piece){like, born, freed, bytes, bytes});
    return vec_last(&draft->pieces);
}

void piece_scale(struct draft_piece *piece, double factor) {
    piece->asked_bytes = (uint64_t)((double)piece->asked_bytes * factor);
    piece->bytes = piece->asked_bytes;
}

/* ---- The order of its events ---- */

struct change {
    tick at;
    uint32_t piece;
    bool is_free;
};

struct changes {
    struct change *items;
    size_t count;
};

static int by_tick(const void *left, const void *right) {
    const struct change *a = left, *b = right;
    if (a->at != b->at)
        return ORDER(a->at, b->at);
    return a->is_free != b->is_free ? ORDER(b->is_free, a->is_free) : ORDER(a->piece, b->piece);
}

static size_t bucket_of(const struct run *run, tick at) {
    size_t event = (size_t)(LESSER(at, run->end) >> 32);
    return event - LESSER(event, run->first_event);
}

/* An older block that a remedy frees before the first event is never there. */
static bool exists(const struct run *run, const struct draft_piece *piece) {
    return piece->bytes && piece->freed > GREATER(piece->born, tick_after_events(run->first_event));
}

/* Nearly every change lies beside a recorded event of its own, so a counting sort leaves little to compare. */
static struct changes changes_in_order(const struct draft *draft) {
    const struct run *run = draft->run;
    size_t bucket_count = bucket_of(run, run->end) + 1;
    uint32_t *next = xcalloc(bucket_count + 1, sizeof *next);
    vec_each (piece, &draft->pieces) {
        if (exists(run, piece))
            next[bucket_of(run, piece->born) + 1]++;
        if (exists(run, piece) && piece->freed != TICK_NEVER)
            next[bucket_of(run, piece->freed) + 1]++;
    }
    for (size_t i = 0; i < bucket_count; i++)
        next[i + 1] += next[i];
    struct changes changes = {xcalloc(next[bucket_count] + 1, sizeof(struct change)), next[bucket_count]};
    for (uint32_t i = 0; i < draft->pieces.count; i++) {
        const struct draft_piece *piece = &draft->pieces.items[i];
        if (exists(run, piece))
            changes.items[next[bucket_of(run, piece->born)]++] = (struct change){piece->born, i, false};
        if (exists(run, piece) && piece->freed != TICK_NEVER)
            changes.items[next[bucket_of(run, piece->freed)]++] = (struct change){piece->freed, i, true};
    }
    for (size_t i = 0, first = 0; i < bucket_count; first = next[i++])
        if (next[i] - first > 1)
            qsort(changes.items + first, next[i] - first, sizeof(struct change), by_tick);
    free(next);
    return changes;
}

struct draft_curve draft_curve_for(const struct run *run, size_t most_points) {
    size_t event_count = run->end_event - LESSER(run->first_event, run->end_event);
    struct draft_curve curve = {.first_event = run->first_event,
                                .end_event = run->end_event,
                                .events_per_point = event_count / most_points + 1};
    curve.count = event_count / curve.events_per_point + 1;
    curve.bytes = arena_array(run->subject->arena, uint64_t, curve.count);
    return curve;
}

/* Moves on to the stretch in which a change lies. Each stretch begins with what the one before it left. */
static size_t advance_curve(struct draft_curve *curve, size_t point, size_t bucket, uint64_t live_bytes) {
    size_t reached = LESSER(bucket / curve->events_per_point, curve->count - 1);
    while (point < reached)
        curve->bytes[++point] = live_bytes;
    return point;
}

struct draft_peak draft_peak(const struct draft *draft, struct draft_curve *curve) {
    struct changes changes = changes_in_order(draft);
    struct draft_peak live = {0}, peak = {0};
    size_t point = 0;
    vec_each (change, &changes) {
        const struct draft_piece *piece = &draft->pieces.items[change->piece];
        if (curve)
            point = advance_curve(curve, point, bucket_of(draft->run, change->at), live.bytes);
        if (change->is_free) {
            live.bytes -= piece->bytes;
            live.asked_bytes -= piece->asked_bytes;
            continue;
        }
        live.bytes += piece->bytes;
        live.asked_bytes += piece->asked_bytes;
        if (curve)
            curve->bytes[point] = GREATER(curve->bytes[point], live.bytes);
        if (change->at >= draft->run->counted_from)
            peak = (struct draft_peak){GREATER(peak.bytes, live.bytes), GREATER(peak.asked_bytes, live.asked_bytes)};
    }
    if (curve)
        advance_curve(curve, point, SIZE_MAX, live.bytes);
    free(changes.items);
    return peak;
}

/* ---- The allocator ---- */

/* The program goes on emptying the cache where it did. */
static void copy_givings_back(struct rewrite *rewrite, const struct run *run, size_t *next_event, tick until) {
    for (; *next_event < run->end_event && tick_of_event(*next_event) < until; (*next_event)++) {
        const struct event *event = &run->subject->device->events.items[*next_event];
        if (event->kind == EVENT_SEGMENT_FREE)
            rewrite_copy_event(rewrite, event);
    }
}

bool draft_fits(const struct draft *draft, const struct original *original, uint64_t capacity_bytes) {
    struct rewrite rewrite;
    rewrite_begin(&rewrite, original);
    struct changes changes = changes_in_order(draft);
    uint32_t *blocks = xcalloc(draft->pieces.count + 1, sizeof *blocks);
    size_t next_event = draft->run->first_event;
    vec_each (change, &changes) {
        const struct draft_piece *piece = &draft->pieces.items[change->piece];
        copy_givings_back(&rewrite, draft->run, &next_event, change->at);
        if (change->is_free) {
            rewrite_free(&rewrite, blocks[change->piece]);
        } else {
            blocks[change->piece] = rewrite_add_block(&rewrite, piece->tensor->like, piece->asked_bytes);
            rewrite_alloc(&rewrite, blocks[change->piece]);
        }
    }
    struct allocator_settings settings = original->baseline.survey.settings;
    settings.expandable |= draft->has_expandable_segments;
    bool fits = rewrite_play(&rewrite, &settings, capacity_bytes).fits;
    free(blocks);
    free(changes.items);
    rewrite_end(&rewrite);
    return fits;
}
