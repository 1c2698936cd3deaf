/* Why the last allocation that failed did so. */
#include "analysis/findings/waste.h"
#include "analysis/training/phases.h"
#include "base/numbers.h"
#include "base/units.h"

/* More than a context and its loaded code usually take. */
#define USUAL_OVERHEAD (768 * MIB)
enum { NAMED_SITES = 3 };

struct room {
    uint64_t idle_bytes, largest_hole_bytes, plain_bytes;
    bool is_sampled;
};

static struct room measure_room(const struct layout *layout) {
    struct room room = {0};
    vec_each (laid, &layout->segments) {
        uint64_t end = 0, size = laid->segment.size_bytes;
        room.plain_bytes += laid->segment.flags & MEMORY_PLAIN ? size : 0;
        room.idle_bytes += size - LESSER(laid->held_bytes, size);
        room.is_sampled |= (laid->segment.flags & MEMORY_SAMPLED) && size > laid->held_bytes;
        for (size_t i = 0; i <= laid->block_count; i++) {
            const struct laid_block *next = i < laid->block_count ? &layout->blocks.items[laid->first_block + i] : NULL;
            uint64_t start = next ? next->offset : size;
            room.largest_hole_bytes = GREATER(room.largest_hole_bytes, start - LESSER(end, start));
            end = next ? next->offset + next->held_bytes : end;
        }
    }
    return room;
}

static const char *name_holders(struct subject subject, const struct layout *layout, struct finding *finding) {
    struct shares stacks = {arena_array(subject.arena, struct share, layout->blocks.count + 1)};
    vec_each (laid, &layout->blocks)
        stacks.items[stacks.count++] =
            (struct share){laid->block->stack, laid->block->stack, laid->block->size_bytes, 1};
    struct shares sites = shares_by_site(stacks, subject.sites, subject.arena);
    for (size_t i = 0; i < sites.count && i < NAMED_SITES; i++)
        finding_add_evidence(finding, subject.arena, "%s was held by %s.", units_bytes(sites.items[i].bytes).text,
                             sites_label(subject.sites, sites.items[i].id));
    return sites.count ? sites_label(subject.sites, sites.items[0].id) : NULL;
}

static void describe_request(struct subject subject, const struct failure *failure, struct finding *finding) {
    struct arena *arena = subject.arena;
    finding_add_evidence(finding, arena, "%s asked for %s, with %s live%s.", subject_site(subject, failure->stack),
                         failure->size_bytes ? units_bytes(failure->size_bytes).text : "an unknown size",
                         units_bytes(failure->live_bytes).text,
                         failure->has_free_bytes
                             ? arena_format(arena, " and %s free on the device", units_bytes(failure->free_bytes).text)
                             : "");
    if (failure->detail)
        finding_add_evidence(finding, arena, "%s", profile_text(subject.profile, failure->detail));
}

static const char *blame_holes(struct subject subject, const struct failure *failure, const struct layout *layout,
                               struct room room, struct finding *finding) {
    finding->verdict = "fragmented";
    finding->bytes = room.idle_bytes;
    finding->advice = device_is_torch(subject.profile, subject.device)
                          ? "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True, or allocate long-lived tensors first"
                          : "trim the pool, or allocate long-lived blocks first";
    finding_add_evidence(
        finding, subject.arena, "%s was reserved and unused, %s.", units_bytes(room.idle_bytes).text,
        room.is_sampled ? "in a pool that does not tell its layout"
        : room.largest_hole_bytes >= failure->size_bytes
            ? "but the hole that would do belongs to another stream or pool"
            : arena_format(subject.arena, "but the largest hole was %s", units_bytes(room.largest_hole_bytes).text));
    finding->site = waste_name_pins(subject, layout, "", finding);
    return "there were enough free bytes, but not in one piece";
}

static const char *judge(struct subject subject, const struct failure *failure, const struct layout *layout,
                         struct finding *finding) {
    struct room room = measure_room(layout);
    uint64_t total = failure->total_bytes ? failure->total_bytes : subject.device->total_bytes;
    uint64_t accounted = failure->reserved_bytes + failure->free_bytes, size = failure->size_bytes;
    uint64_t others = failure->has_free_bytes && total > accounted ? total - accounted : 0;
    uint64_t bypassing =
        device_is_torch(subject.profile, subject.device) && subject.device->kind != DEVICE_CPU ? room.plain_bytes : 0;
    uint64_t available = room.idle_bytes + failure->free_bytes, outside = others + bypassing;
    if (size && size > failure->free_bytes && size <= available)
        return blame_holes(subject, failure, layout, room, finding);
    if (size > available && size <= available + outside && outside > GREATER(USUAL_OVERHEAD, total / 10)) {
        finding->verdict = "outside";
        finding->bytes = outside;
        finding->advice = "look for other processes on this GPU, and for libraries with a pool of their own";
        finding_add_evidence(finding, subject.arena,
                             "%s of the device's %s was held by other processes and the driver.",
                             units_bytes(others).text, units_bytes(total).text);
        if (bypassing)
            finding_add_evidence(finding, subject.arena, "%s was taken by this process, bypassing PyTorch.",
                                 units_bytes(bypassing).text);
        finding->site = name_holders(subject, layout, finding);
        return "the memory was taken outside this allocator";
    }
    const char *holder = name_holders(subject, layout, finding);
    finding->site = size > failure->live_bytes || !holder ? subject_site(subject, failure->stack) : holder;
    if (!size || size <= failure->free_bytes ||
        (!failure->has_free_bytes && total > accounted + size + USUAL_OVERHEAD)) {
        finding->verdict = "unknown";
        finding->advice = "check for a limit on this process or on one allocation, and for other processes on this GPU";
        return size ? "the device seems to have had room" : "the request's size is not known";
    }
    finding->verdict = "full";
    finding->advice = "hold less at once: a smaller batch, a narrower type, or an earlier free at the sites above";
    if (!total && failure->has_free_bytes)
        finding_add_evidence(
            finding, subject.arena,
            "This file does not tell the device's size. Whatever it has beyond %s was held outside this allocator.",
            units_bytes(accounted).text);
    return "it was really full";
}

void find_out_of_memory(struct subject subject, struct findings *findings) {
    const struct device *device = subject.device;
    if (!device->failures.count)
        return;
    const struct failure *failure = vec_last(&device->failures);
    struct finding finding = {"out_of_memory", .bytes = failure->size_bytes};
    struct layout layout = layout_at_failure(device, failure);
    describe_request(subject, failure, &finding);
    const char *cause = judge(subject, failure, &layout, &finding);
    finding.title =
        arena_format(subject.arena, "Out of memory on %s at %s%s: %s", device_label(device->kind, device->index).text,
                     moment_label(device, failure->time_ns, subject.arena),
                     device->figures.failures > 1 ? arena_format(subject.arena, ", the last of %s failures",
                                                                 units_count(device->figures.failures).text)
                                                  : "",
                     cause);
    layout_free(&layout);
    vec_push(findings, finding);
}
