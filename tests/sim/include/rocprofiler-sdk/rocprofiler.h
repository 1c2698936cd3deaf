/* The tests build on the trimmed copy of ROCprofiler-SDK's headers that Triton ships. This stands in for the SDK's
 * top header, and declares what that copy leaves out, as the SDK's source has it. */
#pragma once

#include <hip/hip_runtime_api.h>

typedef struct {
    size_t alignment, size;
} hipArrayMemoryRequirements;

#include <rocprofiler-sdk/agent.h>
#include <rocprofiler-sdk/buffer.h>
#include <rocprofiler-sdk/buffer_tracing.h>
#include <rocprofiler-sdk/callback_tracing.h>
#include <rocprofiler-sdk/external_correlation.h>
#include <rocprofiler-sdk/hip/runtime_api_id.h>
#include <rocprofiler-sdk/marker/api_id.h>
#include <rocprofiler-sdk/version.h>

typedef struct {
    uint64_t size;
    rocprofiler_buffer_tracing_kind_t kind;
    rocprofiler_memory_copy_operation_t operation;
    rocprofiler_async_correlation_id_t correlation_id;
    rocprofiler_thread_id_t thread_id;
    rocprofiler_timestamp_t start_timestamp, end_timestamp;
    rocprofiler_agent_id_t dst_agent_id, src_agent_id;
    uint64_t bytes;
} rocprofiler_buffer_tracing_memory_copy_record_t;

rocprofiler_status_t rocprofiler_create_context(rocprofiler_context_id_t *context);
rocprofiler_status_t rocprofiler_start_context(rocprofiler_context_id_t context);
rocprofiler_status_t rocprofiler_get_timestamp(rocprofiler_timestamp_t *timestamp);
rocprofiler_status_t rocprofiler_query_callback_tracing_kind_operation_name(rocprofiler_callback_tracing_kind_t kind,
                                                                            rocprofiler_tracing_operation_t operation,
                                                                            const char **name, uint64_t *length);
