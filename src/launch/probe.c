#include "launch/probe.h"

#include <dlfcn.h>
#include <link.h>
#include <stdint.h>
#include <stdio.h>

#include "base/text.h"

/* Opens the first of the libraries that is there. It joins the global scope, and calls are looked up in that scope, so
 * that an interposer sees them as it would a program's. */
static bool open_first(const char *what, const char *const *names) {
    for (; *names; names++) {
        void *library = dlopen(*names, RTLD_LAZY | RTLD_GLOBAL);
        struct link_map *map;
        if (library && dlinfo(library, RTLD_DI_LINKMAP, (void *)&map) == 0) {
            printf("  %-10s %s\n", what, map->l_name);
            return true;
        }
    }
    return false;
}

/* Calls a function by its name, and gives its status, or -1 if there is no such function. */
#define CALL(name, parameters, ...)                                                                                    \
    (dlsym(RTLD_DEFAULT, name) ? ((int(*) parameters)dlsym(RTLD_DEFAULT, name))(__VA_ARGS__) : -1)

static void show_device(int index, const char *name) {
    printf("  device %-3d %s\n", index, name);
}

static enum probe_result failed(enum probe_result result, const char *call, int status) {
    printf("  %-10s %s gave error %d\n", "error", call, status);
    return result;
}

static int show_cupti(struct dl_phdr_info *module, size_t size, void *unused) {
    (void)size;
    (void)unused;
    if (text_starts(text_base_name(module->dlpi_name), "libcupti.so"))
        printf("  %-10s %s\n", "CUPTI", module->dlpi_name);
    return 0;
}

static enum probe_result probe_cuda(void) {
    int count = 0, version = 0, status;
    char name[256];
    if (!open_first("driver", (const char *const[]){"libcuda.so.1", NULL}))
        return PROBE_NO_RUNTIME;
    if (CALL("cuDriverGetVersion", (int *), &version) == 0)
        printf("  %-10s CUDA %d.%d\n", "version", version / 1000, version % 1000 / 10);
    status = CALL("cuInit", (unsigned), 0);
    if (status == 0)
        status = CALL("cuDeviceGetCount", (int *), &count);
    if (status != 0 || !count)
        return failed(PROBE_NO_DEVICE, "cuInit", status);
    dl_iterate_phdr(show_cupti, NULL);
    for (int i = 0; i < count; i++)
        if (CALL("cuDeviceGetName", (char *, int, int), name, sizeof name, i) == 0)
            show_device(i, name);
    void *context = NULL;
    uint64_t address;
    status = CALL("cuDevicePrimaryCtxRetain", (void **, int), &context, 0);
    if (status == 0)
        status = CALL("cuCtxSetCurrent", (void *), context);
    if (status == 0)
        status = CALL("cuMemAlloc_v2", (uint64_t *, size_t), &address, PROBE_BYTES);
    if (status != 0)
        return failed(PROBE_CANNOT_ALLOCATE, "cuMemAlloc", status);
    return PROBE_ALLOCATED;
}

static enum probe_result probe_hip(void) {
    int count = 0, version = 0, status;
    char name[256];
    if (!open_first("runtime", (const char *const[]){"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5",
                                                     "/opt/rocm/lib/libamdhip64.so", NULL}))
        return PROBE_NO_RUNTIME;
    if (CALL("hipRuntimeGetVersion", (int *), &version) == 0)
        printf("  %-10s HIP %d.%d\n", "version", version / 10000000, version / 100000 % 100);
    status = CALL("hipGetDeviceCount", (int *), &count);
    if (status != 0 || !count)
        return failed(PROBE_NO_DEVICE, "hipGetDeviceCount", status);
    for (int i = 0; i < count; i++)
        if (CALL("hipDeviceGetName", (char *, int, int), name, sizeof name, i) == 0)
            show_device(i, name);
    void *address;
    status = CALL("hipMalloc", (void **, size_t), &address, PROBE_BYTES);
    return status ? failed(PROBE_CANNOT_ALLOCATE, "hipMalloc", status) : PROBE_ALLOCATED;
}

static enum probe_result probe_opencl(void) {
    enum { MOST = 16, DEVICE_NAME = 0x102b };
    void *platforms[MOST], *devices[MOST], *first = NULL;
    unsigned platform_count = 0, count = 0;
    char name[256];
    if (!open_first("loader", (const char *const[]){"libOpenCL.so.1", NULL}))
        return PROBE_NO_RUNTIME;
    int status = CALL("clGetPlatformIDs", (unsigned, void **, unsigned *), MOST, platforms, &platform_count);
    int shown = 0;
    for (unsigned p = 0; !status && p < platform_count && p < MOST; p++) {
        if (CALL("clGetDeviceIDs", (void *, uint64_t, unsigned, void **, unsigned *), platforms[p], UINT32_MAX, MOST,
                 devices, &count) != 0)
            continue;
        for (unsigned d = 0; d < count && d < MOST; d++) {
            if (!first)
                first = devices[d];
            if (CALL("clGetDeviceInfo", (void *, unsigned, size_t, void *, size_t *), devices[d], DEVICE_NAME,
                     sizeof name, name, NULL) == 0)
                show_device(shown++, name);
        }
    }
    if (!first)
        return failed(PROBE_NO_DEVICE, "clGetPlatformIDs", status);
    void *(*create_context)(void *, unsigned, void **, void *, void *, int *) =
        (__typeof__(create_context))dlsym(RTLD_DEFAULT, "clCreateContext");
    void *(*create_buffer)(void *, uint64_t, size_t, void *, int *) =
        (__typeof__(create_buffer))dlsym(RTLD_DEFAULT, "clCreateBuffer");
    void *context = create_context(NULL, 1, &first, NULL, NULL, &status);
    if (!context || !create_buffer(context, 0, PROBE_BYTES, NULL, &status))
        return failed(PROBE_CANNOT_ALLOCATE, "clCreateBuffer", status);
    return PROBE_ALLOCATED;
}

enum probe_result probe_runtime(const char *backend) {
    if (text_is(backend, "cuda"))
        return probe_cuda();
    if (text_is(backend, "hip"))
        return probe_hip();
    return probe_opencl();
}
