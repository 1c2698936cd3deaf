/* The same few operations on CUDA, HIP and OpenCL, real or simulated. Define API_CUDA, API_HIP or neither. */
#pragma once

#include <memprof.h>
#include <stdbool.h>

#include "tests/programs/scenario.h"

/* There when the program is linked with the library or run under the launcher. */
#pragma weak memprof_range_push
#pragma weak memprof_range_pop
#pragma weak memprof_range_set
#pragma weak memprof_start
#pragma weak memprof_stop
#pragma weak memprof_snapshot
#pragma weak memprof_add_source
#pragma weak memprof_add_span
#pragma weak memprof_now_ns

static inline bool is_recorded(void) {
    return memprof_start != NULL;
}

#define OK(call) EXPECT((call) == 0)
#define KERNEL "_Z5scaleIfEvPT_"

#if defined(API_CUDA)

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <nvtx3/nvToolsExt.h>

#define G(name) cuda##name
#define DRIVER(name) cu##name
#define pinned_alloc(out, size) cudaHostAlloc(out, size, 0)
#define pinned_free cudaFreeHost
#define range_push nvtxRangePushA
#define range_pop nvtxRangePop
#define launch_function cuLaunchKernel
typedef CUfunction function_t;
typedef CUdeviceptr address_t;
typedef CUmemGenericAllocationHandle physical_t;
typedef CUmemAllocationProp properties_t;

static inline function_t load_kernel(const char *name) {
    CUmodule module;
    function_t function;
    OK(cudaFree(NULL));
    OK(cuModuleLoadData(&module, ".version 7.0\n.target sm_52\n.address_size 64\n.visible .entry " KERNEL
                                 "(.param .u64 p) { ret; }"));
    OK(cuModuleGetFunction(&function, module, name));
    return function;
}

#elif defined(API_HIP)

#include <hip/hip_runtime_api.h>

#define G(name) hip##name
#define DRIVER(name) hip##name
#define pinned_alloc(out, size) hipHostMalloc(out, size, 0)
#define pinned_free hipHostFree
#define range_push roctxRangePushA
#define range_pop roctxRangePop
#define launch_function hipModuleLaunchKernel
typedef hipFunction_t function_t;
typedef char *address_t;
typedef hipMemGenericAllocationHandle_t physical_t;
typedef hipMemAllocationProp properties_t;

/* Not every installation has the headers of ROCTX and hipRTC. */
int roctxRangePushA(const char *name);
int roctxRangePop(void);
uint64_t roctxRangeStartA(const char *name);
void roctxRangeStop(uint64_t id);
void roctxMarkA(const char *name);
int hiprtcCreateProgram(void **program, const char *source, const char *name, int count, const char **headers,
                        const char **names);
int hiprtcCompileProgram(void *program, int count, const char **options);
int hiprtcGetCodeSize(void *program, size_t *size);
int hiprtcGetCode(void *program, char *code);

static inline function_t load_kernel(const char *name) {
    void *program = NULL;
    size_t size;
    hipModule_t module;
    function_t function;
    OK(hiprtcCreateProgram(&program,
                           "template <class T> __global__ void scale(T *) {} template __global__ void scale(float *);",
                           "scale", 0, NULL, NULL));
    OK(hiprtcCompileProgram(program, 0, NULL));
    OK(hiprtcGetCodeSize(program, &size));
    char *code = calloc(1, size);
    OK(hiprtcGetCode(program, code));
    OK(hipModuleLoadData(&module, code));
    OK(hipModuleGetFunction(&function, module, name));
    free(code);
    return function;
}

#endif

#ifdef G

typedef G(Stream_t) stream_t;
static function_t kernel;

static inline void open_device(void) {
    kernel = load_kernel(KERNEL);
}

static inline stream_t new_stream(void) {
    stream_t stream;
    OK(G(StreamCreate)(&stream));
    return stream;
}

/* NULL if there is no room. */
static inline __attribute__((always_inline)) void *allocate(size_t size) {
    void *memory;
    return G(Malloc)(&memory, size) == 0 ? memory : NULL;
}

#define release(memory) OK(G(Free)(memory))
#define launch(stream, memory) OK(launch_function(kernel, 4, 2, 1, 64, 1, 1, 0, stream, (void *[]){&(memory)}, NULL))
#define upload(stream, to, from, size) OK(G(MemcpyAsync)(to, from, size, G(MemcpyHostToDevice), stream))
#define fill(stream, to, size) OK(G(MemsetAsync)(to, 0, size, stream))
#define finish(stream) OK(G(StreamSynchronize)(stream))

#else

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

typedef cl_command_queue stream_t;
static cl_device_id device;
static cl_context context;
static cl_kernel kernel;

static inline void open_device(void) {
    cl_platform_id platform;
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_program program =
        clCreateProgramWithSource(context, 1, (const char *[]){"kernel void scale(global float *p) {}"}, NULL, NULL);
    OK(clBuildProgram(program, 0, NULL, "", NULL, NULL));
    kernel = clCreateKernel(program, "scale", NULL);
}

#define new_stream() clCreateCommandQueue(context, device, 0, NULL)
#define allocate(size) ((void *)clCreateBuffer(context, 0, size, NULL, NULL))
#define release(memory) OK(clReleaseMemObject(memory))
#define launch(stream, memory)                                                                                         \
    OK(clSetKernelArg(kernel, 0, sizeof(cl_mem), &(memory)) ||                                                         \
       clEnqueueNDRangeKernel(stream, kernel, 2, NULL, (size_t[]){256, 2}, (size_t[]){64, 1}, 0, NULL, NULL))
#define upload(stream, to, from, size) OK(clEnqueueWriteBuffer(stream, to, CL_FALSE, 0, size, from, 0, NULL, NULL))
#define fill(stream, to, size) OK(clEnqueueFillBuffer(stream, to, "", 1, 0, size, 0, NULL, NULL))
#define finish(stream) OK(clFinish(stream))
#define range_push(name) (is_recorded() ? memprof_range_push(name) : (void)0)
#define range_pop() (is_recorded() ? memprof_range_pop() : (void)0)

#endif

/* With $SNAPSHOT set, the program records itself through the library. */
static void write_snapshot(void) {
    OK(memprof_stop());
    OK(memprof_snapshot(getenv("SNAPSHOT")));
}

static inline void begin(void) {
    open_device();
    if (getenv("SNAPSHOT")) {
        EXPECT(is_recorded());
        OK(memprof_start(NULL));
        atexit(write_snapshot);
    }
}
