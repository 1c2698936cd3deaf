/* OpenCL programs with a planted fault, and with a further argument their healthy twins. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <memprof.h>
#include <unistd.h>

#include "scenario.h"

static cl_context context;

static void open_device(void) {
    cl_platform_id platform;
    cl_device_id device;
    EXPECT(clGetPlatformIDs(1, &platform, NULL) == CL_SUCCESS);
    EXPECT(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL) == CL_SUCCESS);
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
}

#define BUFFER(size) clCreateBuffer(context, CL_MEM_READ_WRITE, size, NULL, NULL)

static void train(int has_ranges) {
    open_device();
    for (volatile int layer = 0; layer < 30; layer++)
        EXPECT(BUFFER(MIB));
    for (volatile int step = 0; step < 60; step++) {
        if (has_ranges)
            memprof_range_push("step");
        if (step < 2)
            EXPECT(BUFFER(4 * MIB));
        cl_mem scratch = BUFFER(8 * MIB);
        cl_mem result = BUFFER(64 * KIB); /* the leak */
        clReleaseMemObject(scratch);
        if (arguments[0])
            clReleaseMemObject(result);
        if (has_ranges)
            memprof_range_pop();
    }
}

static void leak(void) {
    train(0);
}

static void leak_in_ranges(void) {
    train(1);
}

static void churn(void) {
    open_device();
    cl_mem scratch = NULL;
    for (volatile int i = 0; i < 50000; i++) {
        scratch = scratch ? scratch : BUFFER(MIB); /* the churn */
        if (!arguments[0]) {
            clReleaseMemObject(scratch);
            scratch = NULL;
        }
    }
}

static void ranks(void) {
    const char *rank = getenv("OMPI_COMM_WORLD_RANK");
    open_device();
    EXPECT(BUFFER(16 * MIB));
    if (!arguments[0] && rank && strcmp(rank, "2") == 0)
        EXPECT(BUFFER(24 * MIB)); /* the heavy rank */
}

SCENARIOS(SCENARIO(leak), SCENARIO(leak_in_ranges), SCENARIO(churn), SCENARIO(ranks))
