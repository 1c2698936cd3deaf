#include "capture/backends/gpu/graphs.h"

#include <stdlib.h>

#include "base/kept.h"
#include "base/map.h"
#include "capture/backends/gpu/lock.h"
#include "capture/backends/gpu/owned.h"

struct graph {
    struct gpu_graph_steps steps;
    bool frees_on_launch, has_run;
};

/* Executable graph -> graph. */
static struct map graphs;

void gpu_add_graph_step(struct gpu_graph_steps *steps, struct gpu_graph_step step) {
    if (steps->count == steps->capacity) {
        size_t capacity = steps->capacity * 2 + 8;
        struct gpu_graph_step *items = reallocarray(steps->items, capacity, sizeof step);
        if (!items) {
            recorder_lose(LOST_EVENTS, 1);
            return;
        }
        steps->items = items;
        steps->capacity = capacity;
    }
    steps->items[steps->count++] = step;
}

/* With no graph, forgets the executable. */
static void set_graph(uint64_t executable, struct graph *graph) {
    pthread_mutex_lock(&gpu_lock);
    struct graph *old = (struct graph *)(uintptr_t)map_take(&graphs, executable);
    if (graph)
        map_try_put(&graphs, executable, (uintptr_t)graph);
    pthread_mutex_unlock(&gpu_lock);
    if (old)
        free(old->steps.items);
    kept_free(old);
}

static struct graph *graph_of(uint64_t executable) {
    pthread_mutex_lock(&gpu_lock);
    struct graph *graph = (struct graph *)(uintptr_t)map_get(&graphs, executable);
    pthread_mutex_unlock(&gpu_lock);
    return graph;
}

/* With no `out`, the call updated an executable graph, which keeps its flags. */
void gpu_graph_instantiated(const struct gpu_vendor *vendor, const struct gpu_request *request) {
    uint64_t executable = request->out ? gpu_result(request) : request->address;
    const struct graph *updated = request->out ? NULL : graph_of(executable);
    struct gpu_graph_steps steps = {0};
    vendor->read_graph((void *)(uintptr_t)request->handle, &steps);
    struct graph *graph = steps.count ? kept_allocate(sizeof *graph) : NULL;
    if (graph)
        *graph = (struct graph){.steps = steps,
                                .frees_on_launch = updated ? updated->frees_on_launch : request->frees_on_launch,
                                .has_run = updated && updated->has_run};
    else
        free(steps.items);
    set_graph(executable, graph);
}

/* Nodes are taken in the order in which they were added; branches that run side by side may overlap more. */
void gpu_graph_launched(const struct gpu_vendor *vendor, const struct gpu_request *request) {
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
            gpu_owned_alloc_ordered(vendor,
                                    &(struct gpu_request){.device = step->device,
                                                          .size_bytes = step->size_bytes,
                                                          .stream = request->stream,
                                                          .per_thread_stream = request->per_thread_stream},
                                    step->address);
        else
            gpu_owned_free(step->address, NULL);
    }
}

void gpu_graph_destroyed(uint64_t executable) {
    set_graph(executable, NULL);
}

/* The graphs themselves stay, since a launch that is under way may have one. */
void gpu_graphs_forget(void) {
    map_free(&graphs);
}

void gpu_graphs_forked(void) {
    graphs = (struct map){0};
}
