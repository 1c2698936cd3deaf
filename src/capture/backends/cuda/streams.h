/* What is known of streams from watching their calls: which may be capturing, and which pool each allocates from.
 * With it, the driver need not be asked at each allocation. */
#pragma once

#include "capture/backends/cuda/libraries.h"

/* Turns on the callbacks for those calls. With `is_late`, captures may be open already. */
void cuda_streams_watch(bool is_late);
void cuda_streams_notice(CUpti_CallbackId id, const CUpti_CallbackData *data);
bool cuda_any_stream_may_capture(void);
/* A guess that needs no query: a capture began on this stream, or on this thread. */
bool cuda_stream_seems_to_capture(void *stream);
/* The pool and device of a stream-ordered allocation, from an earlier one that was asked for in the same way. */
bool cuda_streams_find_pool(CUcontext context, struct gpu_request *request);
void cuda_streams_keep_pool(CUcontext context, const struct gpu_request *asked, const struct gpu_request *located);
void cuda_streams_forget_pools(void);
void cuda_streams_forked(void);
