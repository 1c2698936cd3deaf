#include "capture/backends/gpu/ordered.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/map.h"
#include "capture/backends/gpu/budget.h"
#include "capture/backends/gpu/lock.h"

enum { SLOT_BITS = 8, MAX_POOLS = 1 << SLOT_BITS };

struct pool {
    const struct gpu_vendor *vendor; /* NULL in a free slot */
    void *handle;                    /* NULL for a device's graph memory */
    int device;
    uint64_t size_bytes, live_bytes;
    uint64_t known_to_hold_bytes; /* the most that was live when the driver gave the present size */
    uint64_t asked_ns;
    struct gpu_pool_name name;
};

static struct {
    struct pool pools[MAX_POOLS];
    atomic_size_t pool_count;
    struct map blocks; /* address -> its size, above its pool's slot */
    uint32_t pools_named;
    struct gpu_budget budget;
} ordered;

/* NULL if there is no room for another. The caller holds the lock. */
static struct pool *find_pool(const struct gpu_vendor *vendor, void *handle, int device) {
    struct pool *vacant = NULL;
    for (struct pool *pool = ordered.pools; pool < ordered.pools + ordered.pool_count; pool++) {
        if (pool->vendor == vendor && pool->handle == handle && pool->device == device)
            return pool;
        if (!pool->vendor && !pool->live_bytes)
            vacant = pool;
    }
    if (!vacant && ordered.pool_count == MAX_POOLS)
        return NULL;
    struct pool *pool = vacant ? vacant : &ordered.pools[ordered.pool_count++];
    *pool = (struct pool){.vendor = vendor, .handle = handle, .device = device, .name = {"graph memory"}};
    if (handle)
        snprintf(pool->name.text, sizeof pool->name.text, "stream-ordered pool %u", ++ordered.pools_named);
    return pool;
}

static void resize(struct pool *pool, uint64_t size_bytes) {
    struct device_key key = {pool->vendor->kind, pool->device};
    if (pool->device == GPU_HOST)
        key = (struct device_key){DEVICE_PINNED, 0};
    if (size_bytes != pool->size_bytes)
        recorder_pool_size(key, pool->name.text, size_bytes);
    pool->size_bytes = size_bytes;
}

/* The caller holds the lock, which is let go while the driver is asked. */
static void ask_size(struct pool *pool) {
    uint64_t start_ns = clock_now_ns(), size_bytes;
    if (!gpu_budget_allows(&ordered.budget, start_ns))
        return;
    pool->asked_ns = start_ns;
    struct pool before = *pool;
    pthread_mutex_unlock(&gpu_lock);
    bool is_known = before.vendor->pool_bytes(before.handle, before.device, &size_bytes);
    gpu_budget_charge(&ordered.budget, start_ns);
    pthread_mutex_lock(&gpu_lock);
    /* Meanwhile the pool may have been destroyed, or another thread may have asked later. */
    if (!is_known || !pool->vendor || pool->asked_ns != start_ns)
        return;
    if (size_bytes < pool->size_bytes || before.live_bytes > pool->known_to_hold_bytes)
        pool->known_to_hold_bytes = before.live_bytes;
    resize(pool, size_bytes);
}

static void count_block(struct pool *pool, uint64_t address, uint64_t size_bytes) {
    if (map_try_put(&ordered.blocks, address, size_bytes << SLOT_BITS | (uint64_t)(pool - ordered.pools)))
        pool->live_bytes += size_bytes;
    if (pool->live_bytes > pool->known_to_hold_bytes || clock_now_ns() - pool->asked_ns >= GPU_SAMPLE_EVERY_NS)
        ask_size(pool);
    /* With no answer from the driver, this much is certain. */
    if (pool->vendor && pool->live_bytes > pool->size_bytes)
        resize(pool, pool->live_bytes);
}

struct gpu_pool_name gpu_ordered_add_block(const struct gpu_vendor *vendor, const struct gpu_request *request,
                                           uint64_t address) {
    struct gpu_pool_name name = {"stream-ordered pools"};
    pthread_mutex_lock(&gpu_lock);
    struct pool *pool = find_pool(vendor, request->pool, request->device);
    if (pool) {
        name = pool->name;
        count_block(pool, address, request->size_bytes);
    }
    pthread_mutex_unlock(&gpu_lock);
    static atomic_bool is_noted;
    if (recorder_choices()->no_driver_queries && !atomic_exchange(&is_noted, true))
        recorder_note("With --no-driver-queries, a stream-ordered pool counts as the most that its blocks have held, "
                      "so reserved memory is an estimate.");
    return name;
}

void gpu_ordered_freed(uint64_t address) {
    pthread_mutex_lock(&gpu_lock);
    uint64_t block = map_take(&ordered.blocks, address);
    ordered.pools[block % MAX_POOLS].live_bytes -= block >> SLOT_BITS;
    pthread_mutex_unlock(&gpu_lock);
}

void gpu_ordered_settle(const struct gpu_vendor *vendor) {
    if (!ordered.pool_count)
        return;
    pthread_mutex_lock(&gpu_lock);
    for (struct pool *pool = ordered.pools; pool < ordered.pools + ordered.pool_count; pool++)
        if (pool->vendor == vendor && pool->size_bytes)
            ask_size(pool);
    pthread_mutex_unlock(&gpu_lock);
}

void gpu_ordered_pool_destroyed(const void *handle) {
    pthread_mutex_lock(&gpu_lock);
    for (struct pool *pool = ordered.pools; pool < ordered.pools + ordered.pool_count; pool++) {
        if (pool->vendor && handle && pool->handle == handle) {
            resize(pool, 0);
            pool->vendor = NULL;
        }
    }
    pthread_mutex_unlock(&gpu_lock);
}

void gpu_ordered_forget(void) {
    map_free(&ordered.blocks);
    for (struct pool *pool = ordered.pools; pool < ordered.pools + ordered.pool_count; pool++) {
        pool->size_bytes = 0;
        pool->live_bytes = 0;
        pool->known_to_hold_bytes = 0;
    }
}

void gpu_ordered_forked(void) {
    memset(&ordered, 0, sizeof ordered);
}
