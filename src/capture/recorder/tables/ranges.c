/* Named ranges: which are open, the peak that each has seen, and which were open at a device's peak. */
#include "base/numbers.h"
#include "capture/recorder/state.h"

static uint64_t fullest_device_bytes(void) {
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < recorder.device_count; i++)
        bytes = GREATER(bytes, recorder.devices[i].record->state.live.bytes);
    return bytes;
}

/* Its index plus one, or 0 if there is no room. */
static uint64_t totals_for(const char *name) {
    struct store *store = &recorder.store;
    spool_ref text = store_text(store, name ? name : "");
    uint64_t place = text ? map_get(&recorder.range_totals, text) : 0;
    struct spool_range_totals *totals = text && !place ? store_append(store, SPOOL_RANGE_TOTALS) : NULL;
    if (totals) {
        *totals = (struct spool_range_totals){.name = text};
        place = store_count(store, SPOOL_RANGE_TOTALS);
        map_try_put(&recorder.range_totals, text, place);
    }
    return place;
}

void recorder_range_open(uint64_t key, bool any_thread, const char *name) {
    struct visit visit;
    if (!recorder_is_recording() || !recorder_enter(&visit, VISIT_OPENS))
        return;
    struct store *store = &recorder.store;
    struct spool_header *header = store->header;
    bool is_step = windows_range_opens(name, visit.time_ns);
    uint64_t place = recorder.logs && header->open_range_count < SPOOL_MAX_OPEN_RANGES ? totals_for(name) : 0;
    if (place) {
        struct spool_open_range *range = &header->open_ranges[header->open_range_count];
        store_touch(store, range, sizeof *range);
        *range = (struct spool_open_range){.key = key,
                                           .start_ns = visit.time_ns,
                                           .high_bytes = fullest_device_bytes(),
                                           .totals = (uint32_t)(place - 1),
                                           .thread = this_thread.id,
                                           .any_thread = any_thread};
        (*store_edit(store, &header->open_range_count))++;
        this_thread.open_ranges += !any_thread;
    } else if (recorder.logs) {
        recorder_lose(LOST_RANGES, 1);
    }
    recorder_leave(&visit);
    if (is_step)
        windows_announce_step();
}

/* Peaks come far more often than ranges close, so a range checks for them only as it closes. */
static void note_peaks_inside(const struct spool_open_range *range, spool_ref name) {
    for (uint32_t i = 0; i < recorder.device_count; i++) {
        struct spool_device *device = recorder.devices[i].record;
        if (device->peak.time_ns < range->start_ns)
            continue;
        struct spool_peak_ranges *ranges = store_edit(&recorder.store, &device->peak_ranges);
        if (ranges->generation != device->peak.generation)
            *ranges = (struct spool_peak_ranges){.generation = device->peak.generation};
        if (ranges->count < SPOOL_PEAK_RANGES)
            ranges->names[ranges->count++] = name;
    }
}

static void close_range(const struct visit *visit, size_t index) {
    struct store *store = &recorder.store;
    struct spool_header *header = store->header;
    struct spool_open_range *range = &header->open_ranges[index], *end = &header->open_ranges[header->open_range_count];
    struct spool_range_totals *totals = store_record(store, SPOOL_RANGE_TOTALS, range->totals);
    store_edit(store, totals)->count++;
    totals->total_ns += visit->time_ns - range->start_ns;
    for (const struct spool_open_range *later = range; later < end; later++)
        totals->peak_bytes = GREATER(totals->peak_bytes, later->high_bytes);
    note_peaks_inside(range, totals->name);
    spans_push(&(struct spool_span){.kind = SPAN_RANGE,
                                    .start_ns = range->start_ns,
                                    .end_ns = visit->time_ns,
                                    .lane = range->thread,
                                    .name = totals->name,
                                    .metadata = range->metadata});

    if (index && range->high_bytes > range[-1].high_bytes)
        *store_edit(store, &range[-1].high_bytes) = range->high_bytes;
    this_thread.open_ranges -= !range->any_thread;
    store_save(store, range, (size_t)(end - range) * sizeof *range);
    memmove(range, range + 1, (size_t)(end - range - 1) * sizeof *range);
    (*store_edit(store, &header->open_range_count))--;
}

static bool is_mine(const struct spool_open_range *range) {
    return !range->any_thread && range->thread == this_thread.id;
}

void recorder_range_close(uint64_t key, bool any_thread) {
    struct visit visit;
    if ((!any_thread && !this_thread.open_ranges) || !recorder_enter(&visit, 0))
        return;
    for (size_t i = recorder.store.header->open_range_count; i--;) {
        const struct spool_open_range *range = &recorder.store.header->open_ranges[i];
        if (range->key == key && (any_thread ? range->any_thread : is_mine(range))) {
            close_range(&visit, i);
            break;
        }
    }
    recorder_leave(&visit);
}

void ranges_end_thread(void) {
    struct visit visit;
    if (!this_thread.open_ranges || !recorder_enter(&visit, 0))
        return;
    for (size_t i = recorder.store.header->open_range_count; i--;) {
        if (is_mine(&recorder.store.header->open_ranges[i])) {
            close_range(&visit, i);
            recorder_next_event(&visit);
        }
    }
    recorder_leave(&visit);
}

void recorder_range_set(const char *key, const char *value) {
    struct visit visit;
    if (!this_thread.open_ranges || !recorder_enter(&visit, 0))
        return;
    struct store *store = &recorder.store;
    for (size_t i = store->header->open_range_count; i--;) {
        struct spool_open_range *range = &store->header->open_ranges[i];
        if (is_mine(range)) {
            spool_ref chain = metadata_add(range->metadata, key, value);
            store_edit(store, range)->metadata = chain;
            break;
        }
    }
    recorder_leave(&visit);
}
