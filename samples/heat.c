/* A plain OpenCL program that knows nothing of memprof: heat spreading along a rod.
 * It has two faults to find. Saving a checkpoint makes the peak, and every step leaks a buffer.
 *
 *     memprof record build/samples/heat
 */
#include "device.h"

enum { STEPS = 24, CHECKPOINT_STEP = 15 };
#define ROD_BYTES (24 * MIB)

static const char source[] = "kernel void flux(global float *t, global float *f) {"
                             "    size_t i = get_global_id(0); f[i] = i ? t[i - 1] - t[i] : 0; }"
                             "kernel void advance(global float *f, global float *t) {"
                             "    size_t i = get_global_id(0); t[i] += 0.25f * f[i]; }"
                             "kernel void square(global float *t, global float *r) {"
                             "    size_t i = get_global_id(0); r[i] = t[i] * t[i]; }";

static cl_mem create_rod(const struct device *device) {
    const float warm = 20;
    cl_mem rod = clCreateBuffer(device->context, CL_MEM_READ_WRITE, ROD_BYTES, NULL, NULL);
    check(clEnqueueFillBuffer(device->queue, rod, &warm, sizeof warm, 0, ROD_BYTES, 0, NULL, NULL), "warming the rod");
    return rod;
}

static void step(const struct device *device, cl_mem rod) {
    cl_mem flux = clCreateBuffer(device->context, CL_MEM_READ_WRITE, ROD_BYTES, NULL, NULL);
    run(device, "flux", rod, flux, ROD_BYTES);
    run(device, "advance", flux, rod, ROD_BYTES);
    clReleaseMemObject(flux);
}

static float measure_residual(const struct device *device, cl_mem rod) {
    float first;
    cl_mem squares = clCreateBuffer(device->context, CL_MEM_READ_WRITE, 2 * MIB, NULL, NULL);
    run(device, "square", rod, squares, 2 * MIB);
    check(clEnqueueReadBuffer(device->queue, squares, CL_TRUE, 0, sizeof first, &first, 0, NULL, NULL), "reading");
    return first; /* the leak: `squares` is never released */
}

static void save_checkpoint(const struct device *device, cl_mem rod) {
    cl_mem copies[3];
    for (size_t i = 0; i < 3; i++) {
        copies[i] = clCreateBuffer(device->context, CL_MEM_READ_WRITE, ROD_BYTES, NULL, NULL);
        check(clEnqueueCopyBuffer(device->queue, rod, copies[i], 0, 0, ROD_BYTES, 0, NULL, NULL), "copying");
        check(clFinish(device->queue), "copying");
    }
    for (size_t i = 0; i < 3; i++)
        clReleaseMemObject(copies[i]);
}

int main(void) {
    struct device device = open_device(source);
    cl_mem rod = create_rod(&device);
    float residual = 0;
    for (int i = 0; i < STEPS; i++) {
        step(&device, rod);
        residual = measure_residual(&device, rod);
        if (i == CHECKPOINT_STEP)
            save_checkpoint(&device, rod);
    }
    printf("residual after %d steps: %g\n", STEPS, residual);
    clReleaseMemObject(rod);
    return 0;
}
