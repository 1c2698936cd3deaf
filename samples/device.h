/* The OpenCL set-up that the samples share. */
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

#define MIB ((size_t)1 << 20)

struct device {
    cl_context context;
    cl_command_queue queue;
    cl_program program;
};

static inline void check(cl_int status, const char *what) {
    if (status != CL_SUCCESS) {
        fprintf(stderr, "%s failed with OpenCL error %d\n", what, status);
        exit(1);
    }
}

/* The first device of the first platform, with `source` built for it. */
static inline struct device open_device(const char *source) {
    cl_platform_id platform;
    cl_device_id id;
    cl_int status;
    struct device device;
    check(clGetPlatformIDs(1, &platform, NULL), "finding a platform");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &id, NULL), "finding a device");
    device.context = clCreateContext(NULL, 1, &id, NULL, NULL, &status);
    check(status, "creating a context");
    device.queue = clCreateCommandQueue(device.context, id, 0, &status);
    check(status, "creating a queue");
    device.program = clCreateProgramWithSource(device.context, 1, &source, NULL, &status);
    check(clBuildProgram(device.program, 1, &id, "", NULL, NULL), "building the kernels");
    return device;
}

/* Runs a kernel of two buffers over `bytes` of floats, and waits for it. */
static inline void run(const struct device *device, const char *name, cl_mem from, cl_mem to, size_t bytes) {
    cl_int status;
    cl_kernel kernel = clCreateKernel(device->program, name, &status);
    check(status, name);
    size_t items = bytes / sizeof(float), group = 64;
    check(clSetKernelArg(kernel, 0, sizeof(cl_mem), &from), name);
    check(clSetKernelArg(kernel, 1, sizeof(cl_mem), &to), name);
    check(clEnqueueNDRangeKernel(device->queue, kernel, 1, NULL, &items, &group, 0, NULL, NULL), name);
    check(clFinish(device->queue), name);
    clReleaseKernel(kernel);
}
