/* The pools that the program declares: which of their segments a tracked block lies in. */
#include <sys/mman.h>

#include "capture/recorder/state.h"

/* Custom devices each have an address space of their own; the drivers' devices share one. */
enum { POOL_FROM_DRIVER = -1, MAX_SEGMENTS = 1 << 20 };

static int32_t owner_of(const struct tracked_device *device) {
    return device->key.kind == DEVICE_CUSTOM ? device->slot : POOL_FROM_DRIVER;
}

/* How many segments sort at or before this address. */
static size_t count_up_to(int32_t owner, uint64_t address) {
    size_t low = 0, high = recorder.pool_segment_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        const struct pool_segment *segment = &recorder.pool_segments[middle];
        if (segment->owner < owner || (segment->owner == owner && segment->address <= address))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct pool_segment *segment_at(int32_t owner, uint64_t address) {
    size_t count = count_up_to(owner, address);
    struct pool_segment *segment = count ? &recorder.pool_segments[count - 1] : NULL;
    return segment && segment->owner == owner && address - segment->address < segment->size_bytes ? segment : NULL;
}

void pools_declare(const struct tracked_device *device, const struct allocation *segment, spool_ref pool) {
    if (!recorder.pool_segments) {
        void *room = mmap(NULL, MAX_SEGMENTS * sizeof(struct pool_segment), PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        recorder.pool_segments = room == MAP_FAILED ? NULL : room;
    }
    if (!recorder.pool_segments || recorder.pool_segment_count == MAX_SEGMENTS) {
        recorder_lose(LOST_EVENTS, 1);
        return;
    }
    size_t at = count_up_to(owner_of(device), segment->address);
    struct pool_segment *slot = &recorder.pool_segments[at];
    memmove(slot + 1, slot, (recorder.pool_segment_count++ - at) * sizeof *slot);
    *slot = (struct pool_segment){segment->address, segment->size_bytes, 0, owner_of(device), device->slot, pool};
}

void pools_forget(struct visit *visit, struct tracked_device *device, uint64_t address) {
    struct pool_segment *segment = segment_at(owner_of(device), address);
    if (!segment || segment->address != address)
        return;
    for (uint64_t i = 0; segment->blocks && i < store_count(&recorder.store, SPOOL_LIVE); i++) {
        const struct spool_entry *block = store_record(&recorder.store, SPOOL_LIVE, i);
        if (block->kind == EVENT_ALLOC && block->device == device->slot && block->pool == segment->pool &&
            block->address - address < segment->size_bytes) {
            blocks_remove(visit, device, false, &(struct allocation){.address = block->address}, NULL);
            recorder_next_event(visit);
            segment->blocks--;
        }
    }
    size_t after = --recorder.pool_segment_count - (size_t)(segment - recorder.pool_segments);
    memmove(segment, segment + 1, after * sizeof *segment);
}

void pools_add_segment(const struct allocation *segment) {
    struct visit visit;
    if (!recorder_enter(&visit, VISIT_STACK | VISIT_OPENS))
        return;
    /* Declaring what the driver just gave to a growing pool would count it twice. */
    struct tracked_device *device =
        segment_at(POOL_FROM_DRIVER, segment->address) ? NULL : devices_get(segment->device);
    if (device) {
        spool_ref pool = store_text(&recorder.store, segment->pool);
        blocks_add(&visit, device, segment, pool);
        pools_declare(device, segment, pool);
    }
    recorder_leave(&visit);
}

static struct pool_segment *segment_holding(const struct allocation *block) {
    if (!recorder.pool_segment_count)
        return NULL;
    const struct tracked_device *custom = devices_find(block->device);
    struct pool_segment *segment = custom ? segment_at(custom->slot, block->address) : NULL;
    return segment ? segment : segment_at(POOL_FROM_DRIVER, block->address);
}

void pools_track_alloc(struct allocation *block) {
    struct visit visit;
    if (!recorder_enter(&visit, VISIT_STACK | VISIT_OPENS))
        return;
    struct pool_segment *segment = segment_holding(block);
    struct tracked_device *device = segment ? &recorder.devices[segment->device] : devices_get(block->device);
    block->role = segment ? ROLE_BLOCK : ROLE_PLAIN;
    if (segment)
        segment->blocks++;
    if (device)
        blocks_add(&visit, device, block, segment ? segment->pool : 0);
    recorder_leave(&visit);
}

void pools_track_free(const struct allocation *block) {
    struct visit visit;
    if (!recorder_enter(&visit, VISIT_STACK))
        return;
    struct pool_segment *segment = segment_holding(block);
    if (segment && blocks_remove(&visit, &recorder.devices[segment->device], false, block, NULL)) {
        segment->blocks -= segment->blocks > 0;
    } else {
        struct tracked_device *device = devices_find(block->device);
        if (!device || !blocks_remove(&visit, device, false, block, NULL))
            recorder_lose(LOST_UNKNOWN_FREES, 1);
    }
    recorder_leave(&visit);
}
