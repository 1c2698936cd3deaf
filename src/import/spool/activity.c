/* From a spool's rings of kernels, copies, calls and ranges to spans. */
#include <stdio.h>

#include "base/numbers.h"
#include "import/spool/spool_reader.h"
#include "symbols/symbols.h"

enum { MAX_PAIRS = 256 };

/* The chain is newest first, and the newest value of a key wins. The list is filled from its end. */
static metadata_id read_metadata(struct spool_reader *reader, spool_ref ref) {
    text_id texts[2 * MAX_PAIRS];
    size_t first = COUNT_OF(texts);
    for (size_t steps = 0; ref && steps < MAX_PAIRS; steps++) {
        const struct spool_metadata *link = spool_heap_bytes(reader, ref, sizeof *link);
        if (!link)
            break;
        text_id key = spool_text(reader, link->key);
        size_t at = first;
        while (at < COUNT_OF(texts) && texts[at] != key)
            at += 2;
        if (at == COUNT_OF(texts)) {
            texts[--first] = spool_text(reader, link->value);
            texts[--first] = key;
        }
        ref = link->next;
    }
    return profile_add_metadata(reader->profile, texts + first, COUNT_OF(texts) - first);
}

static text_id triple(struct profile *profile, unsigned x, unsigned y, unsigned z) {
    char text[48];
    snprintf(text, sizeof text, "[%u, %u, %u]", x, y, z);
    return profile_add_text(profile, text);
}

static metadata_id launch_shape(struct profile *profile, const struct spool_span *kernel) {
    if (!kernel->grid[0])
        return 0;
    bool has_blocks = kernel->block[0] != 0;
    text_id texts[4];
    size_t count = 0;
    texts[count++] = profile_add_text(profile, has_blocks ? "grid" : "work items");
    texts[count++] = triple(profile, kernel->grid[0], kernel->grid[1], kernel->grid[2]);
    if (has_blocks) {
        texts[count++] = profile_add_text(profile, "block");
        texts[count++] = triple(profile, kernel->block[0], kernel->block[1], kernel->block[2]);
    }
    return profile_add_metadata(profile, texts, count);
}

static text_id kernel_name(struct spool_reader *reader, struct map *names, spool_ref ref) {
    uint64_t known = map_get(names, ref);
    if (known)
        return (text_id)(known - 1);
    char *demangled = symbols_demangle(spool_raw_text(reader, ref));
    text_id name = demangled ? profile_add_text(reader->profile, demangled) : spool_text(reader, ref);
    free(demangled);
    map_put(names, ref, name + 1);
    return name;
}

static struct lane lane_of(struct spool_reader *reader, const struct span *span, const struct spool_span *recorded) {
    struct lane lane = {.kind = LANE_THREAD, .id = recorded->lane};
    const struct device *device = span_is_gpu_work(span) ? spool_device(reader, recorded->device) : NULL;
    if (device) {
        lane.kind = LANE_STREAM;
        lane.device_kind = device->kind;
        lane.device_index = device->index;
    } else if (span->kind == SPAN_SOURCE) {
        lane.kind = LANE_SOURCE;
        lane.name = spool_text(reader, (spool_ref)recorded->lane);
    }
    return lane;
}

static void read_span(struct spool_reader *reader, struct map *kernel_names, const struct spool_span *recorded) {
    struct profile *profile = reader->profile;
    struct span span = {.start_ns = spool_number(reader, recorded->start_ns),
                        .end_ns = spool_number(reader, recorded->end_ns),
                        .correlation = recorded->correlation,
                        .kind = recorded->kind};
    if (span.kind >= SPAN_KINDS || span.end_ns < span.start_ns)
        reader->damaged = true;
    span.lane = profile_add_lane(profile, lane_of(reader, &span, recorded));
    if (span.kind == SPAN_KERNEL) {
        span.name = kernel_name(reader, kernel_names, recorded->name);
        span.metadata = launch_shape(profile, recorded);
    } else if (span.kind == SPAN_CALL && recorded->metadata) {
        span.name = spool_text(reader, recorded->name);
        const text_id pair[] = {profile_add_text(profile, "kernel"),
                                kernel_name(reader, kernel_names, recorded->metadata)};
        span.metadata = profile_add_metadata(profile, pair, 2);
    } else {
        span.name = spool_text(reader, recorded->name);
        span.metadata = recorded->metadata ? read_metadata(reader, recorded->metadata) : 0;
        span.bytes = (uint64_t)spool_number(reader, recorded->bytes[0] | (uint64_t)recorded->bytes[1] << 32);
    }
    vec_push(&profile->spans, span);
}

/* A range that is still open ends with the run. */
static void read_open_range(struct spool_reader *reader, struct map *kernel_names,
                            const struct spool_open_range *open) {
    const struct spool_range_totals *totals = spool_nth(reader, SPOOL_RANGE_TOTALS, open->totals);
    if (!totals)
        return;
    struct spool_span span = {.kind = SPAN_RANGE,
                              .start_ns = open->start_ns,
                              .end_ns = reader->end_ns,
                              .lane = open->thread,
                              .name = totals->name,
                              .metadata = open->metadata};
    read_span(reader, kernel_names, &span);
}

static bool is_shown(const struct spool_reader *reader, const struct spool_span *span) {
    if (!reader->start_ns)
        return true;
    return span->start_ns && !spool_is_before_region(reader->header, span->start_ns, span->correlation);
}

/* Under a configuration that turns it off, only `memprof trace` can have brought some. */
static bool was_activity_traced(const struct spool_header *header) {
    if (header->activity.is_unknown)
        return false;
    const struct spool_window *standing = &header->windows[WINDOW_STANDING];
    if (!standing->serial || (standing->request.switches & TRACE_ACTIVITY))
        return true;
    return header->activity.kernels || header->activity.copies || header->activity.fills;
}

void spool_read_activity(struct spool_reader *reader) {
    struct profile *profile = reader->profile;
    const struct spool_header *header = reader->header;
    struct map kernel_names = {0};
    for (size_t i = 0; i < COUNT_OF(spool_span_rings); i++) {
        profile->dropped_spans += spool_dropped(reader, spool_span_rings[i]);
        spool_each (spool_span, span, reader, spool_span_rings[i])
            if (is_shown(reader, span))
                read_span(reader, &kernel_names, span);
    }
    for (size_t i = 0; i < header->open_range_count; i++)
        read_open_range(reader, &kernel_names, &header->open_ranges[i]);
    map_free(&kernel_names);
    profile->activity = (struct activity_totals){.kernels = header->activity.kernels,
                                                 .kernel_ns = header->activity.kernel_ns,
                                                 .copies = header->activity.copies,
                                                 .fills = header->activity.fills,
                                                 .untimed_kernels = header->activity.untimed_kernels,
                                                 .is_unknown = !was_activity_traced(header)};
}
