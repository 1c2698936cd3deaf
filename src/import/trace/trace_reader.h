/* What the parts of the Chrome trace reader share. Until the end, times are the file's own, in nanoseconds. */
#pragma once

#include "import/json.h"
#include "profile/profile.h"

enum { TRACE_MAX_DEVICES = 256 };

/* PyTorch's numbers for the types of device. */
enum { TORCH_TYPE_CPU = 0, TORCH_TYPE_CUDA = 1, TORCH_TYPE_HIP = 6 };

/* One event, as it stands in the text. */
struct trace_event {
    struct slice phase, category, name, process, thread, time, duration;
    struct trace_argument {
        struct slice key, value;
        bool is_text;
    } arguments[64];
    size_t argument_count;
};

struct memory_event {
    int64_t time_ns, change_bytes;
    uint64_t address, allocated_bytes, reserved_bytes; /* the last two are the allocator's totals just after it */
    uint32_t lane, order;
    int32_t type, index; /* of the device, as PyTorch numbers them */
    bool is_failure;
};

struct trace_reader {
    struct profile *profile;
    VEC(struct memory_event) memory;
    struct map metadata, open_spans;
    VEC(uint64_t) opened_before;
    struct buffer unescaped;
    bool is_amd;
    bool is_other_allocator; /* memprof exported it, from a program that is not PyTorch's */
};

/* events.c */
bool trace_parse_event(struct json *json, struct trace_event *event);
void trace_add_event(struct trace_reader *reader, struct json *json, const struct trace_event *event);

/* memory.c: once the spans are sorted. */
void trace_add_memory(struct trace_reader *reader);
