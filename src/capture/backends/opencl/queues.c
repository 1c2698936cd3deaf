#include "capture/backends/opencl/queues.h"

#include <stdlib.h>
#include <string.h>

#include "base/kept.h"
#include "base/map.h"
#include "capture/backends/opencl/devices.h"

enum { MAX_PROPERTIES = 17 };

struct known_queue {
    struct opencl_queue queue;
    bool hides_profiling;
    size_t property_count; /* as the program gave them, with the closing zero */
    cl_queue_properties properties[MAX_PROPERTIES];
};

/* Handle -> known_queue. An entry is replaced when its handle is used again. */
static struct map queues;

static bool look_up(cl_command_queue handle, struct known_queue *known) {
    pthread_mutex_lock(&opencl_lock);
    const struct known_queue *found = (const void *)(uintptr_t)map_get(&queues, (uintptr_t)handle);
    if (found)
        *known = *found;
    pthread_mutex_unlock(&opencl_lock);
    return found;
}

static cl_command_queue remember(cl_command_queue handle, cl_device_id device, struct known_queue *known) {
    KEEP_ERRNO;
    static atomic_uint streams;
    struct known_queue *copy = handle ? kept_allocate(sizeof *copy) : NULL;
    if (!copy)
        return handle;
    known->queue = (struct opencl_queue){opencl_device_index(device), ++streams};
    *copy = *known;
    pthread_mutex_lock(&opencl_lock);
    void *unused = (void *)(uintptr_t)map_take(&queues, (uintptr_t)handle);
    bool kept = map_try_put(&queues, (uintptr_t)handle, (uintptr_t)copy);
    pthread_mutex_unlock(&opencl_lock);
    kept_free(unused);
    if (!kept)
        kept_free(copy);
    return handle;
}

bool opencl_queue_of(cl_command_queue handle, struct opencl_queue *queue) {
    struct known_queue known = {.queue.device = -1};
    cl_device_id device;
    if (!look_up(handle, &known) &&
        opencl.clGetCommandQueueInfo(handle, CL_QUEUE_DEVICE, sizeof(cl_device_id), &device, NULL) == CL_SUCCESS)
        remember(handle, device, &known);
    *queue = known.queue;
    return queue->device >= 0;
}

cl_command_queue hook_clCreateCommandQueue(cl_context context, cl_device_id device,
                                           cl_command_queue_properties properties, cl_int *status) {
    cl_command_queue handle = NULL;
    if (!(properties & CL_QUEUE_PROFILING_ENABLE) && !recorder_choices()->no_kernels)
        handle = opencl.clCreateCommandQueue(context, device, properties | CL_QUEUE_PROFILING_ENABLE, status);
    struct known_queue known = {.hides_profiling = handle != NULL};
    if (!handle)
        handle = opencl.clCreateCommandQueue(context, device, properties, status);
    return remember(handle, device, &known);
}

/* False if profiling is on already, or the queue is one to leave alone. */
static bool add_profiling(const cl_queue_properties *asked, struct known_queue *known, cl_queue_properties *changed) {
    size_t count = 0, bits_at = 0;
    for (; asked && asked[count]; count += 2) {
        if (count + 3 > MAX_PROPERTIES)
            return false;
        changed[count] = known->properties[count] = asked[count];
        changed[count + 1] = known->properties[count + 1] = asked[count + 1];
        if (asked[count] == CL_QUEUE_PROPERTIES)
            bits_at = count + 1;
    }
    known->property_count = asked ? count + 1 : 0;
    if (!bits_at) {
        changed[count] = CL_QUEUE_PROPERTIES;
        bits_at = count + 1;
    }
    if (changed[bits_at] & (CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE))
        return false;
    changed[bits_at] |= CL_QUEUE_PROFILING_ENABLE;
    return true;
}

cl_command_queue hook_clCreateCommandQueueWithProperties(cl_context context, cl_device_id device,
                                                         const cl_queue_properties *properties, cl_int *status) {
    struct known_queue known = {0};
    cl_queue_properties changed[MAX_PROPERTIES + 2] = {0};
    cl_command_queue handle = NULL;
    if (!recorder_choices()->no_kernels && add_profiling(properties, &known, changed))
        handle = opencl.clCreateCommandQueueWithProperties(context, device, changed, status);
    known.hides_profiling = handle != NULL;
    if (!handle)
        handle = opencl.clCreateCommandQueueWithProperties(context, device, properties, status);
    return remember(handle, device, &known);
}

cl_int hook_clGetCommandQueueInfo(cl_command_queue queue, cl_command_queue_info name, size_t room, void *value,
                                  size_t *size) {
    struct known_queue known;
    bool hides = look_up(queue, &known) && known.hides_profiling;
    size_t needed;
    if (hides && name == CL_QUEUE_PROPERTIES_ARRAY &&
        opencl.clGetCommandQueueInfo(queue, name, 0, NULL, &needed) == CL_SUCCESS) {
        needed = known.property_count * sizeof *known.properties;
        if (value && room < needed)
            return CL_INVALID_VALUE;
        if (value)
            memcpy(value, known.properties, needed);
        if (size)
            *size = needed;
        return CL_SUCCESS;
    }
    cl_int status = opencl.clGetCommandQueueInfo(queue, name, room, value, size);
    if (hides && name == CL_QUEUE_PROPERTIES && value && status == CL_SUCCESS)
        *(cl_command_queue_properties *)value &= ~(cl_command_queue_properties)CL_QUEUE_PROFILING_ENABLE;
    return status;
}

cl_int hook_clGetEventProfilingInfo(cl_event event, cl_profiling_info name, size_t room, void *value, size_t *size) {
    cl_command_queue queue;
    struct known_queue known;
    if (opencl.clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof(cl_command_queue), &queue, NULL) == CL_SUCCESS &&
        look_up(queue, &known) && known.hides_profiling)
        return CL_PROFILING_INFO_NOT_AVAILABLE;
    return opencl.clGetEventProfilingInfo(event, name, room, value, size);
}
