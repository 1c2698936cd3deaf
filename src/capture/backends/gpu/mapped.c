#include "capture/backends/gpu/mapped.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/kept.h"
#include "base/map.h"
#include "base/ordered.h"
#include "capture/backends/gpu/devices.h"
#include "capture/backends/gpu/lock.h"

struct physical {
    struct allocation allocation;
    unsigned handles, mappings;
    bool feeds_pool;
    bool is_undecided; /* it may be meant for an unmapped part of a framework's pool, which its first mapping will show
                        */
};

struct mapping {
    struct physical *physical;
    uint64_t size_bytes;
    bool is_segment;
};

static struct map physicals;     /* handle -> physical */
static struct ordered mappings;  /* address -> mapping */
static atomic_bool has_unmapped; /* behind a framework's back, at some time */

static bool is_block(const struct physical *physical) {
    return !physical->feeds_pool && !physical->is_undecided;
}

static void *pointer_in(uint64_t value) {
    return (void *)(uintptr_t)value;
}

bool gpu_mapped_created(const struct gpu_vendor *vendor, const struct gpu_call *call) {
    static _Atomic uint64_t next_offset;
    const struct gpu_request *request = &call->request;
    struct physical *physical = kept_allocate(sizeof *physical);
    if (!physical) {
        recorder_lose(LOST_EVENTS, 1);
        return false;
    }
    /* It has no address, and its handle may be given out again while it is still mapped. */
    uint64_t address = GPU_HANDLE_BIT | GPU_HANDLE_BIT >> 1 |
                       (atomic_fetch_add(&next_offset, request->size_bytes) & (GPU_HANDLE_BIT / 8 - 1));
    struct allocation allocation = {.device = gpu_device_key(vendor, request->device),
                                    .address = address,
                                    .size_bytes = request->size_bytes,
                                    .pool = "mapped memory",
                                    .driver_ns = clock_now_ns() - call->start_ns};
    gpu_offer_to_framework(&allocation);
    *physical = (struct physical){.allocation = allocation,
                                  .handles = 1,
                                  .feeds_pool = allocation.role != ROLE_PLAIN || recorder_pool_is_growing()};
    physical->is_undecided = !physical->feeds_pool && has_unmapped && recorder_unmapped_bytes(allocation.device) > 0;
    bool is_counted = !physical->is_undecided;
    if (is_block(physical) || allocation.role == ROLE_SUPPLY)
        recorder_alloc(&allocation);
    pthread_mutex_lock(&gpu_lock);
    map_try_put(&physicals, gpu_result(request), (uintptr_t)physical);
    pthread_mutex_unlock(&gpu_lock);
    return is_counted;
}

static void forget_if_unused(struct physical *physical) {
    if (physical->handles || physical->mappings)
        return;
    if (is_block(physical))
        recorder_free(&physical->allocation, NULL);
    kept_free(physical);
}

static struct allocation segment_at(const struct physical *physical, uint64_t address, uint64_t size_bytes) {
    struct allocation segment = physical->allocation;
    segment.address = address;
    segment.size_bytes = size_bytes;
    segment.flags = MEMORY_MAPPED;
    return segment;
}

/* A mapping may give memory back to a framework's pool, as when vLLM wakes up. */
static void see_whether_remapped(struct physical *physical, const struct gpu_request *request) {
    if (!has_unmapped || (!physical->is_undecided && physical->allocation.role != ROLE_SUPPLY))
        return;
    struct allocation range = segment_at(physical, request->address, request->size_bytes);
    if (recorder_remap_behind_framework(&range)) {
        physical->allocation.role = ROLE_SUPPLY;
        physical->feeds_pool = true;
    } else if (physical->is_undecided) {
        recorder_alloc(&physical->allocation);
    }
    physical->is_undecided = false;
}

/* A handle that we do not know was imported, and is another process's memory. */
static void map(const struct gpu_request *request) {
    struct physical *physical = pointer_in(map_get(&physicals, request->handle));
    struct mapping *mapping = physical ? kept_allocate(sizeof *mapping) : NULL;
    if (!mapping)
        return;
    see_whether_remapped(physical, request);
    *mapping = (struct mapping){.physical = physical,
                                .size_bytes = request->size_bytes,
                                .is_segment = physical->feeds_pool && !physical->mappings};
    physical->mappings++;
    ordered_try_put(&mappings, request->address, (uintptr_t)mapping);
    struct allocation segment = segment_at(physical, request->address, request->size_bytes);
    if (mapping->is_segment && segment.role != ROLE_SUPPLY)
        recorder_alloc(&segment);
}

/* One call may undo several mappings that lie end to end. */
static void unmap(uint64_t address, uint64_t size_bytes, bool is_by_framework) {
    uint64_t end = address + size_bytes;
    while (address < end) {
        struct mapping *mapping = pointer_in(ordered_take(&mappings, address));
        if (!mapping)
            return;
        struct allocation segment = segment_at(mapping->physical, address, mapping->size_bytes);
        if (mapping->is_segment && segment.role == ROLE_SUPPLY && !is_by_framework) {
            has_unmapped = true;
            recorder_unmap_behind_framework(&segment);
        } else if (mapping->is_segment) {
            recorder_free(&segment, NULL);
        }
        mapping->physical->mappings--;
        forget_if_unused(mapping->physical);
        address += mapping->size_bytes;
        kept_free(mapping);
    }
}

/* NULL if nothing is mapped there. */
static struct physical *physical_at(uint64_t address) {
    struct ordered_item below = ordered_at_or_below(&mappings, address);
    const struct mapping *mapping = pointer_in(below.value);
    return mapping && address - below.key < mapping->size_bytes ? mapping->physical : NULL;
}

static void retain(const struct gpu_request *request) {
    struct physical *physical = physical_at(request->address);
    if (!physical)
        return;
    physical->handles++;
    map_try_put(&physicals, gpu_result(request), (uintptr_t)physical);
}

uint64_t gpu_mapped_block_at(uint64_t address) {
    pthread_mutex_lock(&gpu_lock);
    const struct physical *physical = physical_at(address);
    uint64_t block = physical && is_block(physical) ? physical->allocation.address : 0;
    pthread_mutex_unlock(&gpu_lock);
    return block;
}

void gpu_mapped_releasing(struct gpu_call *call) {
    pthread_mutex_lock(&gpu_lock);
    call->released = pointer_in(map_get(&physicals, call->request.address));
    pthread_mutex_unlock(&gpu_lock);
}

static void release(uint64_t handle, struct physical *physical) {
    physical->handles--;
    if (!physical->handles && pointer_in(map_get(&physicals, handle)) == physical)
        map_take(&physicals, handle);
    forget_if_unused(physical);
}

void gpu_mapped_changed(const struct gpu_call *call) {
    const struct gpu_request *request = &call->request;
    bool is_by_framework =
        request->action == GPU_UNMAP && recorder_segments_are_reported(NULL) && recorder_framework_pool();
    pthread_mutex_lock(&gpu_lock);
    if (request->action == GPU_MAP)
        map(request);
    else if (request->action == GPU_UNMAP)
        unmap(request->address, request->size_bytes, is_by_framework);
    else if (request->action == GPU_RETAIN)
        retain(request);
    else if (call->released)
        release(request->address, call->released);
    pthread_mutex_unlock(&gpu_lock);
}

/* The records themselves stay, since a call that is under way may have one. */
void gpu_mapped_forget(void) {
    map_free(&physicals);
    ordered_free(&mappings);
}

void gpu_mapped_forked(void) {
    physicals = (struct map){0};
    mappings = (struct ordered){0};
}
