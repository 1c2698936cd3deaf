/* Slots that are vacant or kept form lists, in which each one's `account` holds the next place. Readers ignore those
 * links, so they need no undoing. */
#include "capture/recorder/tables/live.h"

static bool was_live_at_failure(const struct spool_entry *entry, const struct spool_failure *failure) {
    return entry->device == failure->device && spool_was_live_at(entry, failure->time_ns);
}

static void put_on_its_list(struct store *store, struct tracked_device *device, live_place place) {
    struct spool_entry *slot = live_at(store, place);
    /* The first failure never changes, so its slots need no list. */
    if (was_live_at_failure(slot, &store->header->first_failure))
        return;
    live_place *first = &store->first_vacant;
    if (was_live_at_failure(slot, &store->header->latest_failure))
        first = &device->kept_for_failure.first;
    else if (spool_was_live_at(slot, device->record->peak.time_ns))
        first = &device->kept_for_peak.first;
    else if (spool_was_live_at(slot, live_region_peak_ns(store, device)))
        first = &device->kept_for_region_peak.first;
    slot->account = *first;
    *first = place;
}

/* Gives the list's slots if its moment has moved, and starts it anew. */
static live_place take_if_stale(struct kept_slots *kept, uint64_t moment_ns) {
    if (kept->moment_ns == moment_ns)
        return 0;
    live_place first = kept->first;
    *kept = (struct kept_slots){.moment_ns = moment_ns};
    return first;
}

/* A moment only moves to the present, when no freed memory is live, so each slot changes lists three times at most. */
NOT_INLINED void live_keep_if_needed(struct store *store, struct tracked_device *device, live_place place) {
    const live_place stale[] = {take_if_stale(&device->kept_for_failure, store->header->latest_failure.time_ns),
                                take_if_stale(&device->kept_for_peak, device->record->peak.time_ns),
                                take_if_stale(&device->kept_for_region_peak, live_region_peak_ns(store, device))};
    for (size_t i = 0; i < COUNT_OF(stale); i++) {
        live_place next = stale[i];
        while (next) {
            live_place kept = next;
            next = live_at(store, kept)->account;
            put_on_its_list(store, device, kept);
        }
    }
    put_on_its_list(store, device, place);
}

void live_forget_end(struct store *store, live_place place, const struct spool_entry *memory) {
    struct spool_entry *slot = live_at(store, place);
    if (slot->born_ns == memory->born_ns)
        store_edit(store, slot)->kind = SPOOL_VACANT;
}
