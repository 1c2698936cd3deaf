/* Graphs that have memory nodes. Those allocate and free at each launch, with no call of their own. */
#pragma once

#include "capture/backends/gpu/gpu.h"

void gpu_graph_instantiated(const struct gpu_vendor *vendor, const struct gpu_request *request);
void gpu_graph_launched(const struct gpu_vendor *vendor, const struct gpu_request *request);
void gpu_graph_destroyed(uint64_t executable);
/* The caller holds the lock. */
void gpu_graphs_forget(void);
void gpu_graphs_forked(void);
