/* OpenCL programs with figures known in advance. They know nothing of memprof. */
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>

#include "scenario.h"

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;

static void open_device(void) {
    cl_platform_id platform;
    EXPECT(clGetPlatformIDs(1, &platform, NULL) == CL_SUCCESS);
    EXPECT(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL) == CL_SUCCESS);
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    EXPECT(queue);
}

/* 8 + 1 + 2 + 4 MiB, in four allocations. */
static void kinds_of_memory(void) {
    open_device();
    cl_image_format format = {CL_RGBA, CL_UNORM_INT8};
    cl_mem buffer = clCreateBuffer(context, 0, 8 * MIB, NULL, NULL);
    cl_mem part = clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){0, MIB}, NULL);
    cl_mem view = clCreateImage(context, 0, &format,
                                &(cl_image_desc){CL_MEM_OBJECT_IMAGE1D_BUFFER, 1024, .buffer = buffer}, NULL, NULL);
    cl_mem image = clCreateImage(context, 0, &format, &(cl_image_desc){CL_MEM_OBJECT_IMAGE2D, 512, 512}, NULL, NULL);
    void *shared = clSVMAlloc(context, CL_MEM_READ_WRITE, 2 * MIB, 0),
         *queued = clSVMAlloc(context, CL_MEM_READ_WRITE, 4 * MIB, 0);
    cl_mem wrapper = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, 2 * MIB, shared, NULL);
    EXPECT(buffer && part && view && image && shared && queued && wrapper);
    clReleaseMemObject(wrapper);
    clSVMFree(context, shared);
    EXPECT(clEnqueueSVMFree(queue, 1, &queued, NULL, NULL, 0, NULL, NULL) == CL_SUCCESS);
    clFinish(queue);
    clReleaseMemObject(image);
    clReleaseMemObject(view);
    clReleaseMemObject(buffer); /* which its sub-buffer keeps alive */
}

static void too_large(void) {
    open_device();
    cl_int status;
    EXPECT(clCreateBuffer(context, 0, MIB, NULL, NULL));
    EXPECT(!clCreateBuffer(context, 0, 0, NULL, &status) && status == CL_INVALID_BUFFER_SIZE);
    EXPECT(!clCreateBuffer(context, CL_MEM_USE_HOST_PTR, MIB, NULL, &status) && status == CL_INVALID_HOST_PTR);
    EXPECT(!clCreateBuffer(context, 0, 4096 * GIB, NULL, &status));
    printf("status %d\n", status);
}

static cl_ulong allocation_limit(void) {
    cl_ulong limit_bytes;
    EXPECT(clGetDeviceInfo(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE, sizeof limit_bytes, &limit_bytes, NULL) == CL_SUCCESS);
    return limit_bytes;
}

static void over_the_limit(void) {
    open_device();
    EXPECT(!clCreateBuffer(context, 0, allocation_limit() + 4096, NULL, NULL));
    printf("%llu\n", (unsigned long long)allocation_limit());
}

/* The buffers are never touched, so they take none of the machine's memory. */
static void split_at_the_limit(void) {
    open_device();
    EXPECT(clCreateBuffer(context, 0, allocation_limit(), NULL, NULL));
    EXPECT(clCreateBuffer(context, 0, 4096, NULL, NULL));
}

/* The program did not ask for profiling, and must not see that it is on. */
static void unprofiled_queue(void) {
    open_device();
    cl_command_queue queues[] = {queue, clCreateCommandQueue(context, device, 0, NULL),
                                 clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, NULL)};
    cl_mem buffer = clCreateBuffer(context, 0, MIB, NULL, NULL);
    for (size_t i = 0; i < 3; i++) {
        cl_command_queue_properties properties;
        size_t array_size = 0;
        cl_event event;
        cl_ulong start;
        EXPECT(clGetCommandQueueInfo(queues[i], CL_QUEUE_PROPERTIES, sizeof properties, &properties, NULL) ==
               CL_SUCCESS);
        clGetCommandQueueInfo(queues[i], CL_QUEUE_PROPERTIES_ARRAY, 0, NULL, &array_size);
        EXPECT(clEnqueueFillBuffer(queues[i], buffer, "x", 1, 0, MIB, 0, NULL, &event) == CL_SUCCESS);
        clWaitForEvents(1, &event);
        printf("%d %zu %d\n", (int)properties, array_size,
               clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL));
        clReleaseEvent(event);
    }
}

SCENARIOS(SCENARIO(kinds_of_memory), SCENARIO(too_large), SCENARIO(over_the_limit), SCENARIO(split_at_the_limit),
          SCENARIO(unprofiled_queue))
