/* Writes a PyTorch memory snapshot. */
#include <stdio.h>

#include "base/file.h"
#include "base/numbers.h"
#include "export/export.h"
#include "export/pickler.h"
#include "profile/layout.h"

enum { MAX_SLOTS = 1024, SHARED_FRAME = 1, SHARED_STACK };

struct writer {
    struct pickler out;
    const struct profile *profile;
    const struct device *slots[MAX_SLOTS];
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

static void put_frames(struct writer *writer, stack_id id) {
    const struct profile *profile = writer->profile;
    id = profile_stack_is_known(profile, id) ? id : 0;
    pickler_text(&writer->out, "frames");
    if (pickler_refer(&writer->out, (uint64_t)SHARED_STACK << 32 | id))
        return;
    struct id_list stack = profile_stack(profile, id);
    pickler_open_list(&writer->out);
    for (size_t i = 0; i < stack.count; i++) {
        const struct frame *frame = profile_frame(profile, stack.ids[i]);
        if (pickler_refer(&writer->out, (uint64_t)SHARED_FRAME << 32 | stack.ids[i]))
            continue;
        pickler_open_dict(&writer->out);
        put_text(writer, "name", profile_text(profile, frame->name));
        put_text(writer, "filename", frame->file ? profile_text(profile, frame->file) : "??");
        put_number(writer, "line", frame->line);
        pickler_close_dict(&writer->out);
        pickler_share(&writer->out, (uint64_t)SHARED_FRAME << 32 | stack.ids[i]);
    }
    pickler_close_list(&writer->out);
    pickler_share(&writer->out, (uint64_t)SHARED_STACK << 32 | id);
}

static void put_pool(struct writer *writer, const char *key, text_id pool) {
    const char *ids = strstr(profile_text(writer->profile, pool), "private pool (");
    char *rest = NULL;
    uint64_t first = ids ? strtoull(strchr(ids, '(') + 1, &rest, 10) : 0;
    pickler_text(&writer->out, key);
    pickler_pair(&writer->out, first, rest && *rest ? strtoull(rest + 1, NULL, 10) : 0);
}

static void write_block(struct writer *writer, uint64_t address, uint64_t held_bytes, const struct block *block) {
    pickler_open_dict(&writer->out);
    put_number(writer, "address", address);
    put_number(writer, "size", held_bytes);
    put_number(writer, "requested_size", block ? block->size_bytes : 0);
    put_text(writer, "state",
             !block                          ? "inactive"
             : block->flags & MEMORY_WAITING ? "active_pending_free"
                                             : "active_allocated");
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
    for (const struct laid_block *each = layout->blocks.items + laid->first_block;
         each < layout->blocks.items + laid->first_block + laid->block_count; each++) {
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
    if (segment->flags & MEMORY_SAMPLED)
        put_truth(writer, "sampled", true);
    put_frames(writer, segment->stack);
    pickler_close_dict(&writer->out);
}

static void put_time(struct writer *writer, int64_t time_ns) {
    put_number(writer, "time_us",
               (uint64_t)GREATER((writer->profile->origin_unix_ns + time_ns) / 1000, 0) +
                   !writer->profile->origin_unix_ns);
}

/* `subject` gives the address, size, stream, pool and flags. */
static void write_entry(struct writer *writer, const struct device *device, const struct event *event,
                        const char *action, struct segment subject) {
    pickler_open_dict(&writer->out);
    put_text(writer, "action", action);
    if (event->kind != EVENT_FAILURE || device->failures.items[event->subject].has_free_bytes)
        put_number(writer, event->kind == EVENT_FAILURE ? "device_free" : "addr", subject.address);
    put_number(writer, "size", subject.size_bytes);
    put_number(writer, "stream", subject.stream);
    if (!(device->unknown & UNKNOWN_TIME))
        put_time(writer, event->time_ns);
    if (subject.pool)
        put_pool(writer, "pool_id", subject.pool);
    if (subject.flags & MEMORY_SAMPLED)
        put_truth(writer, "sampled", true);
    put_frames(writer, event->stack);
    pickler_close_dict(&writer->out);
}

static void write_block_event(struct writer *writer, const struct device *device, const struct event *event,
                              bool *requested) {
    const struct block *block = &device->blocks.items[event->subject];
    struct segment subject = {block->address, block->size_bytes, block->stream, .pool = block->pool};
    bool is_plain = block->flags & MEMORY_PLAIN;
    if (event->kind == EVENT_ALLOC && is_plain)
        write_entry(writer, device, event, "segment_alloc", subject);
    if (event->kind == EVENT_ALLOC || !requested[event->subject])
        write_entry(writer, device, event, event->kind == EVENT_ALLOC ? "alloc" : "free_requested", subject);
    requested[event->subject] = event->kind != EVENT_ALLOC;
    if (event->kind == EVENT_FREE)
        write_entry(writer, device, event, "free_completed", subject);
    if (event->kind == EVENT_FREE && is_plain)
        write_entry(writer, device, event, "segment_free", subject);
}

static void write_trace(struct writer *writer, const struct device *device) {
    bool *requested = xcalloc(device->blocks.count, sizeof *requested);
    vec_each (event, &device->events) {
        if (event->kind == EVENT_FAILURE) {
            const struct failure *failure = &device->failures.items[event->subject];
            write_entry(writer, device, event, "oom",
                        (struct segment){failure->free_bytes, failure->size_bytes, failure->stream});
        } else if (event->kind == EVENT_SEGMENT_ALLOC || event->kind == EVENT_SEGMENT_FREE) {
            static const char *const actions[2][2] = {{"segment_alloc", "segment_free"},
                                                      {"segment_map", "segment_unmap"}};
            const struct segment *segment = &device->segments.items[event->subject];
            write_entry(writer, device, event,
                        actions[(segment->flags & MEMORY_MAPPED) != 0][event->kind == EVENT_SEGMENT_FREE], *segment);
        } else {
            write_block_event(writer, device, event, requested);
        }
        if ((event - device->events.items) % 1000 == 999)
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
        if (profile->spans.items[i].kind == SPAN_RANGE) {
            vec_push(&annotations, (struct annotation){profile->spans.items[i].start_ns, i, false});
            vec_push(&annotations, (struct annotation){profile->spans.items[i].end_ns, i, true});
        }
    }
    vec_sort(&annotations, by_time);
    vec_each (annotation, &annotations) {
        pickler_open_dict(&writer->out);
        put_text(writer, "stage", annotation->ends ? "END" : "START");
        put_text(writer, "name", profile_text(profile, profile->spans.items[annotation->span].name));
        put_number(writer, "device", 0);
        put_time(writer, annotation->time_ns);
        pickler_close_dict(&writer->out);
    }
    vec_free(&annotations);
}

/* The format knows devices only by number. GPUs keep theirs, and the rest take the first that are free. */
static void assign_slots(struct writer *writer) {
    vec_each (device, &writer->profile->devices) {
        size_t slot = device->kind <= DEVICE_CUSTOM && device->index >= 0 && device->index < MAX_SLOTS / 2
                          ? (size_t)device->index
                          : 0;
        while (slot < MAX_SLOTS && writer->slots[slot])
            slot++;
        if (slot < MAX_SLOTS && (device->blocks.count || device->segments.count || device->events.count)) {
            writer->slots[slot] = device;
            writer->slot_count = GREATER(writer->slot_count, slot + 1);
        }
    }
}

static void write_device_list(struct writer *writer) {
    open_list(writer, "memprof_devices");
    for (size_t slot = 0; slot < writer->slot_count; slot++) {
        const struct device *device = writer->slots[slot];
        pickler_open_dict(&writer->out);
        if (device) {
            put_number(writer, "kind", device->kind);
            put_number(writer, "index", (uint32_t)device->index);
            put_text(writer, "name", profile_text(writer->profile, device->name));
            put_number(writer, "unknown", device->unknown);
        }
        pickler_close_dict(&writer->out);
    }
    pickler_close_list(&writer->out);
}

bool pickle_write(const struct profile *profile, const char *path, struct error *error) {
    struct writer writer = {.profile = profile};
    assign_slots(&writer);
    pickler_begin(&writer.out);
    pickler_open_dict(&writer.out);
    open_list(&writer, "segments");
    for (size_t slot = 0; slot < writer.slot_count; slot++) {
        struct layout layout = writer.slots[slot] ? layout_after(writer.slots[slot], writer.slots[slot]->events.count)
                                                  : (struct layout){0};
        vec_each (segment, &layout.segments)
            write_segment(&writer, slot, &layout, segment);
        layout_free(&layout);
    }
    pickler_close_list(&writer.out);
    open_list(&writer, "device_traces");
    for (size_t slot = 0; slot < GREATER(writer.slot_count, 1); slot++) {
        pickler_open_list(&writer.out);
        if (writer.slots[slot])
            write_trace(&writer, writer.slots[slot]);
        pickler_close_list(&writer.out);
    }
    pickler_close_list(&writer.out);
    open_list(&writer, "external_annotations");
    write_annotations(&writer);
    pickler_close_list(&writer.out);
    pickler_text(&writer.out, "allocator_settings");
    pickler_open_dict(&writer.out);
    put_text(&writer, "PYTORCH_CUDA_ALLOC_CONF",
             profile_text(profile, profile->devices.count ? profile->devices.items[0].settings : 0));
    pickler_close_dict(&writer.out);
    write_device_list(&writer);
    pickler_close_dict(&writer.out);
    pickler_end(&writer.out);
    bool saved = file_save(path, writer.out.bytes.items, writer.out.bytes.count, error);
    pickler_free(&writer.out);
    return saved;
}
