#include "capture/recorder/tables/pools.h"

#include "base/ordered.h"

struct address_space {
    struct ordered sizes;  /* a segment's address -> its size */
    struct map owners;     /* a segment's address -> union owner */
    struct ordered blocks; /* a block's address -> 1 */
};

union owner {
    uint64_t bits;
    struct {
        spool_ref pool;
        uint32_t device_slot_plus_one;
    };
};

/* Each custom device has an address space of its own. The drivers' devices share one. */
static struct {
    struct address_space of_drivers, of_custom[SPOOL_MAX_DEVICES];
    bool is_used;
} pools;

static struct address_space *space_of(const struct tracked_device *device) {
    return device->key.kind == DEVICE_CUSTOM ? &pools.of_custom[device->slot] : &pools.of_drivers;
}

static NOT_INLINED struct pool_segment segment_at(const struct address_space *space, uint64_t address) {
    struct ordered_item below = ordered_at_or_below(&space->sizes, address);
    if (address - below.key >= below.value)
        return (struct pool_segment){0};
    union owner owner = {.bits = map_get(&space->owners, below.key)};
    return (struct pool_segment){.address = below.key,
                                 .size_bytes = below.value,
                                 .device = devices_at(owner.device_slot_plus_one - 1),
                                 .pool = owner.pool};
}

void pools_declare(struct store *store, const struct pool_segment *segment) {
    if (!segment->size_bytes)
        return;
    struct address_space *space = space_of(segment->device);
    union owner owner = {.pool = segment->pool, .device_slot_plus_one = segment->device->slot + 1U};
    pools.is_used = true;
    if (!map_try_put(&space->owners, segment->address, owner.bits) ||
        !ordered_try_put(&space->sizes, segment->address, segment->size_bytes))
        store_lose(store, LOST_EVENTS, 1);
}

void pools_remove(const struct pool_segment *segment) {
    struct address_space *space = space_of(segment->device);
    ordered_take(&space->sizes, segment->address);
    map_take(&space->owners, segment->address);
}

struct pool_segment pools_segment_holding(const struct allocation *block) {
    struct pool_segment segment = {0};
    if (!pools.is_used)
        return segment;
    const struct tracked_device *custom = devices_find(block->device);
    if (custom)
        segment = segment_at(space_of(custom), block->address);
    return segment.device ? segment : segment_at(&pools.of_drivers, block->address);
}

struct pool_segment pools_segment_starting_at(struct tracked_device *device, uint64_t address) {
    struct pool_segment segment = segment_at(space_of(device), address);
    return segment.address == address ? segment : (struct pool_segment){0};
}

bool pools_came_from_driver(uint64_t address) {
    return segment_at(&pools.of_drivers, address).device != NULL;
}

NOT_INLINED void pools_add_block(struct store *store, const struct pool_segment *segment, uint64_t address) {
    if (!ordered_try_put(&space_of(segment->device)->blocks, address, 1))
        store_lose(store, LOST_EVENTS, 1);
}

NOT_INLINED void pools_remove_block(const struct pool_segment *segment, uint64_t address) {
    ordered_take(&space_of(segment->device)->blocks, address);
}

bool pools_take_block(const struct pool_segment *segment, uint64_t *address) {
    struct ordered_item first = ordered_at_or_above(&space_of(segment->device)->blocks, segment->address);
    if (!first.value || first.key - segment->address >= segment->size_bytes)
        return false;
    pools_remove_block(segment, first.key);
    *address = first.key;
    return true;
}

void pools_reset(void) {
    memset(&pools, 0, sizeof pools);
}
