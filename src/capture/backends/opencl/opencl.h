/* The calls of OpenCL that are hooked, their hooks, and the runtime beneath them. */
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl_layer.h>
#include <pthread.h>

#include "capture/recorder/recorder.h"

#define UNWRAP(...) __VA_ARGS__

/* Each command that is timed: X(name, own parameters, own arguments, the call that describes it). */
// clang-format off
#define OPENCL_COMMANDS(X) \
    X(clEnqueueNDRangeKernel, (cl_kernel kernel, cl_uint axes, const size_t *offset, const size_t *global, const size_t *local), \
      (kernel, axes, offset, global, local), describe_kernel(&command, kernel, axes, global, local)) \
    X(clEnqueueTask, (cl_kernel kernel), (kernel), describe_kernel(&command, kernel, 0, NULL, NULL)) \
    X(clEnqueueNativeKernel, (void(CL_CALLBACK *function)(void *), void *data, size_t size, cl_uint count, const cl_mem *objects, const void **places), \
      (function, data, size, count, objects, places), describe(&command, SPAN_KERNEL, "native kernel", 0)) \
    X(clEnqueueReadBuffer, (cl_mem from, cl_bool blocks, size_t offset, size_t size, void *to), \
      (from, blocks, offset, size, to), describe(&command, SPAN_COPY, "Memcpy DtoH", size)) \
    X(clEnqueueWriteBuffer, (cl_mem to, cl_bool blocks, size_t offset, size_t size, const void *from), \
      (to, blocks, offset, size, from), describe(&command, SPAN_COPY, "Memcpy HtoD", size)) \
    X(clEnqueueCopyBuffer, (cl_mem from, cl_mem to, size_t from_at, size_t to_at, size_t size), \
      (from, to, from_at, to_at, size), describe(&command, SPAN_COPY, "Memcpy DtoD", size)) \
    X(clEnqueueReadBufferRect, (cl_mem from, cl_bool blocks, const size_t *from_at, const size_t *to_at, const size_t *region, size_t a, size_t b, size_t c, size_t d, void *to), \
      (from, blocks, from_at, to_at, region, a, b, c, d, to), describe(&command, SPAN_COPY, "Memcpy DtoH", volume(region))) \
    X(clEnqueueWriteBufferRect, (cl_mem to, cl_bool blocks, const size_t *to_at, const size_t *from_at, const size_t *region, size_t a, size_t b, size_t c, size_t d, const void *from), \
      (to, blocks, to_at, from_at, region, a, b, c, d, from), describe(&command, SPAN_COPY, "Memcpy HtoD", volume(region))) \
    X(clEnqueueCopyBufferRect, (cl_mem from, cl_mem to, const size_t *from_at, const size_t *to_at, const size_t *region, size_t a, size_t b, size_t c, size_t d), \
      (from, to, from_at, to_at, region, a, b, c, d), describe(&command, SPAN_COPY, "Memcpy DtoD", volume(region))) \
    X(clEnqueueReadImage, (cl_mem from, cl_bool blocks, const size_t *at, const size_t *region, size_t row, size_t slice, void *to), \
      (from, blocks, at, region, row, slice, to), describe(&command, SPAN_COPY, "Memcpy AtoH", image_bytes(from, region))) \
    X(clEnqueueWriteImage, (cl_mem to, cl_bool blocks, const size_t *at, const size_t *region, size_t row, size_t slice, const void *from), \
      (to, blocks, at, region, row, slice, from), describe(&command, SPAN_COPY, "Memcpy HtoA", image_bytes(to, region))) \
    X(clEnqueueCopyImage, (cl_mem from, cl_mem to, const size_t *from_at, const size_t *to_at, const size_t *region), \
      (from, to, from_at, to_at, region), describe(&command, SPAN_COPY, "Memcpy AtoA", image_bytes(from, region))) \
    X(clEnqueueCopyImageToBuffer, (cl_mem from, cl_mem to, const size_t *from_at, const size_t *region, size_t to_at), \
      (from, to, from_at, region, to_at), describe(&command, SPAN_COPY, "Memcpy AtoD", image_bytes(from, region))) \
    X(clEnqueueCopyBufferToImage, (cl_mem from, cl_mem to, size_t from_at, const size_t *to_at, const size_t *region), \
      (from, to, from_at, to_at, region), describe(&command, SPAN_COPY, "Memcpy DtoA", image_bytes(to, region))) \
    X(clEnqueueSVMMemcpy, (cl_bool blocks, void *to, const void *from, size_t size), \
      (blocks, to, from, size), describe(&command, SPAN_COPY, "Memcpy SVM", size)) \
    X(clEnqueueFillBuffer, (cl_mem to, const void *pattern, size_t pattern_size, size_t offset, size_t size), \
      (to, pattern, pattern_size, offset, size), describe(&command, SPAN_FILL, "Memset", size)) \
    X(clEnqueueFillImage, (cl_mem to, const void *color, const size_t *at, const size_t *region), \
      (to, color, at, region), describe(&command, SPAN_FILL, "Memset", image_bytes(to, region))) \
    X(clEnqueueSVMMemFill, (void *to, const void *pattern, size_t pattern_size, size_t size), \
      (to, pattern, pattern_size, size), describe(&command, SPAN_FILL, "Memset", size))

#define COMMAND_PARAMETERS(own) (cl_command_queue queue, UNWRAP own, cl_uint waits, const cl_event *wait_list, cl_event *event)

/* Every other call that is hooked: X(result type, result when there is no OpenCL, name, parameters, arguments). */
#define OPENCL_CALLS(X) \
    X(cl_mem, NULL, clCreateBuffer, (cl_context context, cl_mem_flags flags, size_t size, void *host, cl_int *status), (context, flags, size, host, status)) \
    X(cl_mem, NULL, clCreateBufferWithProperties, (cl_context context, const cl_mem_properties *properties, cl_mem_flags flags, size_t size, void *host, cl_int *status), \
      (context, properties, flags, size, host, status)) \
    X(cl_mem, NULL, clCreateImage, (cl_context context, cl_mem_flags flags, const cl_image_format *format, const cl_image_desc *shape, void *host, cl_int *status), \
      (context, flags, format, shape, host, status)) \
    X(cl_mem, NULL, clCreateImageWithProperties, (cl_context context, const cl_mem_properties *properties, cl_mem_flags flags, const cl_image_format *format, const cl_image_desc *shape, void *host, cl_int *status), \
      (context, properties, flags, format, shape, host, status)) \
    X(cl_mem, NULL, clCreateImage2D, (cl_context context, cl_mem_flags flags, const cl_image_format *format, size_t width, size_t height, size_t row, void *host, cl_int *status), \
      (context, flags, format, width, height, row, host, status)) \
    X(cl_mem, NULL, clCreateImage3D, (cl_context context, cl_mem_flags flags, const cl_image_format *format, size_t width, size_t height, size_t depth, size_t row, size_t slice, void *host, cl_int *status), \
      (context, flags, format, width, height, depth, row, slice, host, status)) \
    X(cl_mem, NULL, clCreatePipe, (cl_context context, cl_mem_flags flags, cl_uint packet_size, cl_uint packets, const cl_pipe_properties *properties, cl_int *status), \
      (context, flags, packet_size, packets, properties, status)) \
    X(cl_mem, NULL, clCreateSubBuffer, (cl_mem parent, cl_mem_flags flags, cl_buffer_create_type type, const void *part, cl_int *status), \
      (parent, flags, type, part, status)) \
    X(cl_int, CL_INVALID_OPERATION, clRetainMemObject, (cl_mem object), (object)) \
    X(cl_int, CL_INVALID_OPERATION, clReleaseMemObject, (cl_mem object), (object)) \
    X(void *, NULL, clSVMAlloc, (cl_context context, cl_svm_mem_flags flags, size_t size, cl_uint alignment), (context, flags, size, alignment)) \
    X(void, (void)0, clSVMFree, (cl_context context, void *pointer), (context, pointer)) \
    X(cl_int, CL_INVALID_OPERATION, clEnqueueSVMFree, \
      COMMAND_PARAMETERS((cl_uint count, void *pointers[], void(CL_CALLBACK *function)(cl_command_queue, cl_uint, void *[], void *), void *data)), \
      (queue, count, pointers, function, data, waits, wait_list, event)) \
    X(cl_command_queue, NULL, clCreateCommandQueue, (cl_context context, cl_device_id device, cl_command_queue_properties properties, cl_int *status), \
      (context, device, properties, status)) \
    X(cl_command_queue, NULL, clCreateCommandQueueWithProperties, (cl_context context, cl_device_id device, const cl_queue_properties *properties, cl_int *status), \
      (context, device, properties, status)) \
    X(cl_int, CL_INVALID_OPERATION, clGetCommandQueueInfo, (cl_command_queue queue, cl_command_queue_info name, size_t room, void *value, size_t *size), \
      (queue, name, room, value, size)) \
    X(cl_int, CL_INVALID_OPERATION, clGetEventProfilingInfo, (cl_event event, cl_profiling_info name, size_t room, void *value, size_t *size), \
      (event, name, room, value, size))

/* What the hooks call besides. */
#define OPENCL_QUERIES(X) \
    X(clGetContextInfo) X(clGetDeviceIDs) X(clGetDeviceInfo) X(clGetEventInfo) X(clGetImageInfo) X(clGetKernelInfo) \
    X(clGetMemObjectInfo) X(clReleaseEvent) X(clRetainEvent) X(clSetEventCallback) X(clSetMemObjectDestructorCallback)

#define DECLARE_COMMAND(name, parameters, arguments, describe) cl_int hook_##name COMMAND_PARAMETERS(parameters);
#define DECLARE_CALL(type, absent, name, parameters, arguments) type hook_##name parameters;
OPENCL_COMMANDS(DECLARE_COMMAND)
OPENCL_CALLS(DECLARE_CALL)
// clang-format on

/* The runtime beneath the hooks. */
extern cl_icd_dispatch opencl;
/* Guards this back end's tables. Never held across a call into OpenCL, whose callbacks take it too. */
extern pthread_mutex_t opencl_lock;
