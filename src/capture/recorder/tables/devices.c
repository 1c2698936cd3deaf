/* The devices that the process has touched. */
#include "capture/recorder/state.h"

/* The first buckets last about 16 microseconds. */
enum { OUTLINE_FIRST_SHIFT = 14 };

struct tracked_device *devices_find(struct device_key key) {
    for (struct tracked_device *device = recorder.devices; device < recorder.devices + recorder.device_count; device++)
        if (device->key.kind == key.kind && device->key.index == key.index)
            return device;
    return NULL;
}

struct tracked_device *devices_get(struct device_key key) {
    struct tracked_device *device = devices_find(key);
    if (device)
        return device;
    if (recorder.device_count < SPOOL_MAX_DEVICES) {
        device = &recorder.devices[recorder.device_count];
        *device = (struct tracked_device){.key = key, .slot = (uint8_t)recorder.device_count};
        device->record = store_append(&recorder.store, SPOOL_DEVICES);
    }
    if (device && device->record && !ledger_open_account(device, 0, &device->unknown_account)) {
        recorder.store.header->tables[SPOOL_DEVICES].state.count--;
        device = NULL;
    }
    if (!device || !device->record) {
        recorder_lose(LOST_EVENTS, 1);
        return NULL;
    }
    device->record->facts = (struct spool_device_facts){.kind = key.kind, .index = key.index};
    device->record->outline.clock.shift = OUTLINE_FIRST_SHIFT;
    recorder.device_count++;
    notes_add(settings.standing_note);
    return device;
}

void devices_begin_region(void) {
    for (struct tracked_device *device = recorder.devices; device < recorder.devices + recorder.device_count;
         device++) {
        const struct spool_device_state *state = &device->record->state;
        device->region = (struct region_usage){.start_bytes = state->live.bytes,
                                               .live_bytes = state->live.bytes,
                                               .peak_bytes = state->live.bytes,
                                               .peak_reserved_bytes = state->reserved.bytes};
    }
}

void recorder_describe_device(struct device_key key, const struct device_description *description) {
    struct visit visit;
    if (!recorder_enter(&visit, VISIT_OPENS | (description->creates_context ? VISIT_STACK : 0)))
        return;
    struct store *store = &recorder.store;
    struct tracked_device *device = devices_get(key);
    if (device) {
        struct spool_device_facts *facts = store_edit(store, &device->record->facts);
        facts->name = description->name ? store_text(store, description->name) : facts->name;
        facts->uuid = description->uuid ? store_text(store, description->uuid) : facts->uuid;
        facts->total_bytes = description->total_bytes ? description->total_bytes : facts->total_bytes;
        facts->unknown |= description->unknown;
        facts->context_stack = facts->context_stack ? facts->context_stack : stacks_intern(&visit);
    }
    recorder_leave(&visit);
}

void recorder_describe_pool(struct device_key key, const char *pool, enum pool_owner owner, unsigned unknown) {
    struct visit visit;
    if (!recorder_enter(&visit, VISIT_OPENS))
        return;
    const struct tracked_device *device = devices_get(key);
    spool_ref name = store_text(&recorder.store, pool);
    struct spool_pool *record = device ? store_append(&recorder.store, SPOOL_POOLS) : NULL;
    if (record)
        *record = (struct spool_pool){.name = name, .device = device->slot, .owner = owner, .unknown = unknown};
    recorder_leave(&visit);
}

void recorder_sample_device(struct device_key key, uint64_t used_bytes) {
    struct visit visit;
    if (!recorder_enter(&visit, 0))
        return;
    struct tracked_device *device = devices_find(key);
    if (device) {
        struct spool_sample sample = {visit.time_ns, used_bytes, device->record->state.reserved.bytes, device->slot};
        struct spool_sample *record = recorder.logs ? store_push(&recorder.store, SPOOL_SAMPLES) : NULL;
        if (record)
            *record = sample;
        if (used_bytes > device->record->fullest_sample.used_bytes)
            *store_edit(&recorder.store, &device->record->fullest_sample) = sample;
    }
    recorder_leave(&visit);
}
