#include "capture/backends/opencl/commands.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/kept.h"
#include "capture/backends/opencl/memory.h"
#include "capture/backends/opencl/queues.h"
#include "capture/stacks/loader.h"

struct command {
    struct activity work;
    uint64_t call_start_ns, call_end_ns;
    cl_event event;
    char name[256];
};

/* The runtime may call back long after the program has seen a command complete. Until then the command is on a list,
 * so that a flush can record it first. */
struct pending {
    struct command command;
    struct pending *previous, *next, *next_flushed;
    unsigned holders;
    bool recorded;
};

static struct pending *newest;
static pthread_mutex_t flushing = PTHREAD_MUTEX_INITIALIZER;

static struct device_clock {
    bool known;
    int64_t offset_ns; /* host minus device */
} clocks[SPOOL_MAX_DEVICES];

/* A command is stamped as queued during its call, which brackets the offset. The offset moves no more than it must, so
 * that commands keep their order and spacing while the clocks drift. */
static int64_t host_offset(const struct command *command, uint64_t queued_ns, uint64_t end_ns) {
    int64_t least = (int64_t)(command->call_start_ns - queued_ns);
    int64_t most = LESSER((int64_t)(command->call_end_ns - queued_ns), (int64_t)(clock_now_ns() - end_ns));
    struct device_clock *clock = &clocks[command->work.device.index];
    clock->offset_ns = clock->known ? GREATER(least, LESSER(clock->offset_ns, most)) : least;
    clock->known = true;
    return clock->offset_ns;
}

static bool read_time(cl_event event, cl_profiling_info name, cl_ulong *time_ns) {
    return opencl.clGetEventProfilingInfo(event, name, sizeof *time_ns, time_ns, NULL) == CL_SUCCESS;
}

static void record(struct pending *pending, cl_int status) {
    struct command *command = &pending->command;
    cl_ulong queued_ns = 0, start_ns = 0, end_ns = 0;
    bool timed = status == CL_COMPLETE && read_time(command->event, CL_PROFILING_COMMAND_QUEUED, &queued_ns) &&
                 read_time(command->event, CL_PROFILING_COMMAND_START, &start_ns) &&
                 read_time(command->event, CL_PROFILING_COMMAND_END, &end_ns);

    /* Held while recording, so that a flush that finds the command recorded can rely on it. */
    pthread_mutex_lock(&opencl_lock);
    if (!pending->recorded && timed) {
        uint64_t offset_ns = (uint64_t)host_offset(command, queued_ns, end_ns);
        command->work.name = command->name;
        command->work.start_ns = start_ns + offset_ns;
        command->work.end_ns = end_ns + offset_ns;
        recorder_activity(&command->work);
    } else if (!pending->recorded && status == CL_COMPLETE && loader_has_rebound()) {
        recorder_note("OpenCL's commands have no times on a queue that was made before memprof attached.");
        recorder_activity(&command->work);
    } else if (!pending->recorded && status == CL_COMPLETE) {
        recorder_lose(LOST_ACTIVITY, 1);
    }
    pending->recorded = true;
    pthread_mutex_unlock(&opencl_lock);
}

static void let_go(struct pending *pending) {
    pthread_mutex_lock(&opencl_lock);
    bool last = --pending->holders == 0;
    if (last) {
        if (pending->next)
            pending->next->previous = pending->previous;
        else
            newest = pending->previous;
        if (pending->previous)
            pending->previous->next = pending->next;
    }
    pthread_mutex_unlock(&opencl_lock);
    if (last) {
        opencl.clReleaseEvent(pending->command.event);
        kept_free(pending);
    }
}

static void CL_CALLBACK on_complete(cl_event event, cl_int status, void *pending) {
    (void)event;
    KEEP_ERRNO;
    record(pending, status);
    let_go(pending);
}

void opencl_flush(void) {
    KEEP_ERRNO;
    struct pending *oldest = NULL;
    pthread_mutex_lock(&flushing);
    pthread_mutex_lock(&opencl_lock);
    for (struct pending *pending = newest; pending; pending = pending->previous) {
        pending->holders++;
        pending->next_flushed = oldest;
        oldest = pending;
    }
    pthread_mutex_unlock(&opencl_lock);
    for (struct pending *pending = oldest, *next; pending; pending = next) {
        cl_int status; /* below CL_COMPLETE for a command that failed */
        if (opencl.clGetEventInfo(pending->command.event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status,
                                  NULL) == CL_SUCCESS &&
            status <= CL_COMPLETE)
            record(pending, status);
        next = pending->next_flushed;
        let_go(pending);
    }
    pthread_mutex_unlock(&flushing);
}

void opencl_commands_forked(void) {
    newest = NULL;
    flushing = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

/* Registered once the runtime is up, so that it runs before the runtime's own handlers. */
static void flush_at_exit(void) {
    atexit(opencl_flush);
}

/* Takes over one reference to the command's event. */
static void watch(const struct command *command) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, flush_at_exit);
    struct pending *pending = kept_allocate(sizeof *pending);
    if (!pending) {
        opencl.clReleaseEvent(command->event);
        recorder_lose(LOST_ACTIVITY, 1);
        return;
    }
    pthread_mutex_lock(&opencl_lock);
    *pending = (struct pending){.command = *command, .previous = newest, .holders = 1};
    if (newest)
        newest->next = pending;
    newest = pending;
    pthread_mutex_unlock(&opencl_lock);
    if (opencl.clSetEventCallback(command->event, CL_COMPLETE, on_complete, pending) != CL_SUCCESS) {
        recorder_lose(LOST_ACTIVITY, 1);
        let_go(pending);
    }
}

static void describe(struct command *command, enum span_kind kind, const char *name, uint64_t bytes) {
    command->work.kind = kind;
    command->work.bytes = bytes;
    snprintf(command->name, sizeof command->name, "%s", name);
}

static void describe_kernel(struct command *command, cl_kernel kernel, cl_uint axes, const size_t *global,
                            const size_t *local) {
    command->work.kind = SPAN_KERNEL;
    if (opencl.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof command->name, command->name, NULL) !=
        CL_SUCCESS)
        describe(command, SPAN_KERNEL, "kernel", 0);
    /* With no work-group size the runtime chooses one and does not say which; the grid then counts work-items. */
    for (cl_uint axis = 0; axis < 3 && global; axis++) {
        size_t items = axis < axes ? global[axis] : 1;
        size_t group = local && axis < axes && local[axis] ? local[axis] : 1;
        command->work.grid[axis] = (uint32_t)LESSER((items + group - 1) / group, UINT32_MAX);
        command->work.block[axis] = local ? (uint32_t)group : 0;
    }
}

static uint64_t volume(const size_t *region) {
    return region ? (uint64_t)region[0] * region[1] * region[2] : 0;
}

static uint64_t image_bytes(cl_mem image, const size_t *region) {
    size_t pixel_bytes = 0;
    opencl.clGetImageInfo(image, CL_IMAGE_ELEMENT_SIZE, sizeof pixel_bytes, &pixel_bytes, NULL);
    return pixel_bytes * volume(region);
}

static void queued(struct command *command, const char *call, cl_command_queue handle, const cl_event *program_event) {
    if (program_event) {
        command->event = *program_event;
        opencl.clRetainEvent(command->event);
    }
    struct opencl_queue queue;
    if (!opencl_queue_of(handle, &queue)) {
        opencl.clReleaseEvent(command->event);
        recorder_lose(LOST_ACTIVITY, 1);
        return;
    }
    command->work.device = (struct device_key){DEVICE_OPENCL, queue.device};
    command->work.lane = queue.stream;
    command->work.correlation = recorder_new_correlation();
    recorder_activity(&(struct activity){.kind = SPAN_CALL,
                                         .name = call,
                                         .start_ns = command->call_start_ns,
                                         .end_ns = command->call_end_ns,
                                         .correlation = command->work.correlation});
    watch(command);
}

/* Many runtimes take a buffer's memory only when a command first uses it. How much they wanted, they do not say. */
static void refused(cl_command_queue handle, cl_int status) {
    struct opencl_queue queue;
    if (status == CL_MEM_OBJECT_ALLOCATION_FAILURE && opencl_queue_of(handle, &queue))
        opencl_failure(queue.device, 0, status);
}

#define DEFINE_COMMAND(name, parameters, arguments, description)                                                       \
    cl_int hook_##name COMMAND_PARAMETERS(parameters) {                                                                \
        bool timed = recorder_wants_activity();                                                                        \
        struct command command = {.call_start_ns = clock_now_ns()};                                                    \
        cl_int status =                                                                                                \
            opencl.name(queue, UNWRAP arguments, waits, wait_list, timed && !event ? &command.event : event);          \
        command.call_end_ns = clock_now_ns();                                                                          \
        KEEP_ERRNO;                                                                                                    \
        if (status != CL_SUCCESS) {                                                                                    \
            refused(queue, status);                                                                                    \
        } else if (timed) {                                                                                            \
            description;                                                                                               \
            queued(&command, #name, queue, event);                                                                     \
        }                                                                                                              \
        return status;                                                                                                 \
    }

OPENCL_COMMANDS(DEFINE_COMMAND)
