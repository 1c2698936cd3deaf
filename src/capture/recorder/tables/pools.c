#include "capture/recorder/tables/pools.h"

#include <sys/mman.h>

/* Custom devices each have an address space of their own, numbered by their slots; the drivers' devices share one. */
enum { DRIVERS_SPACE = -1 };
enum { MAX_SEGMENTS = 1 << 20 };

static struct {
    struct pool_segment *segments; /* by space, then by address */
    size_t count;
} pools;

static int32_t space_of(const struct tracked_device *device) {
    return device->key.kind == DEVICE_CUSTOM ? device->slot : DRIVERS_SPACE;
}

/* How many segments sort at or before this address. */
static size_t count_up_to(int32_t space, uint64_t address) {
    size_t low = 0, high = pools.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        const struct pool_segment *segment = &pools.segments[middle];
        if (segment->space < space || (segment->space == space && segment->address <= address))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct pool_segment *segment_at(int32_t space, uint64_t address) {
    size_t count = count_up_to(space, address);
    if (!count)
        return NULL;
    struct pool_segment *segment = &pools.segments[count - 1];
    return segment->space == space && address - segment->address < segment->size_bytes ? segment : NULL;
}

void pools_declare(struct store *store, struct tracked_device *device, const struct allocation *segment,
                   spool_ref pool) {
    if (!pools.segments) {
        void *room = mmap(NULL, MAX_SEGMENTS * sizeof(struct pool_segment), PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (room != MAP_FAILED)
            pools.segments = room;
    }
    if (!pools.segments || pools.count == MAX_SEGMENTS) {
        store_lose(store, LOST_EVENTS, 1);
        return;
    }
    size_t at = count_up_to(space_of(device), segment->address);
    struct pool_segment *slot = &pools.segments[at];
    memmove(slot + 1, slot, (pools.count - at) * sizeof *slot);
    *slot = (struct pool_segment){.address = segment->address,
                                  .size_bytes = segment->size_bytes,
                                  .device = device,
                                  .space = space_of(device),
                                  .pool = pool};
    pools.count++;
}

void pools_remove(struct pool_segment *segment) {
    pools.count--;
    size_t after = pools.count - (size_t)(segment - pools.segments);
    memmove(segment, segment + 1, after * sizeof *segment);
}

struct pool_segment *pools_segment_holding(const struct allocation *block) {
    if (!pools.count)
        return NULL;
    const struct tracked_device *custom = devices_find(block->device);
    struct pool_segment *segment = custom ? segment_at(custom->slot, block->address) : NULL;
    return segment ? segment : segment_at(DRIVERS_SPACE, block->address);
}

struct pool_segment *pools_segment_starting_at(const struct tracked_device *device, uint64_t address) {
    struct pool_segment *segment = segment_at(space_of(device), address);
    return segment && segment->address == address ? segment : NULL;
}

bool pools_came_from_driver(uint64_t address) {
    return segment_at(DRIVERS_SPACE, address) != NULL;
}

void pools_reset(void) {
    memset(&pools, 0, sizeof pools);
}
