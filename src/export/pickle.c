/* Writes a PyTorch memory snapshot. */
#include <stdio.h>

#include "base/file.h"
#include "base/numbers.h"
#include "export/enclosure.h"
#include "export/export.h"
#include "export/pickler.h"
#include "profile/as_asked.h"
#include "profile/layout.h"
#include "profile/pools.h"

enum { MAX_SLOTS = 1024, ENTRIES_PER_FLUSH = 1000 };
/* After the last value, one opcode closes the dict and one ends the pickle. */
enum { CLOSING_BYTES = 2 };

/* The kinds of value that are written once, and referred to after that. */
enum shared_kind { SHARED_FRAME = 1, SHARED_STACK };

struct writer {
    struct pickler out;
    const struct profile *profile;
    const struct as_asked *slots[MAX_SLOTS];
    size_t slot_count;
};

static void put_number(struct writer *writer, const char *key, uint64_t number) {
    pickler_text(&writer->out, key);
    pickler_number(&writer->out, number);
}

static void put_text(struct writer *writer, const char *key, const char *text) {
    pickler_text(&writer->out, key);
    pickler_text(&writer->out, text);
}

static void put_truth(struct writer *writer, const char *key, bool truth) {
    pickler_text(&writer->out, key);
    pickler_truth(&writer->out, truth);
}

static void open_list(struct writer *writer, const char *key) {
    pickler_text(&writer->out, key);
    pickler_open_list(&writer->out);
}

static uint64_t shared_key(enum shared_kind kind, uint32_t id) {
    return (uint64_t)kind << 32 | id;
}

static void write_frame(struct writer *writer, frame_id id) {
    if (pickler_refer(&writer->out, shared_key(SHARED_FRAME, id)))
        return;
    const struct profile *profile = writer->profile;
    const struct frame *frame = profile_frame(profile, id);
    pickler_open_dict(&writer->out);
    put_text(writer, "name", profile_text(profile, frame->name));
    put_text(writer, "filename", frame->file ? profile_text(profile, frame->file) : "??");
    put_number(writer, "line", frame->line);
    pickler_close_dict(&writer->out);
    pickler_share(&writer->out, shared_key(SHARED_FRAME, id));
}

static void put_frames(struct writer *writer, stack_id id) {
    if (!profile_stack_is_known(writer->profile, id))
        id = 0;
    pickler_text(&writer->out, "frames");
    if (pickler_refer(&writer->out, shared_key(SHARED_STACK, id)))
        return;
    struct id_list stack = profile_stack(writer->profile, id);
    pickler_open_list(&writer->out);
    for (size_t i = 0; i < stack.count; i++)
        write_frame(writer, stack.ids[i]);
    pickler_close_list(&writer->out);
    pickler_share(&writer->out, shared_key(SHARED_STACK, id));
}

/* A pool named "private pool (1, 0)" has that pair as its id. Any other is written as the default pool, (0, 0). */
static void put_pool(struct writer *writer, const char *key, text_id pool) {
    struct private_pool_id id = pool_private_id(writer->profile, pool);
    pickler_text(&writer->out, key);
    pickler_pair(&writer->out, id.of_graph, id.of_program);
}

/* Keys that PyTorch's tools ignore, and that memprof reads back. */
static void put_own_flags(struct writer *writer, unsigned flags) {
    if (flags & MEMORY_SAMPLED)
        put_truth(writer, "sampled", true);
    if (flags & MEMORY_PLAIN)
        put_truth(writer, "plain", true);
}

static const char *state_of(const struct block *block) {
    if (!block)
        return "inactive";
    return block->flags & MEMORY_WAITING ? "active_pending_free" : "active_allocated";
}

/* With no block, it writes a hole. */
static void write_block(struct writer *writer, uint64_t address, uint64_t held_bytes, const struct block *block) {
    pickler_open_dict(&writer->out);
    put_number(writer, "address", address);
    put_number(writer, "size", held_bytes);
    put_number(writer, "requested_size", block ? block->size_bytes : 0);
    put_text(writer, "state", state_of(block));
    put_frames(writer, block ? block->stack : 0);
    pickler_close_dict(&writer->out);
}

/* PyTorch's tools insist that the blocks and holes add up to the segment. */
static void write_segment(struct writer *writer, size_t slot, const struct layout *layout,
                          const struct laid_segment *laid) {
    const struct segment *segment = &laid->segment;
    uint64_t offset = 0, asked_bytes = 0, held_bytes = 0;
    pickler_open_dict(&writer->out);
    open_list(writer, "blocks");
    for (size_t i = 0; i < laid->block_count; i++) {
        const struct laid_block *each = &layout->blocks.items[laid->first_block + i];
        if (each->offset > offset)
            write_block(writer, segment->address + offset, each->offset - offset, NULL);
        write_block(writer, each->block->address, each->held_bytes, each->block);
        offset = each->offset + each->held_bytes;
        asked_bytes += each->block->size_bytes;
        held_bytes += each->held_bytes;
    }
    if (offset < segment->size_bytes)
        write_block(writer, segment->address + offset, segment->size_bytes - offset, NULL);
    pickler_close_list(&writer->out);
    put_number(writer, "device", slot);
    put_number(writer, "address", segment->address);
    put_number(writer, "total_size", segment->size_bytes);
    put_number(writer, "allocated_size", held_bytes);
    put_number(writer, "active_size", held_bytes);
    put_number(writer, "requested_size", asked_bytes);
    put_number(writer, "stream", segment->stream);
    put_text(writer, "segment_type", segment->flags & MEMORY_SMALL ? "small" : "large");
    put_pool(writer, "segment_pool_id", segment->pool);
    put_truth(writer, "is_expandable", segment->flags & MEMORY_MAPPED);
    put_own_flags(writer, segment->flags);
    put_frames(writer, segment->stack);
    pickler_close_dict(&writer->out);
}

static void put_time(struct writer *writer, int64_t time_ns) {
    int64_t origin_ns = writer->profile->origin_unix_ns;
    int64_t time_us = GREATER((origin_ns + time_ns) / 1000, 0);
    /* A reader takes 0 for no time, so times that have no origin start at 1. */
    if (!origin_ns)
        time_us++;
    put_number(writer, "time_us", (uint64_t)time_us);
}

/* `subject` gives the address, size, stream, pool and flags. */
static void write_entry(struct writer *writer, const struct device *device, const struct event *event,
                        const char *action, struct segment subject) {
    pickler_open_dict(&writer->out);
    put_text(writer, "action", action);
    if (event->kind != EVENT_FAILURE)
        put_number(writer, "addr", subject.address);
    else if (device->failures.items[event->subject].has_free_bytes)
        put_number(writer, "device_free", device->failures.items[event->subject].free_bytes);
    put_number(writer, "size", subject.size_bytes);
    put_number(writer, "stream", subject.stream);
    if (!(device->unknown & UNKNOWN_TIME))
        put_time(writer, event->time_ns);
    if (subject.pool)
        put_pool(writer, "pool_id", subject.pool);
    put_own_flags(writer, subject.flags);
    put_frames(writer, event->stack);
    pickler_close_dict(&writer->out);
}

/* PyTorch's tools expect every block in a segment, and a request before every free. `requested` says for each block
 * whether that request has been written. */
static void write_block_event(struct writer *writer, const struct device *device, const struct event *event,
                              bool *requested) {
    const struct block *block = &device->blocks.items[event->subject];
    struct segment subject = {.address = block->address,
                              .size_bytes = block->size_bytes,
                              .stream = block->stream,
                              .pool = block->pool,
                              .flags = block->flags & MEMORY_PLAIN};
    bool is_plain = block->flags & MEMORY_PLAIN;
    if (event->kind == EVENT_ALLOC) {
        if (is_plain)
            write_entry(writer, device, event, "segment_alloc", subject);
        write_entry(writer, device, event, "alloc", subject);
        requested[event->subject] = false;
        return;
    }
    if (!requested[event->subject])
        write_entry(writer, device, event, "free_requested", subject);
    requested[event->subject] = true;
    if (event->kind == EVENT_FREE) {
        write_entry(writer, device, event, "free_completed", subject);
        if (is_plain)
            write_entry(writer, device, event, "segment_free", subject);
    }
}

static const char *segment_action(const struct event *event, const struct segment *segment) {
    bool is_mapped = segment->flags & MEMORY_MAPPED;
    if (event->kind == EVENT_SEGMENT_ALLOC)
        return is_mapped ? "segment_map" : "segment_alloc";
    return is_mapped ? "segment_unmap" : "segment_free";
}

static void write_trace(struct writer *writer, const struct device *device) {
    bool *requested = xcalloc(device->blocks.count, sizeof *requested);
    for (size_t i = 0; i < device->events.count; i++) {
        const struct event *event = &device->events.items[i];
        if (event->kind == EVENT_FAILURE) {
            const struct failure *failure = &device->failures.items[event->subject];
            write_entry(
                writer, device, event, "oom",
                (struct segment){.size_bytes = failure->size_bytes, .stream = failure->stream, .pool = failure->pool});
        } else if (event->kind == EVENT_SEGMENT_ALLOC || event->kind == EVENT_SEGMENT_FREE) {
            const struct segment *segment = &device->segments.items[event->subject];
            write_entry(writer, device, event, segment_action(event, segment), *segment);
        } else {
            write_block_event(writer, device, event, requested);
        }
        if ((i + 1) % ENTRIES_PER_FLUSH == 0)
            pickler_flush_list(&writer->out);
    }
    free(requested);
}

struct annotation {
    int64_t time_ns;
    uint32_t span;
    bool ends;
};

static int by_time(const void *left, const void *right) {
    const struct annotation *a = left, *b = right;
    if (a->time_ns != b->time_ns)
        return ORDER(a->time_ns, b->time_ns);
    return a->span != b->span ? ORDER(a->span, b->span) : ORDER(a->ends, b->ends);
}

static void write_annotations(struct writer *writer) {
    const struct profile *profile = writer->profile;
    VEC(struct annotation) annotations = {0};
    for (uint32_t i = 0; i < profile->spans.count; i++) {
        const struct span *span = &profile->spans.items[i];
        if (span->kind == SPAN_RANGE) {
            vec_push(&annotations, (struct annotation){.time_ns = span->start_ns, .span = i});
            vec_push(&annotations, (struct annotation){.time_ns = span->end_ns, .span = i, .ends = true});
        }
    }
    vec_sort(&annotations, by_time);
    open_list(writer, "external_annotations");
    vec_each (annotation, &annotations) {
        pickler_open_dict(&writer->out);
        put_text(writer, "stage", annotation->ends ? "END" : "START");
        put_text(writer, "name", profile_text(profile, profile->spans.items[annotation->span].name));
        put_number(writer, "device", 0);
        put_time(writer, annotation->time_ns);
        pickler_close_dict(&writer->out);
    }
    pickler_close_list(&writer->out);
    vec_free(&annotations);
}

/* The format knows devices only by number. GPUs keep theirs, and the rest take the first that are free. */
static void assign_slots(struct writer *writer, const struct as_asked *devices) {
    for (size_t i = 0; i < writer->profile->devices.count; i++) {
        const struct device *device = &devices[i].device;
        size_t slot = 0;
        if (!device_kind_is_host(device->kind) && device->index >= 0 && device->index < MAX_SLOTS / 2)
            slot = (size_t)device->index;
        while (slot < MAX_SLOTS && writer->slots[slot])
            slot++;
        if (slot < MAX_SLOTS && (device->blocks.count || device->segments.count || device->events.count)) {
            writer->slots[slot] = &devices[i];
            writer->slot_count = GREATER(writer->slot_count, slot + 1);
        }
    }
}

static void write_device_list(struct writer *writer) {
    open_list(writer, "memprof_devices");
    for (size_t slot = 0; slot < writer->slot_count; slot++) {
        pickler_open_dict(&writer->out);
        if (writer->slots[slot]) {
            const struct device *device = &writer->slots[slot]->device;
            put_number(writer, "kind", device->kind);
            put_number(writer, "index", (uint32_t)device->index);
            put_text(writer, "name", profile_text(writer->profile, device->name));
            put_number(writer, "unknown", device->unknown);
            put_number(writer, "owner", pools_owner(device));
        }
        pickler_close_dict(&writer->out);
    }
    pickler_close_list(&writer->out);
}

static void write_segments(struct writer *writer) {
    open_list(writer, "segments");
    for (size_t slot = 0; slot < writer->slot_count; slot++) {
        if (!writer->slots[slot])
            continue;
        const struct device *device = &writer->slots[slot]->device;
        struct layout layout = layout_after(device, device->events.count);
        vec_each (segment, &layout.segments)
            write_segment(writer, slot, &layout, segment);
        layout_free(&layout);
    }
    pickler_close_list(&writer->out);
}

static void write_traces(struct writer *writer) {
    open_list(writer, "device_traces");
    for (size_t slot = 0; slot < GREATER(writer->slot_count, 1); slot++) {
        pickler_open_list(&writer->out);
        if (writer->slots[slot])
            write_trace(writer, &writer->slots[slot]->device);
        pickler_close_list(&writer->out);
    }
    pickler_close_list(&writer->out);
}

static void write_settings(struct writer *writer) {
    const struct profile *profile = writer->profile;
    text_id settings = 0;
    vec_each (device, &profile->devices)
        vec_each (pool, &device->pools)
            if (!settings && pool->owner == OWNER_PYTORCH)
                settings = pool->settings;
    pickler_text(&writer->out, "allocator_settings");
    pickler_open_dict(&writer->out);
    put_text(writer, "PYTORCH_CUDA_ALLOC_CONF", profile_text(profile, settings));
    pickler_close_dict(&writer->out);
}

bool pickle_write(const struct profile *profile, const char *path, struct error *error) {
    struct writer writer = {.profile = profile};
    struct as_asked *devices = xcalloc(profile->devices.count + 1, sizeof *devices);
    for (size_t i = 0; i < profile->devices.count; i++)
        devices[i] = as_asked_of(profile, &profile->devices.items[i]);
    assign_slots(&writer, devices);
    pickler_begin(&writer.out);
    pickler_open_dict(&writer.out);
    struct enclosure enclosure = enclosure_of(profile, CLOSING_BYTES);
    put_text(&writer, ENCLOSURE_NOTICE_KEY, enclosure.notice);
    write_segments(&writer);
    write_traces(&writer);
    write_annotations(&writer);
    write_settings(&writer);
    write_device_list(&writer);
    pickler_text(&writer.out, ENCLOSURE_KEY);
    pickler_unshared_text(&writer.out, buffer_string(&enclosure.text));
    pickler_close_dict(&writer.out);
    pickler_end(&writer.out);
    enclosure_finish(&enclosure, &writer.out.bytes);
    bool saved = file_save(path, writer.out.bytes.items, writer.out.bytes.count, error);
    pickler_free(&writer.out);
    for (size_t i = 0; i < profile->devices.count; i++)
        as_asked_free(&devices[i]);
    free(devices);
    return saved;
}
