/* The part of a spool that is exact for the whole run: devices, each stack's share, ranges' peaks and failures. */
#include "base/numbers.h"
#include "import/spool/spool_reader.h"

static bool clock_is_sound(struct spool_reader *reader, struct series_clock clock, uint32_t buckets) {
    if (clock.shift > 56 || clock.last >= buckets)
        reader->damaged = true;
    return !reader->damaged;
}

static void read_outline(struct spool_reader *reader, struct spool_device *recorded, struct device *device) {
    struct spool_outline *outline = &recorded->outline;
    if (!clock_is_sound(reader, outline->clock, SPOOL_OUTLINE_BUCKETS))
        return;
    spool_outline_advance(outline, &recorded->state, reader->end_ns - reader->start_ns);
    device->outline_ns = INT64_C(1) << outline->clock.shift;
    for (size_t i = 0; i <= outline->clock.last; i++)
        vec_push(&device->outline, (struct outline_bucket){.lowest_bytes = outline->lowest[i],
                                                           .highest_bytes = outline->highest[i],
                                                           .reserved_bytes = outline->reserved[i]});
}

/* The ranges that were open at the peak, outermost first: those still open, then those that have closed since. */
static metadata_id read_peak_ranges(struct spool_reader *reader, const struct spool_device *recorded) {
    VEC(text_id) names = {0};
    for (size_t i = 0; i < reader->header->open_range_count; i++) {
        const struct spool_open_range *open = &reader->header->open_ranges[i];
        const struct spool_range_totals *totals = spool_nth(reader, SPOOL_RANGE_TOTALS, open->totals);
        if (totals && open->start_ns < recorded->peak.time_ns)
            vec_push(&names, spool_text(reader, totals->name));
    }
    const struct spool_peak_ranges *closed = &recorded->peak_ranges;
    if (closed->generation == recorded->peak.generation)
        for (size_t i = LESSER(closed->count, SPOOL_PEAK_RANGES); i > 0; i--)
            vec_push(&names, spool_text(reader, closed->names[i - 1]));
    metadata_id list = profile_add_metadata(reader->profile, names.items, names.count);
    vec_free(&names);
    return list;
}

static void read_device(struct spool_reader *reader, struct spool_device *recorded) {
    const struct spool_device_facts *facts = &recorded->facts;
    const struct spool_device_state *state = &recorded->state;
    struct device device = {
        .kind = facts->kind,
        .index = facts->index,
        .name = spool_text(reader, facts->name),
        .uuid = spool_text(reader, facts->uuid),
        .total_bytes = facts->total_bytes,
        .unknown = facts->unknown,
        .context_stack = spool_stack(reader, facts->context_stack),
        .peak_ranges = read_peak_ranges(reader, recorded),
        .figures =
            {
                .peak_bytes = recorded->peak.bytes,
                .peak_ns = spool_number(reader, recorded->peak.time_ns),
                .reserved_at_peak_bytes = recorded->peak.reserved_bytes,
                .peak_reserved_bytes = recorded->reserved_peak.bytes,
                .peak_reserved_ns = spool_number(reader, recorded->reserved_peak.time_ns),
                .live_bytes = state->live.bytes,
                .live_blocks = state->live.blocks,
                .reserved_bytes = state->reserved.bytes,
                .segments = state->reserved.blocks,
                .allocs = state->allocs,
                .frees = state->frees,
                .failures = recorded->failures,
                .driver_used_bytes = recorded->fullest_sample.used_bytes,
                .driver_tracked_bytes = recorded->fullest_sample.reserved_bytes,
            },
    };
    memcpy(device.figures.phase_peak_bytes, recorded->phase_peaks, sizeof recorded->phase_peaks);
    const struct spool_unmapped *unmapped = &recorded->unmapped;
    uint64_t at_peak_bytes =
        unmapped->generation == recorded->peak.generation ? unmapped->at_peak_bytes : unmapped->bytes;
    device.figures.unmapped_at_peak_bytes = (uint64_t)spool_number(reader, at_peak_bytes);
    device.figures.most_unmapped_bytes = (uint64_t)spool_number(reader, unmapped->most_bytes);
    device.figures.earlier_bytes = (uint64_t)spool_number(reader, facts->earlier_bytes);
    uint32_t unlisted_kinds = reader->header->past.used_kinds & ~reader->header->past.listed_kinds;
    if (facts->kind < DEVICE_KINDS && (unlisted_kinds & 1U << facts->kind))
        device.unknown |= UNKNOWN_EARLIER_BLOCKS;
    spool_read_waits(reader, recorded, &device);
    read_outline(reader, recorded, &device);
    vec_push(&reader->profile->devices, device);
    reader->device_count++;
}

/* Stacks that differed only in addresses that have the same names share a holder. */
static size_t holder_for(struct map *holders, struct device *device, uint32_t slot, stack_id stack) {
    uint64_t key = (uint64_t)slot << 32 | stack;
    uint64_t known = map_get(holders, key);
    if (known)
        return known - 1;
    vec_push(&device->holders, (struct holder){.stack = stack});
    map_put(holders, key, device->holders.count);
    return device->holders.count - 1;
}

static void add_largest(struct spool_reader *reader, struct holder *holder, const struct spool_largest *largest) {
    if (largest->bytes <= holder->largest_bytes)
        return;
    holder->largest_bytes = (uint64_t)spool_number(reader, largest->bytes);
    holder->largest_ns = spool_number(reader, largest->time_ns);
    holder->earlier_largest_bytes = LESSER(largest->earlier_bytes, holder->largest_bytes);
}

static void read_records(struct spool_reader *reader, struct device *device, const struct spool_climb *climb,
                         stack_id stack) {
    if (!climb->count)
        return;
    const struct spool_record *records = spool_heap_bytes(reader, climb->records, climb->count * sizeof *records);
    if (!records)
        return;
    for (const struct spool_record *record = records; record < records + climb->count; record++)
        vec_push(&device->records, (struct stack_record){
                                       .time_ns = spool_number(reader, record->time_ns),
                                       .fell_ns = spool_number(reader, record->fell_ns),
                                       .bytes = (uint64_t)spool_number(reader, record->bytes),
                                       .blocks = record->blocks,
                                       .lowest_bytes = (uint64_t)spool_number(reader, record->lowest.bytes),
                                       .lowest_blocks = (uint64_t)spool_number(reader, record->lowest.blocks),
                                       .allocs = (uint64_t)spool_number(reader, record->allocs),
                                       .frees = (uint64_t)spool_number(reader, record->frees),
                                       .stack = stack,
                                       .number = record->number,
                                   });
    struct stack_record *latest = vec_last(&device->records);
    latest->fell_ns = spool_number(reader, climb->fell_ns);
    latest->lowest_bytes = (uint64_t)spool_number(reader, climb->lowest.bytes);
    latest->lowest_blocks = (uint64_t)spool_number(reader, climb->lowest.blocks);
}

static void read_account(struct spool_reader *reader, struct map *holders, struct spool_account *account) {
    const struct spool_account_state *state = &account->state;
    struct device *device = spool_device(reader, account->device);
    const struct spool_device *recorded = spool_nth(reader, SPOOL_DEVICES, account->device);
    if (!device || !recorded)
        return;
    struct spool_holding at_peak = state->generation == recorded->peak.generation ? state->at_peak : state->live;
    if (!state->allocs && !state->driver_calls && !state->live.blocks && !at_peak.blocks && !account->refills.count)
        return;
    stack_id stack = spool_block_stack(reader, account->stack);
    if (spool_dropped(reader, SPOOL_ENTRIES))
        read_records(reader, device, &account->climb, stack);

    size_t index = holder_for(holders, device, account->device, stack);
    struct holder *holder = &device->holders.items[index];
    spool_add_habits(reader, &account->habits, holder);
    holder->peak_bytes += at_peak.bytes;
    holder->peak_blocks += at_peak.blocks;
    holder->live_bytes += state->live.bytes;
    holder->live_blocks += state->live.blocks;
    holder->allocs += state->allocs;
    holder->allocated_bytes += state->allocated_bytes;
    holder->driver_calls += state->driver_calls;
    holder->driver_ns += state->driver_ns;
    holder->refills += account->refills.count;
    holder->released_bytes += account->refills.released_bytes;
    add_largest(reader, holder, &account->largest);
}

/* `device_number` is a slot plus one, or 0. */
static void raise_range(struct spool_reader *reader, struct range_totals *totals, uint64_t bytes,
                        uint32_t device_number) {
    if (bytes <= totals->peak_bytes)
        return;
    const struct device *device = device_number ? spool_device(reader, device_number - 1) : NULL;
    totals->peak_bytes = bytes;
    totals->has_peak_device = device != NULL;
    if (device) {
        totals->peak_device_kind = device->kind;
        totals->peak_device_index = device->index;
    }
}

static void read_ranges(struct spool_reader *reader) {
    struct profile *profile = reader->profile;
    spool_each (spool_range_totals, totals, reader, SPOOL_RANGE_TOTALS) {
        struct range_totals range = {
            .name = spool_text(reader, totals->name), .count = totals->count, .total_ns = totals->total_ns};
        raise_range(reader, &range, totals->peak_bytes, totals->peak_device);
        vec_push(&profile->ranges, range);
    }
    const struct spool_open_range *highest = NULL;
    /* An open range's peak is the highest level of itself and of those opened after it. */
    for (size_t i = reader->header->open_range_count; i > 0; i--) {
        const struct spool_open_range *open = &reader->header->open_ranges[i - 1];
        if (!highest || open->high_bytes >= highest->high_bytes)
            highest = open;
        if (open->totals < profile->ranges.count) {
            struct range_totals *totals = &profile->ranges.items[open->totals];
            totals->count++;
            totals->total_ns += reader->end_ns - open->start_ns;
            raise_range(reader, totals, highest->high_bytes, highest->high_device);
        }
    }
}

struct block spool_block(struct spool_reader *reader, const struct spool_entry *entry) {
    struct block block = {.address = entry->address,
                          .size_bytes = (uint64_t)spool_number(reader, entry->size_bytes),
                          .born_ns = spool_number(reader, entry->born_ns),
                          .stack = spool_block_stack(reader, entry->born_stack),
                          .flags = entry->flags};
    spool_add_tensor_facts(reader, &block);
    if (!entry->has_asked_size) {
        block.stream = entry->stream;
        block.pool = spool_text(reader, entry->pool);
        return block;
    }
    const struct spool_source *source = spool_heap_bytes(reader, entry->source, sizeof *source);
    if (source) {
        block.asked_bytes = LESSER(entry->asked_bytes, block.size_bytes);
        block.stream = source->stream;
        block.pool = spool_text(reader, source->pool);
    }
    return block;
}

struct segment spool_segment(struct spool_reader *reader, const struct spool_entry *entry) {
    return (struct segment){.address = entry->address,
                            .size_bytes = (uint64_t)spool_number(reader, entry->size_bytes),
                            .stream = entry->stream,
                            .stack = spool_stack(reader, entry->born_stack),
                            .pool = spool_text(reader, entry->pool),
                            .flags = entry->flags};
}

static void read_failure_state(struct spool_reader *reader, const struct spool_failure *recorded, struct device *device,
                               struct failure *failure) {
    failure->has_state = true;
    failure->first_block = (uint32_t)device->failure_blocks.count;
    failure->first_segment = (uint32_t)device->failure_segments.count;
    spool_each (spool_entry, entry, reader, SPOOL_LIVE) {
        if (entry->device != recorded->device || !spool_was_live_at(entry, recorded->time_ns))
            continue;
        if (entry->kind == EVENT_ALLOC || entry->kind == EVENT_FREE)
            vec_push(&device->failure_blocks, spool_block(reader, entry));
        else
            vec_push(&device->failure_segments, spool_segment(reader, entry));
    }
    failure->block_count = (uint32_t)device->failure_blocks.count - failure->first_block;
    failure->segment_count = (uint32_t)device->failure_segments.count - failure->first_segment;
}

static void read_failure(struct spool_reader *reader, const struct spool_failure *recorded) {
    struct device *device = spool_device(reader, recorded->device);
    if (!device)
        return;
    struct failure failure = {
        .time_ns = spool_number(reader, recorded->time_ns),
        .size_bytes = recorded->size_bytes,
        .stream = recorded->stream,
        .live_bytes = recorded->live_bytes,
        .reserved_bytes = recorded->reserved_bytes,
        .free_bytes = recorded->free_bytes,
        .has_free_bytes = recorded->total_bytes != 0,
        .total_bytes = recorded->total_bytes ? recorded->total_bytes : device->total_bytes,
        .stack = spool_stack(reader, recorded->stack),
        .detail = spool_text(reader, recorded->detail),
        .limit_bytes = recorded->limit_bytes,
        .pool = spool_text(reader, recorded->pool),
        .phase = recorded->tensor.phase,
    };
    if (recorded->tensor.use != USE_NOT_RECORDED)
        failure.tensor = spool_tensor_facts(reader, &recorded->tensor);
    const struct spool_header *header = reader->header;
    if (recorded->time_ns == header->first_failure.time_ns || recorded->time_ns == header->latest_failure.time_ns)
        read_failure_state(reader, recorded, device, &failure);
    vec_push(&device->failures, failure);
}

/* The first failure is kept in the header, since the ring may have dropped it. */
static void read_failures(struct spool_reader *reader) {
    const struct spool_failure *first = &reader->header->first_failure;
    if (first->time_ns)
        read_failure(reader, first);
    spool_each (spool_failure, failure, reader, SPOOL_FAILURES)
        if (failure->time_ns != first->time_ns)
            read_failure(reader, failure);
}

static void read_peak_blocks(struct spool_reader *reader) {
    spool_each (spool_entry, entry, reader, SPOOL_LIVE) {
        if (entry->kind != EVENT_ALLOC && entry->kind != EVENT_FREE)
            continue;
        struct device *device = spool_device(reader, entry->device);
        if (device && spool_was_live_at(entry, (uint64_t)device->figures.peak_ns))
            vec_push(&device->peak_blocks, spool_block(reader, entry));
    }
}

/* A spool has no checksum, but the shares of its stacks must add up to the device's own figures. */
static void check_shares(struct spool_reader *reader, const struct device *device) {
    uint64_t peak_bytes = 0, live_bytes = 0;
    vec_each (holder, &device->holders) {
        peak_bytes += (uint64_t)spool_number(reader, holder->peak_bytes);
        live_bytes += (uint64_t)spool_number(reader, holder->live_bytes);
    }
    if (peak_bytes != device->figures.peak_bytes || live_bytes != device->figures.live_bytes)
        reader->damaged = true;
}

void spool_read_figures(struct spool_reader *reader) {
    spool_each (spool_device, recorded, reader, SPOOL_DEVICES)
        read_device(reader, recorded);
    struct map holders = {0};
    spool_each (spool_account, account, reader, SPOOL_ACCOUNTS)
        read_account(reader, &holders, account);
    map_free(&holders);
    read_ranges(reader);
    read_failures(reader);
    if (reader->tensors.count)
        read_peak_blocks(reader);
    vec_each (device, &reader->profile->devices)
        check_shares(reader, device);
}
