#include "capture/recorder/tables/ranges.h"

#include "capture/recorder/tables/devices.h"
#include "capture/recorder/tables/metadata.h"
#include "capture/recorder/tables/spans.h"
#include "capture/recorder/tables/twins.h"
#include "capture/recorder/thread.h"

/* A range's name -> the index of its totals, plus one. */
static struct map totals_by_name;

static void start_at_fullest_device(struct spool_open_range *range) {
    for (uint32_t i = 0; i < devices_count(); i++) {
        const struct tracked_device *device = devices_at(i);
        if (device->record->state.live.bytes > range->high_bytes) {
            range->high_bytes = device->record->state.live.bytes;
            range->high_device = (uint16_t)(device->slot + 1);
        }
    }
}

/* Its index plus one, or 0 if there is no room. */
static uint64_t totals_for(struct store *store, const char *name) {
    spool_ref text = store_text(store, name ? name : "");
    if (!text)
        return 0;
    uint64_t place = map_get(&totals_by_name, text);
    if (place)
        return place;
    struct spool_range_totals *totals = store_append(store, SPOOL_RANGE_TOTALS);
    if (!totals)
        return 0;
    *totals = (struct spool_range_totals){.name = text};
    twins_follow(store, SPOOL_RANGE_TOTALS);
    place = store_count(store, SPOOL_RANGE_TOTALS);
    map_try_put(&totals_by_name, text, place);
    return place;
}

void ranges_open(const struct transaction *transaction, uint64_t key, bool any_thread, const char *name) {
    struct store *store = transaction->store;
    struct spool_header *header = store->header;
    uint64_t place = header->open_range_count < SPOOL_MAX_OPEN_RANGES ? totals_for(store, name) : 0;
    if (!place) {
        store_lose(store, LOST_RANGES, 1);
        return;
    }
    struct spool_open_range *range = &header->open_ranges[header->open_range_count];
    store_touch(store, range, sizeof *range);
    *range = (struct spool_open_range){.key = key,
                                       .start_ns = transaction->time_ns,
                                       .totals = (uint32_t)(place - 1),
                                       .thread = this_thread.id,
                                       .any_thread = any_thread};
    start_at_fullest_device(range);
    (*store_edit(store, &header->open_range_count))++;
    if (!any_thread)
        this_thread.open_ranges++;
}

/* Peaks come far more often than ranges close, so a range checks for them only as it closes. */
static void note_peak_inside(struct store *store, struct spool_device *device, const struct spool_open_range *range,
                             spool_ref name) {
    if (device->peak.time_ns < range->start_ns)
        return;
    struct spool_peak_ranges *ranges = store_edit(store, &device->peak_ranges);
    if (ranges->generation != device->peak.generation)
        *ranges = (struct spool_peak_ranges){.generation = device->peak.generation};
    if (ranges->count < SPOOL_PEAK_RANGES)
        ranges->names[ranges->count++] = name;
}

static void add_run(const struct transaction *transaction, struct spool_range_totals *totals,
                    const struct spool_open_range *range) {
    const struct spool_header *header = transaction->store->header;
    store_edit(transaction->store, totals)->count++;
    totals->total_ns += transaction->time_ns - range->start_ns;
    /* The ledger raises only the newest open range, so the ranges opened after this one hold a part of its peak. */
    for (const struct spool_open_range *later = range; later < &header->open_ranges[header->open_range_count];
         later++) {
        if (later->high_bytes > totals->peak_bytes) {
            totals->peak_bytes = later->high_bytes;
            totals->peak_device = later->high_device;
        }
    }
}

static void close_range(const struct transaction *transaction, size_t index) {
    struct store *store = transaction->store;
    struct spool_header *header = store->header;
    struct spool_open_range *range = &header->open_ranges[index];
    struct spool_open_range *end = &header->open_ranges[header->open_range_count];
    struct spool_range_totals *totals = store_record(store, SPOOL_RANGE_TOTALS, range->totals);
    add_run(transaction, totals, range);
    for (uint32_t i = 0; i < devices_count(); i++)
        note_peak_inside(store, devices_at(i)->record, range, totals->name);
    if (twins_start_ns(store) && range->start_ns >= twins_start_ns(store)) {
        add_run(transaction, twin_range(store, range->totals), range);
        for (uint32_t i = 0; i < devices_count(); i++)
            note_peak_inside(store, twin_device(store, i), range, totals->name);
    }
    spans_push(store, &(struct spool_span){.kind = SPAN_RANGE,
                                           .start_ns = range->start_ns,
                                           .end_ns = transaction->time_ns,
                                           .lane = range->thread,
                                           .name = totals->name,
                                           .metadata = range->metadata});

    if (index && range->high_bytes > range[-1].high_bytes) {
        struct spool_open_range *outer = store_edit(store, &range[-1]);
        outer->high_bytes = range->high_bytes;
        outer->high_device = range->high_device;
    }
    if (!range->any_thread)
        this_thread.open_ranges--;
    store_save(store, range, (size_t)(end - range) * sizeof *range);
    memmove(range, range + 1, (size_t)(end - range - 1) * sizeof *range);
    (*store_edit(store, &header->open_range_count))--;
}

static bool is_mine(const struct spool_open_range *range) {
    return !range->any_thread && range->thread == this_thread.id;
}

void ranges_close(const struct transaction *transaction, uint64_t key, bool any_thread) {
    const struct spool_header *header = transaction->store->header;
    for (size_t i = header->open_range_count; i--;) {
        const struct spool_open_range *range = &header->open_ranges[i];
        if (range->key == key && (any_thread ? range->any_thread : is_mine(range))) {
            close_range(transaction, i);
            return;
        }
    }
}

void ranges_close_all_of_thread(struct transaction *transaction) {
    const struct spool_header *header = transaction->store->header;
    for (size_t i = header->open_range_count; i--;) {
        if (is_mine(&header->open_ranges[i])) {
            close_range(transaction, i);
            transaction_next(transaction);
        }
    }
}

void ranges_set(struct store *store, const char *key, const char *value) {
    for (size_t i = store->header->open_range_count; i--;) {
        struct spool_open_range *range = &store->header->open_ranges[i];
        if (is_mine(range)) {
            spool_ref chain = metadata_add(store, range->metadata, key, value);
            store_edit(store, range)->metadata = chain;
            return;
        }
    }
}

void ranges_reset(void) {
    totals_by_name = (struct map){0};
}
