#include "capture/backends/opencl/memory.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/map.h"
#include "capture/backends/opencl/devices.h"
#include "capture/recorder/waits.h"

/* Memory objects have no address, so each gets one that is never used again and that no pointer can equal.
 * It carries the device, and so is all that the destructor callback needs. */
#define OBJECT_BASE (UINT64_C(1) << 63)
enum { DEVICE_SHIFT = 55, OBJECT_ALIGNMENT = 256 };

/* Pointer -> device index + 1. */
static struct map shared_memory;
/* Memory object -> its address. */
static struct map addresses;
/* Memory object -> how many references the program has. The runtime's own count includes those of queued commands. */
static struct map references;

static struct device_key key_of(int device) {
    return (struct device_key){DEVICE_OPENCL, device};
}

static struct device_key key_of_address(uint64_t address) {
    return key_of((int)((address & ~OBJECT_BASE) >> DEVICE_SHIFT));
}

/* NULL for an error that has nothing to do with a lack of memory. */
static const char *failure_detail(cl_int status, uint64_t size_bytes) {
    switch (status) {
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
        return "CL_MEM_OBJECT_ALLOCATION_FAILURE";
    case CL_OUT_OF_RESOURCES:
        return "CL_OUT_OF_RESOURCES";
    case CL_OUT_OF_HOST_MEMORY:
        return "CL_OUT_OF_HOST_MEMORY";
    case CL_INVALID_BUFFER_SIZE:
        return size_bytes ? "CL_INVALID_BUFFER_SIZE: more than the device allows in one allocation" : NULL;
    default:
        return NULL;
    }
}

void opencl_failure(int device, uint64_t size_bytes, cl_int status) {
    const char *detail = failure_detail(status, size_bytes);
    if (detail && device >= 0)
        recorder_failure(&(struct failed_allocation){.device = key_of(device),
                                                     .size_bytes = size_bytes,
                                                     .limit_bytes = opencl_allocation_limit(device),
                                                     .detail = detail});
}

/* Queued commands hold references too, so this, and not the program's last release, is when the memory goes. */
static void CL_CALLBACK on_destroyed(cl_mem object, void *argument) {
    uint64_t address = (uintptr_t)argument;
    pthread_mutex_lock(&opencl_lock);
    map_take(&addresses, (uintptr_t)object);
    map_take(&references, (uintptr_t)object);
    pthread_mutex_unlock(&opencl_lock);
    recorder_free(&(struct allocation){.device = key_of_address(address), .address = address}, NULL);
}

uint64_t opencl_block_address(uint64_t object) {
    pthread_mutex_lock(&opencl_lock);
    uint64_t address = map_get(&addresses, object);
    pthread_mutex_unlock(&opencl_lock);
    return address;
}

cl_int hook_clRetainMemObject(cl_mem object) {
    cl_int status = opencl.clRetainMemObject(object);
    KEEP_ERRNO;
    pthread_mutex_lock(&opencl_lock);
    uint64_t count = map_get(&references, (uintptr_t)object);
    if (count && status == CL_SUCCESS)
        map_try_put(&references, (uintptr_t)object, count + 1);
    pthread_mutex_unlock(&opencl_lock);
    return status;
}

/* The object's address if that was the program's last reference, or else 0. */
static uint64_t drop_reference(cl_mem object) {
    KEEP_ERRNO;
    pthread_mutex_lock(&opencl_lock);
    uint64_t count = map_take(&references, (uintptr_t)object);
    if (count > 1)
        map_try_put(&references, (uintptr_t)object, count - 1);
    uint64_t address = count == 1 ? map_get(&addresses, (uintptr_t)object) : 0;
    pthread_mutex_unlock(&opencl_lock);
    return address;
}

cl_int hook_clReleaseMemObject(cl_mem object) {
    uint64_t address = drop_reference(object);
    cl_int status = opencl.clReleaseMemObject(object);
    /* Most are gone by now. No address is used twice, so this cannot be taken for a later object. */
    if (address && status == CL_SUCCESS && opencl_block_address((uintptr_t)object) == address)
        recorder_block_released(key_of_address(address), address);
    return status;
}

/* The program may go on using a buffer through a view of it, so its release says nothing. */
static void note_view_of(cl_mem parent) {
    KEEP_ERRNO;
    pthread_mutex_lock(&opencl_lock);
    map_take(&references, (uintptr_t)parent);
    pthread_mutex_unlock(&opencl_lock);
}

cl_mem hook_clCreateSubBuffer(cl_mem parent, cl_mem_flags flags, cl_buffer_create_type type, const void *part,
                              cl_int *status) {
    note_view_of(parent);
    return opencl.clCreateSubBuffer(parent, flags, type, part, status);
}

/* A sub-buffer, an image made from a buffer, and a buffer over shared virtual memory own nothing new. */
static bool owns_memory(cl_mem object) {
    cl_mem parent = NULL;
    cl_bool over_shared_memory = CL_FALSE;
    void *host = NULL;
    opencl.clGetMemObjectInfo(object, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof(cl_mem), &parent, NULL);
    opencl.clGetMemObjectInfo(object, CL_MEM_HOST_PTR, sizeof host, &host, NULL);
    if (host) {
        opencl.clGetMemObjectInfo(object, CL_MEM_USES_SVM_POINTER, sizeof over_shared_memory, &over_shared_memory,
                                  NULL);
        pthread_mutex_lock(&opencl_lock);
        over_shared_memory |= map_get(&shared_memory, (uintptr_t)host) != 0;
        pthread_mutex_unlock(&opencl_lock);
    }
    return !parent && !over_shared_memory;
}

struct creation {
    cl_context context;
    uint64_t asked_bytes; /* 0 for a view of another object */
    uint64_t start_ns;
    cl_int status;
};

static struct creation begin(cl_context context, uint64_t asked_bytes) {
    return (struct creation){
        .context = context, .asked_bytes = asked_bytes, .start_ns = clock_now_ns(), .status = CL_SUCCESS};
}

static void record_object(const struct creation *creation, cl_mem object) {
    static _Atomic uint64_t next_offset;
    uint64_t driver_ns = clock_now_ns() - creation->start_ns;
    int device = opencl_context_index(creation->context);
    size_t size = 0;
    if (device < 0 || !owns_memory(object))
        return;
    if (opencl.clGetMemObjectInfo(object, CL_MEM_SIZE, sizeof size, &size, NULL) != CL_SUCCESS || !size)
        size = creation->asked_bytes;
    uint64_t offset =
        atomic_fetch_add(&next_offset, round_up(size + 1, OBJECT_ALIGNMENT)) % (UINT64_C(1) << DEVICE_SHIFT);
    uint64_t address = OBJECT_BASE | (uint64_t)device << DEVICE_SHIFT | offset;
    if (!opencl.clSetMemObjectDestructorCallback ||
        opencl.clSetMemObjectDestructorCallback(object, on_destroyed, (void *)(uintptr_t)address) != CL_SUCCESS) {
        recorder_lose(LOST_EVENTS, 1);
        return;
    }
    pthread_mutex_lock(&opencl_lock);
    map_try_put(&addresses, (uintptr_t)object, address);
    map_try_put(&references, (uintptr_t)object, 1);
    pthread_mutex_unlock(&opencl_lock);
    recorder_alloc(
        &(struct allocation){.device = key_of(device), .address = address, .size_bytes = size, .driver_ns = driver_ns});
}

static cl_mem finish(const struct creation *creation, cl_mem object, cl_int *status) {
    KEEP_ERRNO;
    if (status)
        *status = creation->status;
    if (object && creation->asked_bytes)
        record_object(creation, object);
    else if (!object && creation->status != CL_INVALID_CONTEXT)
        opencl_failure(opencl_context_index(creation->context), creation->asked_bytes, creation->status);
    return object;
}

static uint64_t pixel_bytes(const cl_image_format *format) {
    uint64_t channel;
    switch (format->image_channel_data_type) {
    case CL_UNORM_SHORT_565:
    case CL_UNORM_SHORT_555:
        return 2;
    case CL_UNORM_INT_101010:
    case CL_UNORM_INT_101010_2:
        return 4;
    case CL_SNORM_INT8:
    case CL_UNORM_INT8:
    case CL_SIGNED_INT8:
    case CL_UNSIGNED_INT8:
        channel = 1;
        break;
    case CL_SIGNED_INT32:
    case CL_UNSIGNED_INT32:
    case CL_FLOAT:
        channel = 4;
        break;
    default:
        channel = 2;
    }
    switch (format->image_channel_order) {
    case CL_R:
    case CL_A:
    case CL_INTENSITY:
    case CL_LUMINANCE:
    case CL_DEPTH:
        return channel;
    case CL_RG:
    case CL_RA:
    case CL_Rx:
        return 2 * channel;
    case CL_RGB:
    case CL_RGx:
    case CL_sRGB:
        return 3 * channel;
    default:
        return 4 * channel;
    }
}

static uint64_t image_bytes(const cl_image_format *format, const cl_image_desc *shape) {
    if (!format || !shape || shape->buffer)
        return 0;
    cl_mem_object_type type = shape->image_type;
    bool has_rows =
        type == CL_MEM_OBJECT_IMAGE2D || type == CL_MEM_OBJECT_IMAGE2D_ARRAY || type == CL_MEM_OBJECT_IMAGE3D;
    bool is_array = type == CL_MEM_OBJECT_IMAGE1D_ARRAY || type == CL_MEM_OBJECT_IMAGE2D_ARRAY;
    uint64_t bytes = pixel_bytes(format) * shape->image_width;
    if (has_rows)
        bytes *= shape->image_height;
    if (type == CL_MEM_OBJECT_IMAGE3D)
        bytes *= shape->image_depth;
    if (is_array)
        bytes *= shape->image_array_size;
    return bytes;
}

cl_mem hook_clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host, cl_int *status) {
    struct creation creation = begin(context, size);
    return finish(&creation, opencl.clCreateBuffer(context, flags, size, host, &creation.status), status);
}

cl_mem hook_clCreateBufferWithProperties(cl_context context, const cl_mem_properties *properties, cl_mem_flags flags,
                                         size_t size, void *host, cl_int *status) {
    struct creation creation = begin(context, size);
    return finish(&creation,
                  opencl.clCreateBufferWithProperties(context, properties, flags, size, host, &creation.status),
                  status);
}

cl_mem hook_clCreateImage(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                          const cl_image_desc *shape, void *host, cl_int *status) {
    if (shape)
        note_view_of(shape->buffer);
    struct creation creation = begin(context, image_bytes(format, shape));
    return finish(&creation, opencl.clCreateImage(context, flags, format, shape, host, &creation.status), status);
}

cl_mem hook_clCreateImageWithProperties(cl_context context, const cl_mem_properties *properties, cl_mem_flags flags,
                                        const cl_image_format *format, const cl_image_desc *shape, void *host,
                                        cl_int *status) {
    if (shape)
        note_view_of(shape->buffer);
    struct creation creation = begin(context, image_bytes(format, shape));
    return finish(&creation,
                  opencl.clCreateImageWithProperties(context, properties, flags, format, shape, host, &creation.status),
                  status);
}

cl_mem hook_clCreateImage2D(cl_context context, cl_mem_flags flags, const cl_image_format *format, size_t width,
                            size_t height, size_t row, void *host, cl_int *status) {
    struct creation creation = begin(context, format ? pixel_bytes(format) * width * height : 0);
    return finish(&creation, opencl.clCreateImage2D(context, flags, format, width, height, row, host, &creation.status),
                  status);
}

cl_mem hook_clCreateImage3D(cl_context context, cl_mem_flags flags, const cl_image_format *format, size_t width,
                            size_t height, size_t depth, size_t row, size_t slice, void *host, cl_int *status) {
    struct creation creation = begin(context, format ? pixel_bytes(format) * width * height * depth : 0);
    return finish(
        &creation,
        opencl.clCreateImage3D(context, flags, format, width, height, depth, row, slice, host, &creation.status),
        status);
}

cl_mem hook_clCreatePipe(cl_context context, cl_mem_flags flags, cl_uint packet_size, cl_uint packets,
                         const cl_pipe_properties *properties, cl_int *status) {
    struct creation creation = begin(context, (uint64_t)packet_size * packets);
    return finish(&creation, opencl.clCreatePipe(context, flags, packet_size, packets, properties, &creation.status),
                  status);
}

/* clSVMAlloc gives no reason for a failure, so the other causes have to be ruled out. */
static bool is_valid_request(cl_context context, cl_svm_mem_flags flags, size_t size, cl_uint alignment) {
    cl_device_id devices[SPOOL_MAX_DEVICES];
    cl_device_svm_capabilities has = 0;
    if (opencl.clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof devices, devices, NULL) == CL_SUCCESS)
        opencl.clGetDeviceInfo(devices[0], CL_DEVICE_SVM_CAPABILITIES, sizeof has, &has, NULL);
    cl_device_svm_capabilities needs = CL_DEVICE_SVM_COARSE_GRAIN_BUFFER |
                                       (flags & CL_MEM_SVM_FINE_GRAIN_BUFFER ? CL_DEVICE_SVM_FINE_GRAIN_BUFFER : 0) |
                                       (flags & CL_MEM_SVM_ATOMICS ? CL_DEVICE_SVM_ATOMICS : 0);
    return size && !(alignment & (alignment - 1)) && (has & needs) == needs;
}

void *hook_clSVMAlloc(cl_context context, cl_svm_mem_flags flags, size_t size, cl_uint alignment) {
    uint64_t start_ns = clock_now_ns();
    void *pointer = opencl.clSVMAlloc(context, flags, size, alignment);
    uint64_t driver_ns = clock_now_ns() - start_ns;
    KEEP_ERRNO;
    int device = opencl_context_index(context);
    if (device >= 0 && pointer) {
        pthread_mutex_lock(&opencl_lock);
        map_try_put(&shared_memory, (uintptr_t)pointer, (uint64_t)device + 1);
        pthread_mutex_unlock(&opencl_lock);
        recorder_alloc(&(struct allocation){
            .device = key_of(device), .address = (uintptr_t)pointer, .size_bytes = size, .driver_ns = driver_ns});
    } else if (device >= 0 && is_valid_request(context, flags, size, alignment)) {
        recorder_failure(&(struct failed_allocation){.device = key_of(device),
                                                     .size_bytes = size,
                                                     .limit_bytes = opencl_allocation_limit(device),
                                                     .detail = "clSVMAlloc returned NULL"});
    }
    return pointer;
}

void hook_clSVMFree(cl_context context, void *pointer) {
    pthread_mutex_lock(&opencl_lock);
    uint64_t device = context ? map_take(&shared_memory, (uintptr_t)pointer) : 0;
    pthread_mutex_unlock(&opencl_lock);
    struct free_receipt receipt = {0};
    if (device)
        recorder_free(&(struct allocation){.device = key_of((int)device - 1), .address = (uintptr_t)pointer}, &receipt);
    uint64_t start_ns = clock_now_ns();
    opencl.clSVMFree(context, pointer);
    recorder_free_returned(&receipt, true, clock_now_ns() - start_ns);
}

/* What the runtime does when it is given no function, at the moment that it would do it. */
static void CL_CALLBACK free_when_queued(cl_command_queue queue, cl_uint count, void *pointers[], void *context) {
    (void)queue;
    for (cl_uint i = 0; i < count; i++)
        hook_clSVMFree(context, pointers[i]);
}

cl_int hook_clEnqueueSVMFree(cl_command_queue queue, cl_uint count, void *pointers[],
                             void(CL_CALLBACK *function)(cl_command_queue, cl_uint, void *[], void *), void *data,
                             cl_uint waits, const cl_event *wait_list, cl_event *event) {
    cl_context context;
    /* A function of the program's own frees through clSVMFree, which is hooked. */
    if (!function &&
        opencl.clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &context, NULL) == CL_SUCCESS)
        return opencl.clEnqueueSVMFree(queue, count, pointers, free_when_queued, context, waits, wait_list, event);
    return opencl.clEnqueueSVMFree(queue, count, pointers, function, data, waits, wait_list, event);
}
