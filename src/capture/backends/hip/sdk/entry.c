/* A library of its own, libmemprof-rocprofiler.so, whose one purpose is to put the name rocprofiler_configure into the
 * process. ROCm aborts a process that has that name and no SDK, so offer.c loads this only when it is safe. */
#include "capture/backends/hip/sdk/tool.h"

#pragma GCC visibility push(default)

/* The main library sets this as soon as it has loaded us. */
rocprofiler_configure_func_t memprof_rocprofiler_tool;

rocprofiler_tool_configure_result_t *rocprofiler_configure(uint32_t version, const char *release, uint32_t priority,
                                                           rocprofiler_client_id_t *client) {
    return memprof_rocprofiler_tool ? memprof_rocprofiler_tool(version, release, priority, client) : NULL;
}
