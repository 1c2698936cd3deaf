/* Blocks that all come from one function, and that the program names. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <memprof.h>

#include "tests/programs/scenario.h"

static APART void allocate(int number, size_t size, const char *name) {
    memprof_track_alloc(0, AT(number), size, NULL);
    if (name)
        EXPECT(memprof_name_block(AT(number), name) == 0);
}

/* At the peak: 30 MiB of weights, 25 of cache, 20 of scratch and 1 with no name. */
static void one_function(void) {
    allocate(1, 10 * MIB, "weights");
    allocate(2, 20 * MIB, "weights");
    allocate(3, 25 * MIB, "to be renamed");
    allocate(4, MIB, NULL);
    allocate(5, 20 * MIB, "scratch");
    memprof_track_free(0, AT(5));
    EXPECT(memprof_name_block(AT(3), "cache") == 0);
    for (int step = 0; step < 20; step++) {
        allocate(5, MIB, "after the peak");
        memprof_track_free(0, AT(5));
    }
    EXPECT(memprof_name_block(AT(5), "freed") == MEMPROF_ERROR_ARGUMENT);
    EXPECT(strstr(memprof_last_error(), "no live block"));
    EXPECT(memprof_name_block(AT(1), NULL) == MEMPROF_ERROR_ARGUMENT);
}

static void before_the_region(void) {
    allocate(1, 10 * MIB, "weights");
    EXPECT(memprof_start(NULL) == 0);
    allocate(2, 9 * MIB, "scratch");
    EXPECT(memprof_stop() == 0);
    EXPECT(memprof_snapshot("snap.bin") == 0);
}

static void opencl_buffers(void) {
    cl_platform_id platform;
    cl_device_id device;
    EXPECT(clGetPlatformIDs(1, &platform, NULL) == CL_SUCCESS);
    EXPECT(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL) == CL_SUCCESS);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    const char *const names[] = {"a", "b", "c"};
    for (size_t i = 0; i < 3; i++) {
        cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, (i + 4) * MIB, NULL, NULL);
        EXPECT(memprof_name_block(buffer, names[i]) == 0);
    }
}

/* c10::Device */
struct torch_device {
    int8_t type, index;
};

/* Makes the calls that PyTorch's allocator for the given type of device makes: 3 MiB and 5 MiB in a 20 MiB segment. */
static void tensors_of_type(void) {
    void (*report)(const void *, int64_t, size_t, size_t, struct torch_device) =
        dlsym(RTLD_DEFAULT, "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE");
    struct torch_device device = {.type = (int8_t)strtol(arguments[0], NULL, 10), .index = 1};
    report(AT(1), 3 * MIB, 3 * MIB, 20 * MIB, device);
    report(AT(2), 5 * MIB, 8 * MIB, 20 * MIB, device);
    report(AT(1), -3 * (int64_t)MIB, 5 * MIB, 20 * MIB, device);
}

SCENARIOS(SCENARIO(one_function), SCENARIO(before_the_region), SCENARIO(opencl_buffers), SCENARIO(tensors_of_type))
