/* What the parts of the Chrome trace reader share. Until the end, times are the file's own, in nanoseconds. */
#pragma once

#include "import/json.h"
#include "profile/profile.h"

enum { TRACE_MAX_DEVICES = 256 };

/* PyTorch's numbers for the types of device. */
enum { TORCH_TYPE_CPU = 0, TORCH_TYPE_CUDA = 1, TORCH_TYPE_HIP = 6, TORCH_TYPE_XPU = 12 };

/* One event, as it stands in the text. */
struct trace_event {
    struct slice phase, category, name, process, thread, time, duration;
    struct trace_argument {
        struct slice key, value;
        bool is_text;
    } arguments[64];
    size_t argument_count;
};

/* Empty if the event has none of that name. */
static inline struct slice trace_argument(const struct trace_event *event, const char *key) {
    size_t length = strlen(key);
    for (size_t i = 0; i < event->argument_count; i++) {
        const struct trace_argument *argument = &event->arguments[i];
        if (argument->key.size == length && memcmp(argument->key.text, key, length) == 0)
            return argument->value;
    }
    return (struct slice){"", 0};
}

#define TRACE_NO_TOTAL UINT64_MAX

struct memory_event {
    int64_t time_ns, change_bytes;
    uint64_t address, allocated_bytes, reserved_bytes; /* the last two are the allocator's totals just after it */
    uint32_t lane, order, process;
    uint32_t allocator;  /* its index + 1, once they are sorted out; 0 for an event that is left out */
    int32_t type, index; /* of the device, as PyTorch numbers them */
    bool is_failure, has_address;
};

/* All that has one `pid`. Kineto gives each GPU one too. */
struct trace_process {
    text_id name;
    bool is_program; /* it has operators, calls or memory events */
};

/* One device, as one process sees it. */
struct trace_allocator {
    enum device_kind kind;
    int32_t index, shown_index; /* the second differs if another allocator has the first */
    uint32_t process;
    bool has_allocated_total, has_reserved_total, lacks_addresses;
};

struct unrecognized_spans {
    uint64_t count;
    VEC(text_id) categories; /* the first few */
    bool has_device_work;
};

struct trace_reader {
    struct profile *profile;
    VEC(struct memory_event) memory;
    struct map metadata, open_spans;
    VEC(uint64_t) opened_before;
    struct buffer unescaped;
    VEC(struct trace_process) processes;
    VEC(uint32_t) lane_processes; /* for each of the profile's lanes */
    struct map process_index, ascend_devices;
    size_t program_count;
    VEC(struct trace_allocator) allocators;
    struct unrecognized_spans unrecognized;
    uint64_t senseless_events; /* left out, for a time or a size that cannot be */
    uint64_t unshown_events;   /* counters and asynchronous spans */
    bool is_amd;
    bool is_other_allocator; /* memprof exported it, from a program that is not PyTorch's */
};

/* events.c */
bool trace_parse_event(struct json *json, struct trace_event *event);
void trace_add_event(struct trace_reader *reader, struct json *json, const struct trace_event *event);

/* categories.c */
enum { TRACE_IGNORED = -1 };

struct event_meaning {
    int kind; /* enum span_kind, or TRACE_IGNORED for an event that makes no span */
    bool has_device;
    int64_t device; /* where the event's own arguments do not give it */
};

struct event_meaning trace_meaning_of(struct trace_reader *reader, const struct trace_event *event);
/* Counts the kernels, copies and fills, once all events are read. */
void trace_add_activity(struct trace_reader *reader);

/* processes.c */
uint32_t trace_process_of(struct trace_reader *reader, const struct trace_event *event);
uint32_t trace_lane_of_process(struct trace_reader *reader, struct lane lane, uint32_t process);
void trace_settle_processes(struct trace_reader *reader);

/* allocators.c: once the memory events are sorted. It adds a device to the profile for each allocator. */
void trace_sort_out_allocators(struct trace_reader *reader);

/* memory.c: once the spans are sorted. */
void trace_add_memory(struct trace_reader *reader);
