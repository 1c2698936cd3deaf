/* A simulated GPU, shared by the simulated CUDA and HIP. For tests only.
 * It has two devices of 16 GiB (or $SIM_TOTAL_MIB), hands out freed addresses again at once, and runs nothing. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { SIM_DEVICES = 2, SIM_HOST = -1, SIM_OTHER_PID = 1, SIM_PITCH = 512 };
#define SIM_CONTEXT_BYTES ((uint64_t)256 << 20)
#define SIM_POOL_STEP ((uint64_t)32 << 20)

uint64_t sim_now_ns(void);
uint64_t sim_setting(const char *variable, uint64_t otherwise);
/* False with $SIM_NO_DEVICE, as on a login node that has the driver. */
bool sim_has_devices(void);
uint64_t sim_total_bytes(void);
/* Held on each device by another process: $SIM_OTHERS_MIB. */
uint64_t sim_others_bytes(void);
uint64_t sim_free_bytes(int device);

struct sim_pool {
    int device;
    uint64_t used_bytes, reserved_bytes;
    uint64_t most_used_bytes, most_reserved_bytes, kept_bytes;
};

struct sim_memory {
    uint64_t address, size_bytes;
    int device;
    const void *context; /* what it dies with, or NULL */
    struct sim_pool *pool;
    unsigned references;
    struct sim_memory *next_spare;
};

/* NULL if the device is full. Host memory is real; device memory is only addresses. */
struct sim_memory *sim_allocate(int device, uint64_t size_bytes, const void *context, struct sim_pool *pool);
struct sim_memory *sim_find(uint64_t address);
/* False for an address that is not live. */
bool sim_release(uint64_t address);
void sim_destroy_context(const void *context);
/* Device addresses lie well below where the system puts host memory. */
static inline bool sim_is_on_device(uint64_t address) {
    return address >> 44 == 1;
}

uint64_t sim_reserve_addresses(uint64_t size_bytes);
void sim_map(uint64_t address, struct sim_memory *physical);
void sim_unmap(uint64_t address, uint64_t size_bytes);

struct sim_pool *sim_default_pool(int device);
struct sim_pool *sim_graph_pool(int device);
void sim_trim(struct sim_pool *pool);

enum sim_kind { SIM_KERNEL, SIM_COPY, SIM_FILL, SIM_ALLOC, SIM_FREE };
enum sim_direction { SIM_TO_DEVICE, SIM_TO_HOST, SIM_WITHIN, SIM_PEER };

struct sim_work {
    enum sim_kind kind;
    enum sim_direction direction;
    const char *name;
    uint64_t bytes, address;
    uint32_t grid[3], block[3];
    int device;
    uint32_t stream;
    uint64_t start_ns, end_ns;
};

struct sim_graph {
    struct sim_work *nodes;
    size_t count;
    bool frees_on_launch, is_global;
};

struct sim_stream {
    uint32_t id;
    int device;
    _Atomic uint64_t busy_until_ns;
    struct sim_graph *capture;
};

struct sim_stream *sim_new_stream(int device);
/* For the handles 0, 1 and 2, the device's default stream. */
struct sim_stream *sim_stream(void *handle, int device);

/* These add a node instead, while the stream is capturing. */
void sim_submit(struct sim_stream *stream, struct sim_work work);
uint64_t sim_allocate_ordered(struct sim_stream *stream, uint64_t size_bytes, struct sim_pool *pool);
bool sim_release_ordered(struct sim_stream *stream, uint64_t address);
bool sim_launch_graph(struct sim_stream *stream, const struct sim_graph *graph);
/* Waits for the stream, or with NULL for all, and lets the default pools shrink. */
void sim_synchronize(struct sim_stream *stream);

/* Set by a simulated profiler, and called on the thread that submits. */
extern void (*sim_on_work)(const struct sim_work *work);
/* How long each piece of work takes; a test may set it. */
extern uint64_t sim_duration_ns;
/* Whether the profiler should drop this kernel's record: every $SIM_DROP_EVERY-th. */
bool sim_drops(const struct sim_work *work);

/* What a profiler has cost the program. At exit they are written to the file $SIM_COUNTS, as JSON. */
enum sim_counter {
    SIM_QUERIES_IN_CALLBACKS,
    SIM_MEMORY_QUERIES,
    SIM_CALL_RECORDS,
    SIM_WORK_RECORDS,
    SIM_KINDS_ENABLED,
    SIM_COUNTERS
};
extern _Atomic uint64_t sim_counts[SIM_COUNTERS];

void sim_on_another_thread(void *(*run)(void *), void *argument);
