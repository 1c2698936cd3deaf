/* HIP's calls that take or give back memory, or queue work: X(name, the kinds of its parameters, what it does).
 * The parameters are a0, a1 and so on. Only their kinds matter to the calling convention, and those have not changed
 * from ROCm 5 to 7; a test checks them against the installed headers. */
#pragma once

#include "capture/backends/hip/request.h"

typedef void *P;
typedef uint64_t Z;
typedef unsigned I;
typedef dim3 D;
typedef hipExtent E;
typedef hipPitchedPtr Q;

// clang-format off
#define MEMORY(...) .memory = {__VA_ARGS__}
#define HERE .device = GPU_CURRENT_DEVICE
#define ALLOC(where, pointer, size, ...) MEMORY(GPU_ALLOC, .device = (where), .out = (pointer), .size_bytes = (size), __VA_ARGS__)
#define PLAIN(pointer, size, ...) ALLOC(GPU_CURRENT_DEVICE, pointer, size, __VA_ARGS__)
#define PINNED(pointer, size) ALLOC(GPU_HOST, pointer, size, )
#define ARRAY(pointer, size) MEMORY(GPU_ALLOC_ARRAY, HERE, .out = (pointer), .size_bytes = (size), .label = "arrays")
#define ON(action, subject, ...) MEMORY(action, HERE, .address = (uintptr_t)(subject), __VA_ARGS__)
#define INSTANTIATE(executable, graph, flags) MEMORY(GPU_INSTANTIATE, HERE, .out = (executable), .handle = (uintptr_t)(graph), .frees_on_launch = (flags) & 1)
#define COPY(queue) .work = SPAN_COPY, .memory.stream = (queue)
#define FILL(queue) .work = SPAN_FILL, .memory.stream = (queue)
#define LAUNCH(queue, ...) .work = SPAN_KERNEL, .memory.stream = (queue), __VA_ARGS__
#define WAIT .work = SPAN_CALL, MEMORY(GPU_SETTLE, HERE)

#define HIP_MEMORY_CALLS(X) \
    X(hipMalloc, (P, Z), PLAIN(a0, a1, )) \
    X(hipExtMallocWithFlags, (P, Z, I), PLAIN(a0, a1, )) \
    X(hipMallocManaged, (P, Z, I), PLAIN(a0, a1, .label = "managed memory")) \
    X(hipMallocPitch, (P, P, Z, Z), PLAIN(a0, a2 * a3, .pitch = a1, .rows = a3)) \
    X(hipMemAllocPitch, (P, P, Z, Z, I), PLAIN(a0, a2 * a3, .pitch = a1, .rows = a3)) \
    X(hipMalloc3D, (P, E), PLAIN(a0, a1.width * a1.height * a1.depth, .pitch = a0 ? &((Q *)a0)->pitch : NULL, .rows = a1.height * a1.depth)) \
    X(hipFree, (P), ON(GPU_FREE, a0, )) \
    X(hipHostMalloc, (P, Z, I), PINNED(a0, a1)) \
    X(hipHostAlloc, (P, Z, I), PINNED(a0, a1)) \
    X(hipExtHostAlloc, (P, Z, I), PINNED(a0, a1)) \
    X(hipMallocHost, (P, Z), PINNED(a0, a1)) \
    X(hipMemAllocHost, (P, Z), PINNED(a0, a1)) \
    X(hipHostRegister, (P, Z, I), ALLOC(GPU_HOST, NULL, a1, .address = (uintptr_t)a0, .label = "registered memory")) \
    X(hipHostFree, (P), ON(GPU_FREE, a0, )) \
    X(hipFreeHost, (P), ON(GPU_FREE, a0, )) \
    X(hipHostUnregister, (P), ON(GPU_FREE, a0, )) \
    X(hipMallocArray, (P, P, Z, Z, I), ARRAY(a0, channel_bytes(a1, (E){a2, a3, 0}, 1, a4))) \
    X(hipMalloc3DArray, (P, P, E, I), ARRAY(a0, channel_bytes(a1, a2, 1, a3))) \
    X(hipMallocMipmappedArray, (P, P, E, I, I), ARRAY(a0, channel_bytes(a1, a2, a3, a4))) \
    X(hipArrayCreate, (P, P), ARRAY(a0, array_bytes(a1))) \
    X(hipArray3DCreate, (P, P), ARRAY(a0, volume_bytes(a1, 1))) \
    X(hipMipmappedArrayCreate, (P, P, I), ARRAY(a0, volume_bytes(a1, a2))) \
    X(hipFreeArray, (P), ON(GPU_FREE_ARRAY, a0, )) \
    X(hipArrayDestroy, (P), ON(GPU_FREE_ARRAY, a0, )) \
    X(hipFreeMipmappedArray, (P), ON(GPU_FREE_ARRAY, a0, )) \
    X(hipMipmappedArrayDestroy, (P), ON(GPU_FREE_ARRAY, a0, )) \
    X(hipMallocAsync, (P, Z, P), MEMORY(GPU_ALLOC_ASYNC, HERE, .out = a0, .size_bytes = a1, .stream = a2)) \
    X(hipMallocFromPoolAsync, (P, Z, P, P), MEMORY(GPU_ALLOC_ASYNC, HERE, .out = a0, .size_bytes = a1, .pool = a2, .stream = a3)) \
    X(hipFreeAsync, (P, P), ON(GPU_FREE_ASYNC, a0, .stream = a1)) \
    X(hipMemPoolDestroy, (P), MEMORY(GPU_DESTROY_POOL, HERE, .pool = a0)) \
    X(hipMemPoolTrimTo, (P, Z), MEMORY(GPU_SETTLE, HERE)) \
    X(hipDeviceGraphMemTrim, (I), MEMORY(GPU_SETTLE, HERE)) \
    X(hipMemCreate, (P, Z, P, Z), MEMORY(GPU_CREATE, HERE, .out = a0, .size_bytes = a1, .pool = a2)) \
    X(hipMemRetainAllocationHandle, (P, P), ON(GPU_RETAIN, a1, .out = a0)) \
    X(hipMemRelease, (P), ON(GPU_RELEASE, a0, )) \
    X(hipMemMap, (P, Z, Z, P, Z), ON(GPU_MAP, a0, .size_bytes = a1, .handle = (uintptr_t)a3)) \
    X(hipMemUnmap, (P, Z), ON(GPU_UNMAP, a0, .size_bytes = a1)) \
    X(hipGraphInstantiate, (P, P, P, P, Z), INSTANTIATE(a0, a1, 0)) \
    X(hipGraphInstantiateWithFlags, (P, P, Z), INSTANTIATE(a0, a1, a2)) \
    X(hipGraphInstantiateWithParams, (P, P, P), INSTANTIATE(a0, a1, a2 ? ((struct instantiate_options *)a2)->flags : 0)) \
    X(hipGraphExecUpdate, (P, P, P, P), ON(GPU_INSTANTIATE, a0, .handle = (uintptr_t)a1)) \
    X(hipGraphExecDestroy, (P), ON(GPU_DESTROY_GRAPH, a0, )) \
    X(hipGraphLaunch, (P, P), .work = SPAN_CALL, ON(GPU_LAUNCH_GRAPH, a0, .stream = a1)) \
    X(hipGraphLaunch_spt, (P, P), .work = SPAN_CALL, ON(GPU_LAUNCH_GRAPH, a0, .stream = a1)) \
    X(hipStreamSynchronize, (P), WAIT) \
    X(hipStreamSynchronize_spt, (P), WAIT) \
    X(hipEventSynchronize, (P), WAIT) \
    X(hipDeviceSynchronize, (), WAIT) \
    X(hipDeviceReset, (), MEMORY(GPU_RESET, HERE))

#define HIP_LAUNCH_CALLS(X) \
    X(hipLaunchKernel, (P, D, D, P, Z, P), LAUNCH(a5, .kernel = a0)) \
    X(hipLaunchKernel_spt, (P, D, D, P, Z, P), LAUNCH(a5, .kernel = a0)) \
    X(hipLaunchCooperativeKernel, (P, D, D, P, I, P), LAUNCH(a5, .kernel = a0)) \
    X(hipLaunchCooperativeKernel_spt, (P, D, D, P, I, P), LAUNCH(a5, .kernel = a0)) \
    X(hipExtLaunchKernel, (P, D, D, P, Z, P, P, P, I), LAUNCH(a5, .kernel = a0)) \
    X(hipLaunchKernelExC, (P, P, P), LAUNCH(launch_stream(a0), .kernel = a1)) \
    X(hipDrvLaunchKernelEx, (P, P, P, P), LAUNCH(launch_stream(a0), .module_kernel = a1)) \
    X(hipLaunchByPtr, (P), LAUNCH(NULL, .kernel = a0)) \
    X(hipModuleLaunchKernel, (P, I, I, I, I, I, I, I, P, P, P), LAUNCH(a8, .module_kernel = a0)) \
    X(hipModuleLaunchCooperativeKernel, (P, I, I, I, I, I, I, I, P, P), LAUNCH(a8, .module_kernel = a0)) \
    X(hipExtModuleLaunchKernel, (P, I, I, I, I, I, I, Z, P, P, P, P, P, I), LAUNCH(a8, .module_kernel = a0)) \
    X(hipHccModuleLaunchKernel, (P, I, I, I, I, I, I, Z, P, P, P, P, P), LAUNCH(a8, .module_kernel = a0)) \
    X(_Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j, \
      (P, I, I, I, I, I, I, Z, P, P, P, P, P, I), LAUNCH(a8, .module_kernel = a0), .name = "hipExtModuleLaunchKernel") \
    X(_Z24hipHccModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_, \
      (P, I, I, I, I, I, I, Z, P, P, P, P, P), LAUNCH(a8, .module_kernel = a0), .name = "hipHccModuleLaunchKernel") \
    X(hipLaunchCooperativeKernelMultiDevice, (P, I, I), LAUNCH(NULL, )) \
    X(hipModuleLaunchCooperativeKernelMultiDevice, (P, I, I), LAUNCH(NULL, )) \
    X(hipExtLaunchMultiKernelMultiDevice, (P, I, I), LAUNCH(NULL, ))

#define HIP_TRANSFER_CALLS(X) \
    X(hipDrvMemcpy2DUnaligned, (P), COPY(NULL)) \
    X(hipDrvMemcpy3D, (P), COPY(NULL)) \
    X(hipDrvMemcpy3DAsync, (P, P), COPY(a1)) \
    X(hipMemcpy, (P, P, Z, I), COPY(NULL)) \
    X(hipMemcpy2D, (P, Z, P, Z, Z, Z, I), COPY(NULL)) \
    X(hipMemcpy2DArrayToArray, (P, Z, Z, P, Z, Z, Z, Z, I), COPY(NULL)) \
    X(hipMemcpy2DAsync, (P, Z, P, Z, Z, Z, I, P), COPY(a7)) \
    X(hipMemcpy2DAsync_spt, (P, Z, P, Z, Z, Z, I, P), COPY(a7)) \
    X(hipMemcpy2DFromArray, (P, Z, P, Z, Z, Z, Z, I), COPY(NULL)) \
    X(hipMemcpy2DFromArrayAsync, (P, Z, P, Z, Z, Z, Z, I, P), COPY(a8)) \
    X(hipMemcpy2DFromArrayAsync_spt, (P, Z, P, Z, Z, Z, Z, I, P), COPY(a8)) \
    X(hipMemcpy2DFromArray_spt, (P, Z, P, Z, Z, Z, Z, I), COPY(NULL)) \
    X(hipMemcpy2DToArray, (P, Z, Z, P, Z, Z, Z, I), COPY(NULL)) \
    X(hipMemcpy2DToArrayAsync, (P, Z, Z, P, Z, Z, Z, I, P), COPY(a8)) \
    X(hipMemcpy2DToArrayAsync_spt, (P, Z, Z, P, Z, Z, Z, I, P), COPY(a8)) \
    X(hipMemcpy2DToArray_spt, (P, Z, Z, P, Z, Z, Z, I), COPY(NULL)) \
    X(hipMemcpy2D_spt, (P, Z, P, Z, Z, Z, I), COPY(NULL)) \
    X(hipMemcpy3D, (P), COPY(NULL)) \
    X(hipMemcpy3DAsync, (P, P), COPY(a1)) \
    X(hipMemcpy3DAsync_spt, (P, P), COPY(a1)) \
    X(hipMemcpy3DBatchAsync, (Z, P, P, Z, P), COPY(a4)) \
    X(hipMemcpy3DPeer, (P), COPY(NULL)) \
    X(hipMemcpy3DPeerAsync, (P, P), COPY(a1)) \
    X(hipMemcpy3D_spt, (P), COPY(NULL)) \
    X(hipMemcpyAsync, (P, P, Z, I, P), COPY(a4)) \
    X(hipMemcpyAsync_spt, (P, P, Z, I, P), COPY(a4)) \
    X(hipMemcpyAtoA, (P, Z, P, Z, Z), COPY(NULL)) \
    X(hipMemcpyAtoD, (P, P, Z, Z), COPY(NULL)) \
    X(hipMemcpyAtoH, (P, P, Z, Z), COPY(NULL)) \
    X(hipMemcpyAtoHAsync, (P, P, Z, Z, P), COPY(a4)) \
    X(hipMemcpyBatchAsync, (P, P, P, Z, P, P, Z, P, P), COPY(a8)) \
    X(hipMemcpyDtoA, (P, Z, P, Z), COPY(NULL)) \
    X(hipMemcpyDtoD, (P, P, Z), COPY(NULL)) \
    X(hipMemcpyDtoDAsync, (P, P, Z, P), COPY(a3)) \
    X(hipMemcpyDtoH, (P, P, Z), COPY(NULL)) \
    X(hipMemcpyDtoHAsync, (P, P, Z, P), COPY(a3)) \
    X(hipMemcpyFromArray, (P, P, Z, Z, Z, I), COPY(NULL)) \
    X(hipMemcpyFromArray_spt, (P, P, Z, Z, Z, I), COPY(NULL)) \
    X(hipMemcpyFromSymbol, (P, P, Z, Z, I), COPY(NULL)) \
    X(hipMemcpyFromSymbolAsync, (P, P, Z, Z, I, P), COPY(a5)) \
    X(hipMemcpyFromSymbolAsync_spt, (P, P, Z, Z, I, P), COPY(a5)) \
    X(hipMemcpyFromSymbol_spt, (P, P, Z, Z, I), COPY(NULL)) \
    X(hipMemcpyHtoA, (P, Z, P, Z), COPY(NULL)) \
    X(hipMemcpyHtoAAsync, (P, Z, P, Z, P), COPY(a4)) \
    X(hipMemcpyHtoD, (P, P, Z), COPY(NULL)) \
    X(hipMemcpyHtoDAsync, (P, P, Z, P), COPY(a3)) \
    X(hipMemcpyParam2D, (P), COPY(NULL)) \
    X(hipMemcpyParam2DAsync, (P, P), COPY(a1)) \
    X(hipMemcpyPeer, (P, I, P, I, Z), COPY(NULL)) \
    X(hipMemcpyPeerAsync, (P, I, P, I, Z, P), COPY(a5)) \
    X(hipMemcpyToArray, (P, Z, Z, P, Z, I), COPY(NULL)) \
    X(hipMemcpyToSymbol, (P, P, Z, Z, I), COPY(NULL)) \
    X(hipMemcpyToSymbolAsync, (P, P, Z, Z, I, P), COPY(a5)) \
    X(hipMemcpyToSymbolAsync_spt, (P, P, Z, Z, I, P), COPY(a5)) \
    X(hipMemcpyToSymbol_spt, (P, P, Z, Z, I), COPY(NULL)) \
    X(hipMemcpyWithStream, (P, P, Z, I, P), COPY(a4)) \
    X(hipMemcpy_spt, (P, P, Z, I), COPY(NULL)) \
    X(hipMemset, (P, I, Z), FILL(NULL)) \
    X(hipMemset2D, (P, Z, I, Z, Z), FILL(NULL)) \
    X(hipMemset2DAsync, (P, Z, I, Z, Z, P), FILL(a5)) \
    X(hipMemset2DAsync_spt, (P, Z, I, Z, Z, P), FILL(a5)) \
    X(hipMemset2D_spt, (P, Z, I, Z, Z), FILL(NULL)) \
    X(hipMemset3D, (Q, I, E), FILL(NULL)) \
    X(hipMemset3DAsync, (Q, I, E, P), FILL(a3)) \
    X(hipMemset3DAsync_spt, (Q, I, E, P), FILL(a3)) \
    X(hipMemset3D_spt, (Q, I, E), FILL(NULL)) \
    X(hipMemsetAsync, (P, I, Z, P), FILL(a3)) \
    X(hipMemsetAsync_spt, (P, I, Z, P), FILL(a3)) \
    X(hipMemsetD16, (P, I, Z), FILL(NULL)) \
    X(hipMemsetD16Async, (P, I, Z, P), FILL(a3)) \
    X(hipMemsetD2D16, (P, Z, I, Z, Z), FILL(NULL)) \
    X(hipMemsetD2D16Async, (P, Z, I, Z, Z, P), FILL(a5)) \
    X(hipMemsetD2D32, (P, Z, I, Z, Z), FILL(NULL)) \
    X(hipMemsetD2D32Async, (P, Z, I, Z, Z, P), FILL(a5)) \
    X(hipMemsetD2D8, (P, Z, I, Z, Z), FILL(NULL)) \
    X(hipMemsetD2D8Async, (P, Z, I, Z, Z, P), FILL(a5)) \
    X(hipMemsetD32, (P, I, Z), FILL(NULL)) \
    X(hipMemsetD32Async, (P, I, Z, P), FILL(a3)) \
    X(hipMemsetD8, (P, I, Z), FILL(NULL)) \
    X(hipMemsetD8Async, (P, I, Z, P), FILL(a3)) \
    X(hipMemset_spt, (P, I, Z), FILL(NULL))

#define HIP_CALLS(X) HIP_MEMORY_CALLS(X) HIP_LAUNCH_CALLS(X) HIP_TRANSFER_CALLS(X)
// clang-format on
