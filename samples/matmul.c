/* A benchmark for `memprof bench`: matmul M K N WARMUP REPEATS */
#include <memprof.h>

#include "device.h"

static const char *const source =
    "kernel void multiply(global const float *a, global const float *b, global float *c, int k) {"
    "    size_t row = get_global_id(0), column = get_global_id(1), n = get_global_size(1);"
    "    float sum = 0;"
    "    for (int i = 0; i < k; i++) sum += a[row * k + i] * b[i * n + column];"
    "    c[row * n + column] = sum;"
    "}";

static cl_mem matrix(const struct device *device, size_t rows, size_t columns) {
    cl_int status;
    size_t bytes = rows * columns * sizeof(float);
    cl_mem buffer = clCreateBuffer(device->context, CL_MEM_READ_WRITE, bytes, NULL, &status);
    check(status, "clCreateBuffer");
    check(clEnqueueFillBuffer(device->queue, buffer, &(float){1}, sizeof(float), 0, bytes, 0, NULL, NULL),
          "clEnqueueFillBuffer");
    return buffer;
}

int main(int count, char **arguments) {
    if (count != 6) {
        fputs("usage: matmul M K N WARMUP REPEATS\n", stderr);
        return 2;
    }
    size_t m = strtoul(arguments[1], NULL, 10), k = strtoul(arguments[2], NULL, 10),
           n = strtoul(arguments[3], NULL, 10);
    size_t warmup = strtoul(arguments[4], NULL, 10), repeats = strtoul(arguments[5], NULL, 10);
    struct device device = open_device(source);
    cl_mem matrices[] = {matrix(&device, m, k), matrix(&device, k, n), matrix(&device, m, n)};
    cl_kernel kernel = clCreateKernel(device.program, "multiply", NULL);
    for (cl_uint i = 0; i < 3; i++)
        check(clSetKernelArg(kernel, i, sizeof(cl_mem), &matrices[i]), "clSetKernelArg");
    check(clSetKernelArg(kernel, 3, sizeof(cl_int), &(cl_int){(cl_int)k}), "clSetKernelArg");
    for (size_t i = 0; i < warmup + repeats; i++) {
        memprof_range_push(i < warmup ? "warm-up" : "benchmark");
        check(clEnqueueNDRangeKernel(device.queue, kernel, 2, NULL, (size_t[]){m, n}, NULL, 0, NULL, NULL),
              "clEnqueueNDRangeKernel");
        check(clFinish(device.queue), "clFinish");
        memprof_range_pop();
    }
    return 0;
}
