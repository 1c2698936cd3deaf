/* The slots of the live table.
 *
 * Copying the table at each failure or peak would be quadratic. Instead, memory that is freed leaves its entry behind,
 * with the time of the free, and the slot is not used again while it was live at one of four moments: its device's
 * peak, that of a region that stands alone, the first failure and the latest failure. A reader finds the state at those
 * from the times. */
#pragma once

#include "capture/recorder/tables/device.h"
#include "capture/recorder/tables/twins.h"

/* A slot's index, plus one. */
typedef uint32_t live_place;

static inline struct spool_entry *live_at(const struct store *store, live_place place) {
    return store_record(store, SPOOL_LIVE, place - 1);
}

/* For an entry whose members have just been written. A plain copy reads several of them at once, and the processor then
 * waits until all earlier writes have reached its cache. */
static inline void entry_copy_by_members(struct spool_entry *to, const volatile struct spool_entry *from) {
    to->time_ns = from->time_ns;
    to->born_ns = from->born_ns;
    to->address = from->address;
    to->size_bytes = from->size_bytes;
    to->stream = from->stream;
    to->stack = from->stack;
    to->born_stack = from->born_stack;
    to->pool = from->pool;
    to->account = from->account;
    to->thread = from->thread;
    /* The rest are single bytes, and bit fields. */
#pragma GCC unroll 4
    for (size_t at = offsetof(struct spool_entry, kind); at < sizeof *to; at++)
        ((uint8_t *)to)[at] = ((const volatile uint8_t *)from)[at];
}

/* 0 if there is no room. */
static inline live_place live_add(struct store *store, const struct spool_entry *memory) {
    live_place place = store->first_vacant;
    struct spool_entry *slot;
    if (place) {
        slot = live_at(store, place);
        store_save(store, slot, sizeof *slot);
        store->first_vacant = slot->account;
    } else {
        slot = store_append(store, SPOOL_LIVE);
        if (!slot)
            return 0;
        place = (live_place)store_count(store, SPOOL_LIVE);
    }
    entry_copy_by_members(slot, memory);
    return place;
}

/* 0 unless a region that stands alone is under way. */
static inline uint64_t live_region_peak_ns(const struct store *store, const struct tracked_device *device) {
    return twins_start_ns(store) ? twin_device(store, device->slot)->peak.time_ns : 0;
}

/* For live_end. */
void live_keep_if_needed(struct store *store, struct tracked_device *device, live_place place);

/* Marks the memory as freed, and gives its entry as it was. */
static inline void live_end(const struct transaction *transaction, struct tracked_device *device, live_place place,
                            struct spool_entry *memory) {
    struct store *store = transaction->store;
    struct spool_entry *slot = live_at(store, place);
    store_save(store, slot, sizeof *slot);
    *memory = *slot;
    slot->kind = memory->kind == EVENT_ALLOC ? EVENT_FREE : EVENT_SEGMENT_FREE;
    slot->time_ns = transaction->time_ns;
    uint64_t peak_ns = GREATER(device->record->peak.time_ns, live_region_peak_ns(store, device));
    if (memory->born_ns <= GREATER(peak_ns, store->header->latest_failure.time_ns)) {
        live_keep_if_needed(store, device, place);
    } else {
        slot->account = store->first_vacant;
        store->first_vacant = place;
    }
}

/* For a free that has failed: wipes the entry that it left behind, since the memory gets a new one. */
void live_forget_end(struct store *store, live_place place, const struct spool_entry *memory);
