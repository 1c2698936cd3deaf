/* What the files of this folder share. */
#pragma once

#include "base/map.h"
#include "capture/backends/gpu/gpu.h"

/* Guards the tables of this folder. Never held across a call into a runtime. */
extern pthread_mutex_t gpu_lock;

/* Handles stand in for addresses under this bit, where no pointer can equal them. */
#define GPU_HANDLE_BIT (UINT64_C(1) << 63)

static inline uint64_t gpu_result(const struct gpu_request *request) {
    uint64_t value;
    memcpy(&value, request->out, sizeof value);
    return value;
}

struct device_key gpu_device_key(const struct gpu_vendor *vendor, int device);
/* If this thread is inside a framework's allocator, makes the allocation a segment of its pool. */
void gpu_offer_to_framework(struct allocation *allocation);

/* owned.c: frees name only an address, so this remembers the rest. A context of 0 never dies. */
void gpu_owned_alloc(const struct allocation *allocation, uint64_t context);
/* Gives the memory's owner, or 0 if it is not known. */
uint64_t gpu_owned_free(uint64_t address, struct free_receipt *receipt);
void gpu_owned_restore(uint64_t address, uint64_t owner);
void gpu_owned_forked(void);

/* mapped.c */
void gpu_mapped_enter(struct gpu_call *call);
void gpu_mapped_exit(const struct gpu_vendor *vendor, struct gpu_call *call, bool succeeded);
void gpu_mapped_forked(void);

/* ordered.c: stream-ordered memory and graphs. Called when the call has succeeded. */
void gpu_ordered_exit(const struct gpu_vendor *vendor, struct gpu_call *call);
void gpu_ordered_forked(void);

void gpu_flusher_forked(void);
