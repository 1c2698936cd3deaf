/* What the files of this folder share. */
#pragma once

#include "base/map.h"
#include "capture/backends/gpu/gpu.h"

/* Guards the tables of this folder. Never held across a call into a runtime. */
extern pthread_mutex_t gpu_lock;

/* Handles stand in for addresses under this bit, where no pointer can equal them. */
#define GPU_HANDLE_BIT (UINT64_C(1) << 63)

/* A figure of the driver's that nothing suggests has changed is asked for at most this often. */
#define GPU_SAMPLE_EVERY_NS (50 * NS_PER_MS)

static inline uint64_t gpu_result(const struct gpu_request *request) {
    uint64_t value;
    memcpy(&value, request->out, sizeof value);
    return value;
}

struct device_key gpu_device_key(const struct gpu_vendor *vendor, int device);
/* If this thread is inside a framework's allocator, makes the allocation a segment of its pool. */
void gpu_offer_to_framework(struct allocation *allocation);

/* budget.c: queries that only refine a figure get a hundredth of the program's time, after a first allowance. One
 * usually takes microseconds, but some drivers take milliseconds. */
struct gpu_budget {
    _Atomic uint64_t spent_until_ns;
};

/* False also if the user wants no queries at all. */
bool gpu_budget_allows(const struct gpu_budget *budget, uint64_t now_ns);
/* For a query that began at `start_ns` and has just returned. */
void gpu_budget_charge(struct gpu_budget *budget, uint64_t start_ns);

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

/* ordered.c: the driver's own pools. */
void gpu_ordered_add_block(const struct gpu_vendor *vendor, const struct gpu_request *request, uint64_t address);
/* After a call that lets pools shrink. */
void gpu_ordered_settle(const struct gpu_vendor *vendor);
void gpu_ordered_pool_destroyed(const void *handle);
/* A block of one of the driver's pools is gone, by whichever call. */
void gpu_ordered_freed(uint64_t address);
void gpu_ordered_forked(void);

/* graphs.c */
void gpu_graph_instantiated(const struct gpu_vendor *vendor, const struct gpu_request *request);
void gpu_graph_launched(const struct gpu_vendor *vendor, const struct gpu_request *request);
void gpu_graph_destroyed(uint64_t executable);
void gpu_graphs_forked(void);

void gpu_flusher_forked(void);
