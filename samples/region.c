/* A benchmark that measures one region through the library, with no launcher.
 *
 *     build/samples/region && memprof stats region.bin
 */
#include <memprof.h>

#include "device.h"

static const char source[] = "kernel void twice(global float *in, global float *out) {"
                             "    size_t i = get_global_id(0); out[i] = 2 * in[i]; }";

static void iterate(const struct device *device, cl_mem input) {
    memprof_range_push("iteration");
    cl_mem output = clCreateBuffer(device->context, CL_MEM_READ_WRITE, 16 * MIB, NULL, NULL);
    run(device, "twice", input, output, 8 * MIB);
    clReleaseMemObject(output);
    memprof_range_pop();
}

int main(void) {
    struct device device = open_device(source);
    cl_mem input = clCreateBuffer(device.context, CL_MEM_READ_WRITE, 8 * MIB, NULL, NULL);
    iterate(&device, input); /* warm up, unrecorded */

    if (memprof_start(NULL) != 0)
        fprintf(stderr, "%s\n", memprof_last_error());
    for (int i = 0; i < 5; i++)
        iterate(&device, input);
    memprof_stop();

    struct memprof_usage usage = {.size = sizeof usage};
    for (int nth = 0; memprof_usage(nth, &usage) == 0; nth++)
        printf("%s:%d: peak %llu bytes, grew by %lld\n", usage.kind, usage.index, (unsigned long long)usage.peak_bytes,
               (long long)usage.growth_bytes);
    if (memprof_snapshot("region.bin") != 0) {
        fprintf(stderr, "%s\n", memprof_last_error());
        return 1;
    }
    clReleaseMemObject(input);
    return 0;
}
