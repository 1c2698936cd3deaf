#include "gpu.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/map.h"

void (*sim_on_work)(const struct sim_work *);
uint64_t sim_duration_ns = 20000;

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static struct map live, spares, mappings;
static uint64_t used[SIM_DEVICES], next_address = UINT64_C(1) << 44;
static struct sim_pool default_pools[SIM_DEVICES] = {{0}, {1}}, graph_pools[SIM_DEVICES] = {{0}, {1}};
static struct sim_stream default_streams[SIM_DEVICES] = {{7, 0}, {8, 1}};
static _Atomic uint64_t all_busy_until_ns;

static void unlock(const int *unused) {
    (void)unused;
    pthread_mutex_unlock(&lock);
}

#define LOCKED __attribute__((cleanup(unlock), unused)) const int held = pthread_mutex_lock(&lock)

uint64_t sim_now_ns(void) {
    return clock_now_ns();
}

uint64_t sim_setting(const char *variable, uint64_t otherwise) {
    const char *text = getenv(variable);
    return text ? strtoull(text, NULL, 10) : otherwise;
}

bool sim_has_devices(void) {
    return !sim_setting("SIM_NO_DEVICE", 0);
}

uint64_t sim_total_bytes(void) {
    static uint64_t total;
    return total ? total : (total = sim_setting("SIM_TOTAL_MIB", 16384) * MIB);
}

uint64_t sim_others_bytes(void) {
    static uint64_t others = UINT64_MAX;
    return others != UINT64_MAX ? others : (others = sim_setting("SIM_OTHERS_MIB", 0) * MIB);
}

uint64_t sim_free_bytes(int device) {
    LOCKED;
    return sim_total_bytes() - sim_others_bytes() - SIM_CONTEXT_BYTES - used[device];
}

uint64_t sim_reserve_addresses(uint64_t size_bytes) {
    LOCKED;
    uint64_t step = size_bytes >= MIB ? 2 * MIB : 512, address = round_up(next_address, step);
    next_address = address + round_up(size_bytes + 1, step);
    return address;
}

static bool take(int device, uint64_t size_bytes, struct sim_pool *pool) {
    uint64_t needed = !pool ? size_bytes
                            : GREATER(round_up(pool->used_bytes + size_bytes, SIM_POOL_STEP), pool->reserved_bytes) -
                                  pool->reserved_bytes;
    if (needed > sim_free_bytes(device))
        return false;
    used[device] += needed;
    if (pool) {
        pool->used_bytes += size_bytes;
        pool->reserved_bytes += needed;
        pool->most_used_bytes = GREATER(pool->most_used_bytes, pool->used_bytes);
        pool->most_reserved_bytes = GREATER(pool->most_reserved_bytes, pool->reserved_bytes);
    }
    return true;
}

static struct sim_memory *add_memory(struct sim_memory *memory, struct sim_memory content) {
    memory = memory ? memory : malloc(sizeof *memory);
    *memory = content;
    map_try_put(&live, memory->address, (uintptr_t)memory);
    return memory;
}

/* XLA insists on this alignment. */
static void *host_memory(uint64_t size_bytes) {
    void *memory;
    return posix_memalign(&memory, 256, size_bytes + 1) == 0 ? memory : NULL;
}

struct sim_memory *sim_allocate(int device, uint64_t size_bytes, const void *context, struct sim_pool *pool) {
    LOCKED;
    if (device == SIM_HOST)
        return add_memory(
            NULL, (struct sim_memory){(uintptr_t)host_memory(size_bytes), size_bytes, device, context, NULL, 1});
    if (!take(device, size_bytes, pool))
        return NULL;
    struct sim_memory *spare = (struct sim_memory *)(uintptr_t)map_take(&spares, size_bytes);
    if (spare && spare->next_spare)
        map_try_put(&spares, size_bytes, (uintptr_t)spare->next_spare);
    return add_memory(spare, (struct sim_memory){spare ? spare->address : sim_reserve_addresses(size_bytes), size_bytes,
                                                 device, context, pool, 1});
}

struct sim_memory *sim_find(uint64_t address) {
    LOCKED;
    uint64_t found = map_get(&live, address);
    return (struct sim_memory *)(uintptr_t)(found ? found : map_get(&mappings, address));
}

bool sim_release(uint64_t address) {
    LOCKED;
    struct sim_memory *memory = (struct sim_memory *)(uintptr_t)map_get(&live, address);
    if (!memory || --memory->references)
        return memory;
    map_take(&live, address);
    if (memory->device != SIM_HOST)
        *(memory->pool ? &memory->pool->used_bytes : &used[memory->device]) -= memory->size_bytes;
    if (memory->device == SIM_HOST || memory->pool == &graph_pools[memory->device]) {
        free(memory->device == SIM_HOST ? (void *)(uintptr_t)address : NULL);
        free(memory);
    } else {
        memory->next_spare = (struct sim_memory *)(uintptr_t)map_get(&spares, memory->size_bytes);
        map_try_put(&spares, memory->size_bytes, (uintptr_t)memory);
    }
    return true;
}

void sim_destroy_context(const void *context) {
    LOCKED;
    for (size_t i = 0; i < live.capacity; i++)
        while (live.slots[i].value && ((struct sim_memory *)(uintptr_t)live.slots[i].value)->context == context)
            sim_release(live.slots[i].key);
}

void sim_map(uint64_t address, struct sim_memory *physical) {
    LOCKED;
    physical->references++;
    map_try_put(&mappings, address, (uintptr_t)physical);
}

void sim_unmap(uint64_t address, uint64_t size_bytes) {
    LOCKED;
    struct sim_memory *physical;
    for (uint64_t end = address + size_bytes;
         address < end && (physical = (struct sim_memory *)(uintptr_t)map_take(&mappings, address));) {
        address += physical->size_bytes;
        sim_release(physical->address);
    }
}

struct sim_pool *sim_default_pool(int device) {
    return &default_pools[device];
}

struct sim_pool *sim_graph_pool(int device) {
    return &graph_pools[device];
}

void sim_trim(struct sim_pool *pool) {
    LOCKED;
    uint64_t kept = round_up(pool->used_bytes, SIM_POOL_STEP);
    used[pool->device] -= pool->reserved_bytes - kept;
    pool->reserved_bytes = kept;
}

struct sim_stream *sim_new_stream(int device) {
    static atomic_uint ids = 12;
    struct sim_stream *stream = calloc(1, sizeof *stream);
    stream->id = ++ids;
    stream->device = device;
    return stream;
}

struct sim_stream *sim_stream(void *handle, int device) {
    return (uintptr_t)handle > 2 ? handle : &default_streams[device];
}

static bool captured(struct sim_stream *stream, struct sim_work work) {
    work.device = stream->device;
    struct sim_graph *graph = stream->capture;
    if (!graph)
        return false;
    struct sim_work *nodes = reallocarray(graph->nodes, graph->count + 1, sizeof work);
    if (!nodes)
        abort();
    graph->nodes = nodes;
    graph->nodes[graph->count++] = work;
    return true;
}

void sim_submit(struct sim_stream *stream, struct sim_work work) {
    if (captured(stream, work))
        return;
    work.device = stream->device;
    work.stream = stream->id;
    uint64_t earliest_ns = sim_now_ns() + 3000;
    pthread_mutex_lock(&lock);
    work.start_ns = GREATER(earliest_ns, stream->busy_until_ns);
    stream->busy_until_ns = work.end_ns = work.start_ns + sim_duration_ns;
    all_busy_until_ns = GREATER(all_busy_until_ns, work.end_ns);
    pthread_mutex_unlock(&lock);
    if (sim_on_work)
        sim_on_work(&work);
}

uint64_t sim_allocate_ordered(struct sim_stream *stream, uint64_t size_bytes, struct sim_pool *pool) {
    if (stream->capture) {
        uint64_t address = sim_reserve_addresses(size_bytes);
        captured(stream, (struct sim_work){SIM_ALLOC, .bytes = size_bytes, .address = address});
        return address;
    }
    pool = pool ? pool : &default_pools[stream->device];
    const struct sim_memory *memory = sim_allocate(pool->device, size_bytes, NULL, pool);
    return memory ? memory->address : 0;
}

bool sim_release_ordered(struct sim_stream *stream, uint64_t address) {
    return captured(stream, (struct sim_work){SIM_FREE, .address = address}) || sim_release(address);
}

bool sim_launch_graph(struct sim_stream *stream, const struct sim_graph *graph) {
    for (const struct sim_work *node = graph->nodes; node < graph->nodes + graph->count; node++) {
        if (node->kind == SIM_FREE || (node->kind == SIM_ALLOC && graph->frees_on_launch))
            sim_release(node->address);
        if (node->kind == SIM_ALLOC) {
            LOCKED;
            if (sim_find(node->address) || !take(node->device, node->bytes, &graph_pools[node->device]))
                return false;
            add_memory(NULL, (struct sim_memory){node->address, node->bytes, node->device, NULL,
                                                 &graph_pools[node->device], 1});
        } else if (node->kind != SIM_FREE) { // NOLINT(clang-analyzer-unix.Malloc): the map holds it
            sim_submit(stream, *node);
        }
    }
    return true;
}

void sim_synchronize(struct sim_stream *stream) {
    for (uint64_t until_ns = stream ? stream->busy_until_ns : all_busy_until_ns; sim_now_ns() <= until_ns;)
        sched_yield();
    for (int device = 0; device < SIM_DEVICES; device++)
        if (default_pools[device].reserved_bytes > default_pools[device].kept_bytes)
            sim_trim(&default_pools[device]);
}

bool sim_drops(const struct sim_work *work) {
    static atomic_uint kernels;
    uint64_t every = sim_setting("SIM_DROP_EVERY", 0);
    return every && work->kind == SIM_KERNEL && ++kernels % every == 0;
}

_Atomic uint64_t sim_counts[SIM_COUNTERS];

__attribute__((destructor)) static void write_counts(void) {
    static const char *const names[SIM_COUNTERS] = {"queries_in_callbacks", "memory_queries", "call_records",
                                                    "work_records", "kinds_enabled"};
    const char *path = getenv("SIM_COUNTS");
    FILE *file = path ? fopen(path, "w") : NULL;
    if (!file)
        return;
    for (size_t i = 0; i < SIM_COUNTERS; i++)
        fprintf(file, "%s\"%s\": %lu", i ? ", " : "{", names[i], (unsigned long)sim_counts[i]);
    fputs("}\n", file);
    fclose(file);
}

void sim_on_another_thread(void *(*run)(void *), void *argument) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, run, argument) == 0)
        pthread_join(thread, NULL);
}
