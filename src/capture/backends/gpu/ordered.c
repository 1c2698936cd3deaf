/* Stream-ordered memory and the memory of graphs: blocks from pools that the driver keeps.
 * Those pools grow and shrink with no call to see, so their sizes are asked for after the calls that can change them.
 */
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "capture/backends/gpu/parts.h"

enum { MAX_POOLS = 256 };

struct pool {
    const struct gpu_vendor *vendor; /* NULL in a free slot */
    void *handle;                    /* NULL for a device's graph memory */
    int device;
    uint64_t size_bytes;
    char name[32];
};

struct graph {
    struct gpu_graph_steps steps;
    bool frees_on_launch, has_run;
};

static struct {
    struct pool pools[MAX_POOLS];
    atomic_size_t pool_count;
    struct map graphs; /* executable graph -> graph, for those that have memory nodes */
    uint32_t pools_named;
} ordered;

/* Its slot, or MAX_POOLS if there is none to be had. */
static size_t find_pool(const struct gpu_vendor *vendor, void *handle, int device, struct pool *found) {
    pthread_mutex_lock(&gpu_lock);
    size_t at = 0, vacant = ordered.pool_count;
    for (; at < ordered.pool_count; at++) {
        const struct pool *pool = &ordered.pools[at];
        if (pool->vendor == vendor && pool->handle == handle && pool->device == device)
            break;
        vacant = pool->vendor ? vacant : at;
    }
    if (at == ordered.pool_count && (at = vacant) < MAX_POOLS) {
        struct pool *pool = &ordered.pools[at];
        *pool = (struct pool){vendor, handle, device, 0, "graph memory"};
        if (handle)
            snprintf(pool->name, sizeof pool->name, "stream-ordered pool %u", ++ordered.pools_named);
        ordered.pool_count += at == ordered.pool_count;
    }
    *found = at < MAX_POOLS ? ordered.pools[at] : (struct pool){.name = "stream-ordered pools"};
    pthread_mutex_unlock(&gpu_lock);
    return at;
}

static void resize(struct pool *pool, uint64_t size_bytes) {
    if (size_bytes != pool->size_bytes)
        recorder_pool_size(pool->device == GPU_HOST ? (struct device_key){DEVICE_PINNED, 0}
                                                    : (struct device_key){pool->vendor->kind, pool->device},
                           pool->name, size_bytes);
    pool->size_bytes = size_bytes;
}

static void sample_pool(size_t slot, const struct pool *known) {
    uint64_t size_bytes;
    if (!known->vendor || !known->vendor->pool_bytes(known->handle, known->device, &size_bytes) ||
        size_bytes == known->size_bytes)
        return;
    pthread_mutex_lock(&gpu_lock);
    if (ordered.pools[slot].vendor && ordered.pools[slot].handle == known->handle)
        resize(&ordered.pools[slot], size_bytes);
    pthread_mutex_unlock(&gpu_lock);
}

static void sample_pools(const struct gpu_vendor *vendor) {
    for (size_t slot = 0; slot < ordered.pool_count; slot++) {
        pthread_mutex_lock(&gpu_lock);
        struct pool pool = ordered.pools[slot];
        pthread_mutex_unlock(&gpu_lock);
        if (pool.vendor == vendor && pool.size_bytes)
            sample_pool(slot, &pool);
    }
}

static void destroy_pool(const void *handle) {
    pthread_mutex_lock(&gpu_lock);
    for (struct pool *pool = ordered.pools; pool < ordered.pools + ordered.pool_count; pool++) {
        if (pool->vendor && handle && pool->handle == handle) {
            resize(pool, 0);
            pool->vendor = NULL;
        }
    }
    pthread_mutex_unlock(&gpu_lock);
}

static void add_block(const struct gpu_vendor *vendor, const struct gpu_request *request, uint64_t address) {
    struct pool pool;
    struct allocation block = {.device = gpu_device_key(vendor, request->device),
                               .role = ROLE_BLOCK,
                               .address = address,
                               .size_bytes = request->size_bytes,
                               .stream = vendor->stream_id(request->stream, request->per_thread_stream),
                               .pool = pool.name};
    size_t slot = find_pool(vendor, request->pool, request->device, &pool);
    sample_pool(slot, &pool);
    gpu_owned_alloc(&block, 0);
}

void gpu_add_graph_step(struct gpu_graph_steps *steps, struct gpu_graph_step step) {
    if (steps->count == steps->capacity) {
        struct gpu_graph_step *items = reallocarray(steps->items, steps->capacity * 2 + 8, sizeof step);
        if (!items) {
            recorder_lose(LOST_EVENTS, 1);
            return;
        }
        *steps = (struct gpu_graph_steps){items, steps->count, steps->capacity * 2 + 8};
    }
    steps->items[steps->count++] = step;
}

/* With no graph, forgets the executable. */
static void set_graph(uint64_t executable, struct graph *graph) {
    pthread_mutex_lock(&gpu_lock);
    struct graph *old = (struct graph *)(uintptr_t)map_take(&ordered.graphs, executable);
    if (graph)
        map_try_put(&ordered.graphs, executable, (uintptr_t)graph);
    pthread_mutex_unlock(&gpu_lock);
    if (old)
        free(old->steps.items);
    free(old);
} // NOLINT(clang-analyzer-unix.Malloc): the map holds it, as an integer

static struct graph *graph_of(uint64_t executable) {
    pthread_mutex_lock(&gpu_lock);
    struct graph *graph = (struct graph *)(uintptr_t)map_get(&ordered.graphs, executable);
    pthread_mutex_unlock(&gpu_lock);
    return graph;
}

/* With no `out`, the call updated an executable graph, which keeps its flags. */
static void instantiate(const struct gpu_vendor *vendor, const struct gpu_request *request) {
    uint64_t executable = request->out ? gpu_result(request) : request->address;
    const struct graph *updated = request->out ? NULL : graph_of(executable);
    struct gpu_graph_steps steps = {0};
    vendor->read_graph((void *)(uintptr_t)request->handle, &steps);
    struct graph *graph = steps.count ? malloc(sizeof *graph) : NULL;
    if (graph)
        *graph = (struct graph){steps, updated ? updated->frees_on_launch : request->frees_on_launch,
                                updated && updated->has_run};
    else
        free(steps.items);
    set_graph(executable, graph);
} // NOLINT(clang-analyzer-unix.Malloc): the same

/* Nodes are taken in the order in which they were added; branches that run side by side may overlap more. */
static void launch(const struct gpu_vendor *vendor, const struct gpu_request *request) {
    struct graph *graph = graph_of(request->address);
    if (!graph)
        return;
    const struct gpu_graph_step *first = graph->steps.items, *end = first + graph->steps.count;
    for (const struct gpu_graph_step *step = first; graph->frees_on_launch && graph->has_run && step < end; step++)
        if (step->size_bytes)
            gpu_owned_free(step->address, NULL);
    graph->has_run = true;
    for (const struct gpu_graph_step *step = first; step < end; step++) {
        if (step->size_bytes)
            add_block(vendor,
                      &(struct gpu_request){.device = step->device,
                                            .size_bytes = step->size_bytes,
                                            .stream = request->stream,
                                            .per_thread_stream = request->per_thread_stream},
                      step->address);
        else
            gpu_owned_free(step->address, NULL);
    }
}

void gpu_ordered_exit(const struct gpu_vendor *vendor, struct gpu_call *call) {
    struct gpu_request *request = &call->request;
    if (request->action == GPU_ALLOC_ASYNC && gpu_result(request)) {
        vendor->locate(request, gpu_result(request));
        add_block(vendor, request, gpu_result(request));
    } else if (request->action == GPU_INSTANTIATE) {
        instantiate(vendor, request);
    } else if (request->action == GPU_LAUNCH_GRAPH) {
        launch(vendor, request);
    } else if (request->action == GPU_DESTROY_GRAPH) {
        set_graph(request->address, NULL);
    } else if (request->action == GPU_DESTROY_POOL) {
        destroy_pool(request->pool);
    } else if (request->action == GPU_SETTLE) {
        sample_pools(vendor);
    }
}

void gpu_ordered_forked(void) {
    memset(&ordered, 0, sizeof ordered);
}
