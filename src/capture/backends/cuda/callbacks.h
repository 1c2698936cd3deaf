/* The driver's calls, as CUPTI reports them on the calling thread. The runtime, cuBLAS and NCCL all come through
 * these, so nothing is taken from the runtime's level. */
#pragma once

#include "capture/backends/cuda/libraries.h"

/* Turns on the callbacks that these two need. False if CUPTI refuses one that is essential. */
bool cuda_enable_callbacks(void);
void cuda_on_driver_call(CUpti_CallbackId id, const CUpti_CallbackData *data);
void cuda_on_resource(CUpti_CallbackId id, const CUpti_ResourceData *data);
