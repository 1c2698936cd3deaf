#include "capture/backends/opencl/devices.h"

enum { MAX_DEVICES = SPOOL_MAX_DEVICES };

static cl_device_id _Atomic by_index[MAX_DEVICES];
static _Atomic uint64_t allocation_limits[MAX_DEVICES];

static int known_index(cl_device_id device) {
    for (int index = 0; index < MAX_DEVICES; index++)
        if (by_index[index] == device)
            return index;
    return -1;
}

/* Other platforms are not asked, since asking can start up a device that the program does not use. */
static int place_in_platform(cl_device_id device) {
    cl_platform_id platform;
    cl_device_id siblings[MAX_DEVICES];
    cl_uint count = 0;
    if (opencl.clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform, NULL) != CL_SUCCESS)
        return -1;
    opencl.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MAX_DEVICES, siblings, &count);
    for (cl_uint i = 0; i < count && i < MAX_DEVICES; i++)
        if (siblings[i] == device)
            return (int)i;
    return 0;
}

static void describe(cl_device_id device, int index) {
    char name[256] = "";
    cl_ulong total_bytes = 0;
    opencl.clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name - 1, name, NULL);
    opencl.clGetDeviceInfo(device, CL_DEVICE_GLOBAL_MEM_SIZE, sizeof total_bytes, &total_bytes, NULL);
    cl_ulong limit_bytes = 0;
    opencl.clGetDeviceInfo(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE, sizeof limit_bytes, &limit_bytes, NULL);
    allocation_limits[index] = limit_bytes;
    recorder_describe_device((struct device_key){DEVICE_OPENCL, index},
                             &(struct device_description){.name = name,
                                                          .total_bytes = total_bytes,
                                                          .unknown = UNKNOWN_ADDRESSES | UNKNOWN_STREAMS});
}

static cl_device_id root_of(cl_device_id device) {
    cl_device_id parent;
    while (opencl.clGetDeviceInfo(device, CL_DEVICE_PARENT_DEVICE, sizeof(cl_device_id), &parent, NULL) == CL_SUCCESS &&
           parent)
        device = parent;
    return device;
}

int opencl_device_index(cl_device_id device) {
    if (!device)
        return -1;
    int index = known_index(device);
    if (index < 0) {
        device = root_of(device);
        index = known_index(device);
    }
    if (index >= 0)
        return index;
    /* It takes its place in its platform, or the next one that no other platform's device has taken. */
    for (index = place_in_platform(device); index >= 0 && index < MAX_DEVICES; index++) {
        cl_device_id holder = NULL;
        if (atomic_compare_exchange_strong(&by_index[index], &holder, device))
            describe(device, index);
        if (!holder || holder == device)
            return index;
    }
    return -1;
}

int opencl_context_index(cl_context context) {
    cl_device_id devices[MAX_DEVICES];
    size_t size = 0;
    if (!context ||
        opencl.clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof devices, devices, &size) != CL_SUCCESS || !size)
        return -1;
    static atomic_bool noted;
    if (size > sizeof(cl_device_id) && !atomic_exchange(&noted, true))
        recorder_note("An OpenCL context has several devices. OpenCL does not say which holds a buffer, so they are "
                      "all counted on the context's first.");
    return opencl_device_index(devices[0]);
}

uint64_t opencl_allocation_limit(int index) {
    return allocation_limits[index];
}

void opencl_devices_forked(void) {
    for (int index = 0; index < MAX_DEVICES; index++)
        by_index[index] = NULL;
}
