#include "capture/recorder/tables/devices.h"

#include "capture/recorder/tables/ledger.h"
#include "capture/recorder/tables/notes.h"
#include "capture/recorder/tables/stacks.h"
#include "capture/recorder/tables/twins.h"
#include "capture/recorder/tables/windows.h"

/* Each event writes here, so it shares no cache line with what threads read outside the lock. */
static struct {
    _Alignas(64) uint32_t count;
    struct tracked_device all[SPOOL_MAX_DEVICES];
} devices;

struct tracked_device *devices_find(struct device_key key) {
    for (struct tracked_device *device = devices.all; device < devices.all + devices.count; device++)
        if (device->key.kind == key.kind && device->key.index == key.index)
            return device;
    return NULL;
}

/* Not inlined, so that finding a device does not pay for this function's frame. */
static RARE struct tracked_device *add_device(struct store *store, struct device_key key) {
    struct spool_device *record = devices.count < SPOOL_MAX_DEVICES ? store_append(store, SPOOL_DEVICES) : NULL;
    if (!record) {
        store_lose(store, LOST_EVENTS, 1);
        return NULL;
    }
    struct tracked_device *device = &devices.all[devices.count];
    *device = (struct tracked_device){.key = key, .slot = (uint8_t)devices.count, .record = record};
    if (!ledger_open_account(store, device, 0, &device->unknown_account)) {
        store->header->tables[SPOOL_DEVICES].state.count--;
        store_lose(store, LOST_EVENTS, 1);
        return NULL;
    }
    record->facts = (struct spool_device_facts){.kind = key.kind, .index = key.index};
    record->outline.clock.shift = OUTLINE_FIRST_SHIFT;
    twins_follow(store, SPOOL_DEVICES);
    devices.count++;
    notes_add_deferred(store);
    return device;
}

struct tracked_device *devices_get(struct store *store, struct device_key key) {
    struct tracked_device *device = devices_find(key);
    return device ? device : add_device(store, key);
}

uint32_t devices_count(void) {
    return devices.count;
}

struct tracked_device *devices_at(uint32_t slot) {
    return &devices.all[slot];
}

void devices_describe(const struct transaction *transaction, struct tracked_device *device,
                      const struct device_description *description) {
    struct store *store = transaction->store;
    struct spool_device_facts *facts = store_edit(store, &device->record->facts);
    if (description->name)
        facts->name = store_text(store, description->name);
    if (description->uuid)
        facts->uuid = store_text(store, description->uuid);
    if (description->total_bytes)
        facts->total_bytes = description->total_bytes;
    facts->unknown |= description->unknown;
    if (!facts->context_stack)
        facts->context_stack = stacks_intern(transaction);
}

static void keep_if_fullest(struct store *store, struct spool_device *record, const struct spool_sample *sample) {
    if (sample->used_bytes > record->fullest_sample.used_bytes)
        *store_edit(store, &record->fullest_sample) = *sample;
}

void devices_sample(const struct transaction *transaction, struct tracked_device *device, uint64_t used_bytes) {
    struct store *store = transaction->store;
    struct spool_sample sample = {.time_ns = transaction->time_ns,
                                  .used_bytes = used_bytes,
                                  .reserved_bytes =
                                      device->record->state.reserved.bytes - device->record->unmapped.bytes,
                                  .device = device->slot};
    struct spool_sample *record = gates.logs ? store_push(store, SPOOL_SAMPLES) : NULL;
    if (record)
        *record = sample;
    keep_if_fullest(store, device->record, &sample);
    if (twins_start_ns(store))
        keep_if_fullest(store, twin_device(store, device->slot), &sample);
}

void devices_reset(void) {
    devices.count = 0;
}
