/* Both of a device's indexes map the start of a range of addresses to its size. */
#include "capture/recorder/tables/reported.h"

#include "capture/recorder/tables/blocks.h"
#include "capture/recorder/tables/twins.h"

/* Where one of an index's ranges meets another range. */
struct overlap {
    struct ordered_item whole;
    uint64_t start, end;
};

/* The lowest one between `start` and `end`. False if there is none. */
static bool find_overlap(const struct ordered *index, uint64_t start, uint64_t end, struct overlap *overlap) {
    struct ordered_item item = ordered_at_or_below(index, start);
    if (!item.value || item.key + item.value <= start)
        item = ordered_at_or_above(index, start);
    *overlap =
        (struct overlap){.whole = item, .start = GREATER(start, item.key), .end = LESSER(end, item.key + item.value)};
    return item.value && overlap->start < overlap->end;
}

/* As find_overlap, and takes it out of the index. What lies on either side of it stays. */
static bool take_overlap(struct ordered *index, const struct allocation *range, struct overlap *overlap) {
    if (!find_overlap(index, range->address, range->address + range->size_bytes, overlap))
        return false;
    uint64_t whole_start = overlap->whole.key;
    uint64_t whole_end = whole_start + overlap->whole.value;
    ordered_take(index, whole_start);
    if (whole_start < overlap->start)
        ordered_try_put(index, whole_start, overlap->start - whole_start);
    if (overlap->end < whole_end)
        ordered_try_put(index, overlap->end, whole_end - overlap->end);
    return true;
}

static void set_in_record(struct store *store, struct spool_device *device, uint64_t bytes) {
    struct spool_unmapped *unmapped = store_edit(store, &device->unmapped);
    if (unmapped->generation != device->peak.generation) {
        unmapped->generation = device->peak.generation;
        unmapped->at_peak_bytes = unmapped->bytes;
    }
    unmapped->bytes = bytes;
    unmapped->most_bytes = GREATER(unmapped->most_bytes, bytes);
}

static void set_unmapped_bytes(struct store *store, const struct tracked_device *device, uint64_t bytes) {
    set_in_record(store, device->record, bytes);
    if (twins_start_ns(store))
        set_in_record(store, twin_device(store, device->slot), bytes);
}

bool reported_remap(struct store *store, struct tracked_device *device, const struct allocation *range) {
    uint64_t bytes = 0;
    struct overlap overlap;
    while (take_overlap(&device->unmapped, range, &overlap))
        bytes += overlap.end - overlap.start;
    if (bytes)
        set_unmapped_bytes(store, device, device->record->unmapped.bytes - bytes);
    return bytes != 0;
}

void reported_unmap(struct store *store, struct tracked_device *device, const struct allocation *range) {
    /* So that no byte can count twice. */
    reported_remap(store, device, range);
    uint64_t bytes = 0;
    struct overlap overlap = {.end = range->address};
    while (find_overlap(&device->reported, overlap.end, range->address + range->size_bytes, &overlap))
        if (ordered_try_put(&device->unmapped, overlap.start, overlap.end - overlap.start))
            bytes += overlap.end - overlap.start;
    if (bytes)
        set_unmapped_bytes(store, device, device->record->unmapped.bytes + bytes);
}

void reported_add(struct transaction *transaction, struct tracked_device *device, const struct allocation *segment) {
    if (ordered_try_put(&device->reported, segment->address, segment->size_bytes))
        blocks_add(transaction, device, segment, store_text(transaction->store, segment->pool));
    else
        store_lose(transaction->store, LOST_EVENTS, 1);
}

void reported_remove(struct transaction *transaction, struct tracked_device *device, const struct allocation *range,
                     struct free_receipt *receipt) {
    reported_remap(transaction->store, device, range);
    struct overlap overlap;
    while (take_overlap(&device->reported, range, &overlap)) {
        uint64_t size_bytes = overlap.end - overlap.start;
        if (size_bytes == overlap.whole.value)
            blocks_remove_segment(transaction, device, overlap.start, receipt);
        else
            blocks_cut_segment(transaction, device, overlap.whole.key, overlap.start, size_bytes);
        transaction_next(transaction);
    }
}
