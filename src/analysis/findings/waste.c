#include "analysis/findings/waste.h"

#include "analysis/training/phases.h"
#include "base/numbers.h"
#include "base/units.h"
#include "profile/history.h"

#define LEAST_WASTE (128 * MIB)
enum { LEAST_WASTE_PERCENT = 10, NAMED_PINS = 3, TORCH_ROUNDING = 512 };

static size_t reserved_peak_moment(const struct device *device) {
    struct level level = level_at_start(device), best = level;
    size_t moment = 0;
    for (size_t i = 0; i < device->events.count; i++) {
        level_apply(&level, device, &device->events.items[i]);
        if (level.reserved_bytes > best.reserved_bytes ||
            (level.reserved_bytes == best.reserved_bytes && level.live_bytes > best.live_bytes)) {
            best = level;
            moment = i + 1;
        }
    }
    return moment;
}

static uint64_t idle_bytes(const struct laid_segment *laid) {
    return laid->segment.size_bytes - LESSER(laid->held_bytes, laid->segment.size_bytes);
}

static struct usage usage_of(const struct layout *layout, const struct laid_segment *laid, const struct block *blocks,
                             const bool *is_waiting, uint64_t unit) {
    struct usage usage = {laid->segment.stream, laid->segment.pool, laid->segment.size_bytes};
    uint64_t left = usage.reserved_bytes;
    for (size_t i = 0; i < laid->block_count; i++) {
        const struct laid_block *each = &layout->blocks.items[laid->first_block + i];
        uint64_t size = LESSER(each->block->size_bytes, left);
        uint64_t held = LESSER(GREATER(each->held_bytes, round_up(size, unit)), left);
        *(is_waiting[each->block - blocks] ? &usage.waiting_bytes : &usage.used_bytes) += size;
        usage.rounding_bytes += held - size;
        left -= held;
    }
    *(laid->block_count ? &usage.hole_bytes : &usage.free_segment_bytes) = left;
    return usage;
}

static void add_usage(struct usage *sum, struct usage part) {
    sum->reserved_bytes += part.reserved_bytes;
    sum->used_bytes += part.used_bytes;
    sum->waiting_bytes += part.waiting_bytes;
    sum->rounding_bytes += part.rounding_bytes;
    sum->hole_bytes += part.hole_bytes;
    sum->free_segment_bytes += part.free_segment_bytes;
}

static int by_unused(const void *left, const void *right) {
    const struct usage *a = left, *b = right;
    return ORDER(b->reserved_bytes - b->used_bytes, a->reserved_bytes - a->used_bytes);
}

bool waste_at_reserved_peak(struct subject subject, struct waste *waste) {
    const struct device *device = subject.device;
    if ((device->unknown & UNKNOWN_SEGMENTS) || !device->segments.count)
        return false;
    *waste = (struct waste){reserved_peak_moment(device)};
    bool *is_waiting = arena_array(subject.arena, bool, device->blocks.count + 1);
    for (size_t i = 0; i < waste->moment; i++)
        if (device->events.items[i].kind == EVENT_FREE_REQUESTED)
            is_waiting[device->events.items[i].subject] = true;
    for (size_t i = 0; !device->events.count && i < device->blocks.count; i++)
        is_waiting[i] = device->blocks.items[i].flags & MEMORY_WAITING;
    struct layout layout = layout_after(device, waste->moment);
    struct map places = {0};
    uint64_t unit = device_is_torch(subject.profile, device) ? TORCH_ROUNDING : 1;
    waste->items = arena_array(subject.arena, struct usage, layout.segments.count + 1);
    vec_each (laid, &layout.segments) {
        struct usage usage = usage_of(&layout, laid, device->blocks.items, is_waiting, unit);
        uint64_t key = hash_step(hash_step(1, usage.stream), usage.pool);
        if (!map_get(&places, key)) {
            waste->items[waste->count++] = (struct usage){usage.stream, usage.pool};
            map_put(&places, key, waste->count);
        }
        add_usage(&waste->items[map_get(&places, key) - 1], usage);
        add_usage(&waste->total, usage);
    }
    vec_sort(waste, by_unused);
    map_free(&places);
    layout_free(&layout);
    return true;
}

static int by_idle(const void *left, const void *right) {
    return ORDER(idle_bytes(right), idle_bytes(left));
}

const char *waste_name_pins(struct subject subject, const struct layout *layout, const char *when,
                            struct finding *finding) {
    VEC(struct laid_segment) pinned = {0};
    vec_each (laid, &layout->segments)
        if (laid->block_count && idle_bytes(laid) && !(laid->segment.flags & (MEMORY_SAMPLED | MEMORY_MAPPED)))
            vec_push(&pinned, *laid);
    vec_sort(&pinned, by_idle);
    const char *first = NULL;
    for (size_t i = 0;
         i < pinned.count && i < NAMED_PINS && idle_bytes(&pinned.items[i]) > idle_bytes(pinned.items) / 10; i++) {
        const struct laid_segment *laid = &pinned.items[i];
        const struct laid_block *blocks = &layout->blocks.items[laid->first_block], *largest = blocks;
        for (size_t each = 1; each < laid->block_count; each++)
            largest = blocks[each].held_bytes > largest->held_bytes ? &blocks[each] : largest;
        const char *site = subject_site(subject, largest->block->stack);
        finding_add_evidence(finding, subject.arena, "%s%s in %zu block%s pin%s a segment of %s; %s is from %s.", when,
                             units_bytes(laid->held_bytes).text, laid->block_count, units_plural(laid->block_count),
                             laid->block_count == 1 ? "s" : "", units_bytes(laid->segment.size_bytes).text,
                             laid->block_count == 1 ? "it" : "the largest", site);
        first = first ? first : site;
    }
    vec_free(&pinned);
    return first;
}

/* The size of wholly free segment that holds the most, and the last request that made the allocator grow past them. */
static void explain_free_segments(struct subject subject, const struct layout *layout, size_t moment,
                                  struct finding *finding) {
    const struct device *device = subject.device;
    struct map counts = {0};
    uint64_t size = 0, count = 0;
    vec_each (laid, &layout->segments) {
        uint64_t bytes = laid->segment.size_bytes, seen = map_get(&counts, bytes) + 1;
        if (laid->block_count)
            continue;
        map_put(&counts, bytes, seen);
        if (seen * bytes > count * size) {
            size = bytes;
            count = seen;
        }
    }
    map_free(&counts);
    while (moment && device->events.items[moment - 1].kind != EVENT_SEGMENT_ALLOC)
        moment--;
    const char *free_ones = arena_format(subject.arena, "%s free segment%s of %s", units_count(count).text,
                                         units_plural(count), units_bytes(size).text);
    const struct segment *grown = moment ? &device->segments.items[device->events.items[moment - 1].subject] : NULL;
    if (!grown || grown->size_bytes <= size) {
        finding_add_evidence(finding, subject.arena, "The cache keeps %s.", free_ones);
        return;
    }
    bool has_request = moment < device->events.count && device->events.items[moment].kind == EVENT_ALLOC;
    finding->site = subject_site(subject, device->events.items[moment - !has_request].stack);
    finding_add_evidence(finding, subject.arena, "%s %s too small for %s, which needed a new one of %s.", free_ones,
                         count == 1 ? "is" : "are", finding->site, units_bytes(grown->size_bytes).text);
}

void find_waste(struct subject subject, struct findings *findings) {
    const struct figures *figures = &subject.device->figures;
    uint64_t excess = figures->peak_reserved_bytes - LESSER(figures->peak_bytes, figures->peak_reserved_bytes);
    struct waste waste;
    if (excess < LEAST_WASTE || excess < figures->peak_reserved_bytes / 100 * LEAST_WASTE_PERCENT ||
        !subject.device->events.count || !waste_at_reserved_peak(subject, &waste) ||
        waste.total.reserved_bytes != figures->peak_reserved_bytes)
        return;
    struct usage total = waste.total;
    struct finding finding = {
        "reserved", arena_format(subject.arena, "%s more was reserved than was ever in use", units_bytes(excess).text),
        device_is_torch(subject.profile, subject.device)
            ? "see what expandable segments would save: memprof whatif FILE --allocator expandable_segments:True"
            : "trim the pool between phases, or allocate long-lived blocks first",
        .bytes = excess};
    finding_add_evidence(&finding, subject.arena,
                         "Of %s reserved, %s was in use, %s in free segments, %s in holes, %s rounding and %s waiting "
                         "for another stream.",
                         units_bytes(total.reserved_bytes).text, units_bytes(total.used_bytes).text,
                         units_bytes(total.free_segment_bytes).text, units_bytes(total.hole_bytes).text,
                         units_bytes(total.rounding_bytes).text, units_bytes(total.waiting_bytes).text);
    struct layout layout = layout_after(subject.device, waste.moment);
    if (total.free_segment_bytes >= excess / 4)
        explain_free_segments(subject, &layout, waste.moment, &finding);
    const char *pin = total.hole_bytes >= excess / 4 ? waste_name_pins(subject, &layout, "", &finding) : NULL;
    if (pin && waste.moment < subject.device->events.count && figures->live_blocks) {
        struct layout final = layout_after(subject.device, subject.device->events.count);
        waste_name_pins(subject, &final, "At the end, ", &finding);
        layout_free(&final);
    }
    finding.site = finding.site ? finding.site : pin;
    if (waste.count > 1)
        finding_add_evidence(&finding, subject.arena,
                             "Streams and pools do not share memory; stream %#llx%s%s leaves the most unused, %s.",
                             (unsigned long long)waste.items->stream, waste.items->pool ? " of pool " : "",
                             profile_text(subject.profile, waste.items->pool),
                             units_bytes(waste.items->reserved_bytes - waste.items->used_bytes).text);
    layout_free(&layout);
    vec_push(findings, finding);
}
