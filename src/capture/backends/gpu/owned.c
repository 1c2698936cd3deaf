#include "capture/backends/gpu/owned.h"

#include <stdlib.h>

#include "base/map.h"
#include "capture/backends/gpu/devices.h"
#include "capture/backends/gpu/lock.h"
#include "capture/backends/gpu/ordered.h"

union owner {
    uint64_t bits;
    struct {
        uint32_t context;
        uint8_t kind, index, role, is_set;
    };
};

static struct map owners;

void gpu_owned_restore(uint64_t address, uint64_t owner) {
    pthread_mutex_lock(&gpu_lock);
    map_try_put(&owners, address, owner);
    pthread_mutex_unlock(&gpu_lock);
}

bool gpu_owned_has(uint64_t address) {
    pthread_mutex_lock(&gpu_lock);
    bool is_known = map_get(&owners, address) != 0;
    pthread_mutex_unlock(&gpu_lock);
    return is_known;
}

void gpu_owned_alloc(const struct allocation *allocation, uint64_t context) {
    union owner owner = {.context = (uint32_t)context,
                         .kind = (uint8_t)allocation->device.kind,
                         .index = (uint8_t)allocation->device.index,
                         .role = (uint8_t)allocation->role,
                         .is_set = true};
    gpu_owned_restore(allocation->address, owner.bits);
    recorder_alloc(allocation);
}

void gpu_owned_alloc_ordered(const struct gpu_vendor *vendor, const struct gpu_request *request, uint64_t address) {
    struct allocation block = {.device = gpu_device_key(vendor, request->device),
                               .role = ROLE_BLOCK,
                               .address = address,
                               .size_bytes = request->size_bytes,
                               .stream = vendor->stream_id(request->stream, request->per_thread_stream)};
    struct gpu_pool_name name = gpu_ordered_add_block(vendor, request, address);
    block.pool = name.text;
    gpu_owned_alloc(&block, 0);
}

uint64_t gpu_owned_free(uint64_t address, struct free_receipt *receipt) {
    pthread_mutex_lock(&gpu_lock);
    union owner owner = {.bits = map_take(&owners, address)};
    pthread_mutex_unlock(&gpu_lock);
    if (!owner.bits)
        return 0;
    if (owner.role == ROLE_BLOCK)
        gpu_ordered_freed(address);
    recorder_free(&(struct allocation){.device = {owner.kind, owner.index}, .role = owner.role, .address = address},
                  receipt);
    return owner.bits;
}

void gpu_context_destroyed(const struct gpu_vendor *vendor, uint64_t context) {
    pthread_mutex_lock(&gpu_lock);
    uint64_t *addresses = context ? calloc(owners.count + 1, sizeof *addresses) : NULL;
    size_t count = 0;
    for (size_t i = 0; addresses && i < owners.capacity; i++) {
        union owner owner = {.bits = owners.slots[i].value};
        /* Pinned memory dies with a CUDA context, and outlives the reset of a HIP device. */
        if (owner.bits && owner.context == (uint32_t)context &&
            (owner.kind == vendor->kind || (owner.kind == DEVICE_PINNED && vendor->kind == DEVICE_CUDA)))
            addresses[count++] = owners.slots[i].key;
    }
    pthread_mutex_unlock(&gpu_lock);
    for (size_t i = 0; i < count; i++)
        gpu_owned_free(addresses[i], NULL);
    free(addresses);
}

void gpu_owned_forget(void) {
    map_free(&owners);
}

void gpu_owned_forked(void) {
    owners = (struct map){0};
}
