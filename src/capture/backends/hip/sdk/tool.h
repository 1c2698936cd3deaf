/* What ROCprofiler-SDK calls to start a tool. */
#pragma once

#include <rocprofiler-sdk/registration.h>
#include <rocprofiler-sdk/rocprofiler.h>

/* NULL if this SDK is not one that we can use. */
rocprofiler_tool_configure_result_t *hip_profiler_configure(uint32_t version, const char *release, uint32_t priority,
                                                            rocprofiler_client_id_t *client);
