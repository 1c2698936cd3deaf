/* A Chrome trace in Kineto's dialect, for Perfetto and the tools that read PyTorch's traces. */
#include <jansson.h>

#include "analysis/usage/peak.h"
#include "analysis/usage/tensor_columns.h"
#include "base/buffer.h"
#include "base/numbers.h"
#include "base/text.h"
#include "export/enclosure.h"
#include "export/export.h"
#include "profile/history.h"
#include "profile/links.h"
#include "profile/pools.h"

/* Kineto gives a GPU its index as a process id, and sorts its rows after those of every real process. */
enum { GPU_SORT_INDEX = 5000000, LEAST_HOST_PID = 256, TYPE_CPU = 0, TYPE_CUDA = 1 };
#define CLOSING_OF_ENCLOSURE "\"\n}\n"

struct writer {
    const struct profile *profile;
    struct output_file *file; /* NULL if all of it is to stay in `out` */
    struct buffer out;
    struct enclosure *enclosure; /* or NULL */
    struct live_tensors tensors; /* of the device that is being written, if they are known */
    unsigned host_pid;
    bool has_events;
};

/* A profile's texts have no control characters, so only quotes and backslashes need escaping. */
static void add_string(struct buffer *out, const char *text) {
    buffer_text(out, "\"");
    while (*text) {
        size_t plain_size = strcspn(text, "\"\\");
        buffer_add(out, text, plain_size);
        text += plain_size;
        if (*text) {
            buffer_format(out, "\\%c", *text);
            text++;
        }
    }
    buffer_text(out, "\"");
}

static void add_time(struct buffer *out, const char *key, int64_t time_ns) {
    buffer_format(out, ", \"%s\": %lld.%03lld", key, (long long)(time_ns / 1000), (long long)(time_ns % 1000));
}

static void begin_event(struct writer *writer, char phase, const char *category, const char *name, unsigned pid,
                        uint64_t tid, int64_t time_ns) {
    struct buffer *out = &writer->out;
    if (writer->file && out->count > MIB) {
        if (writer->enclosure)
            enclosure_sum(writer->enclosure, out->items, out->count);
        file_write(writer->file, out->items, out->count);
        out->count = 0;
    }
    buffer_format(out, "%s  {\"ph\": \"%c\", ", writer->has_events ? ",\n" : "", phase);
    if (category)
        buffer_format(out, "\"cat\": \"%s\", ", category);
    buffer_text(out, "\"name\": ");
    add_string(out, name);
    buffer_format(out, ", \"pid\": %u, \"tid\": %llu", pid, (unsigned long long)tid);
    add_time(out, "ts", time_ns);
    writer->has_events = true;
}

static void add_label(struct writer *writer, const char *name, unsigned pid, uint64_t tid, const char *key,
                      const char *text) {
    begin_event(writer, 'M', NULL, name, pid, tid, 0);
    buffer_format(&writer->out, ", \"args\": {\"%s\": ", key);
    add_string(&writer->out, text);
    buffer_text(&writer->out, "}}");
}

static void add_process(struct writer *writer, unsigned pid, const char *label, unsigned sort_index) {
    add_label(writer, "process_name", pid, 0, "name",
              writer->profile->command ? profile_text(writer->profile, writer->profile->command) : "process");
    add_label(writer, "process_labels", pid, 0, "labels", label);
    begin_event(writer, 'M', NULL, "process_sort_index", pid, 0, 0);
    buffer_format(&writer->out, ", \"args\": {\"sort_index\": %u}}", sort_index);
}

static unsigned pid_of(const struct writer *writer, const struct lane *lane) {
    return lane->kind == LANE_STREAM ? (unsigned)lane->device_index % LEAST_HOST_PID : writer->host_pid;
}

static void add_rows(struct writer *writer) {
    struct arena arena = {0};
    bool has_gpu[LEAST_HOST_PID] = {0};
    add_process(writer, writer->host_pid, "CPU", writer->host_pid);
    vec_each (lane, &writer->profile->lanes) {
        const char *usual = arena_format(&arena, "%s %llu", lane->kind == LANE_STREAM ? "stream" : "thread",
                                         (unsigned long long)lane->id);
        if (lane->kind == LANE_STREAM)
            has_gpu[pid_of(writer, lane)] = true;
        add_label(writer, "thread_name", pid_of(writer, lane), lane->id, "name",
                  lane->name ? profile_text(writer->profile, lane->name) : usual);
    }
    for (unsigned index = 0; index < LEAST_HOST_PID; index++)
        if (has_gpu[index])
            add_process(writer, index, arena_format(&arena, "GPU %u", index), GPU_SORT_INDEX + index);
    arena_free(&arena);
}

/* Numbers and lists were kept as their text. Kineto writes split sizes and group names as strings all the same. */
static void add_value(struct buffer *out, const char *key, const char *text) {
    bool may_be_json =
        *text && strchr("[-0123456789", *text) && !strstr(key, "split size") && !strstr(key, "Process Group");
    json_t *parsed = may_be_json ? json_loads(text, JSON_DECODE_ANY, NULL) : NULL;
    if (parsed)
        buffer_text(out, text);
    else
        add_string(out, text);
    json_decref(parsed);
}

static void add_arguments(struct writer *writer, const struct span *span, const struct lane *lane) {
    struct buffer *out = &writer->out;
    struct id_list pairs = profile_metadata(writer->profile, span->metadata);
    buffer_text(out, ", \"args\": {");
    for (size_t i = 0; i + 1 < pairs.count; i += 2) {
        const char *key = profile_text(writer->profile, pairs.ids[i]);
        add_string(out, key);
        buffer_text(out, ": ");
        add_value(out, key, profile_text(writer->profile, pairs.ids[i + 1]));
        buffer_text(out, ", ");
    }
    if (span_is_gpu_work(span))
        buffer_format(out, "\"device\": %d, \"stream\": %llu, ", lane->device_index, (unsigned long long)lane->id);
    if (span->correlation)
        buffer_format(out, "\"correlation\": %llu, ", (unsigned long long)span->correlation);
    if (span->bytes)
        buffer_format(out, "\"bytes\": %llu, ", (unsigned long long)span->bytes);
    bool ends_with_separator = *vec_last(out) == ' ';
    if (ends_with_separator)
        out->count -= strlen(", ");
    buffer_text(out, "}}");
}

/* One end of the arrow from a call to the GPU work that it launched. */
static void add_flow(struct writer *writer, const struct span *span, const struct lane *lane, bool is_start) {
    begin_event(writer, is_start ? 's' : 'f', "ac2g", "ac2g", pid_of(writer, lane), lane->id, span->start_ns);
    buffer_format(&writer->out, ", \"id\": %llu", (unsigned long long)span->correlation);
    if (!is_start)
        buffer_text(&writer->out, ", \"bp\": \"e\"");
    buffer_text(&writer->out, "}");
}

static void add_spans(struct writer *writer) {
    const struct profile *profile = writer->profile;
    uint32_t *parents = links_parents(profile);
    bool *launches = xcalloc(profile->spans.count + 1, sizeof *launches);
    for (size_t i = 0; i < profile->spans.count; i++)
        if (span_is_gpu_work(&profile->spans.items[i]) && parents[i] != NO_SPAN)
            launches[parents[i]] = true;
    for (size_t i = 0; i < profile->spans.count; i++) {
        const struct span *span = &profile->spans.items[i];
        const struct lane *lane = &profile->lanes.items[span->lane];
        bool is_mark = span->kind == SPAN_MARK;
        begin_event(writer, is_mark ? 'i' : 'X', span_category(span->kind), profile_text(profile, span->name),
                    pid_of(writer, lane), lane->id, span->start_ns);
        if (!is_mark)
            add_time(&writer->out, "dur", span->end_ns - span->start_ns);
        add_arguments(writer, span, lane);
        if (launches[i])
            add_flow(writer, span, lane, true);
        else if (span_is_gpu_work(span) && parents[i] != NO_SPAN)
            add_flow(writer, span, lane, false);
    }
    free(launches);
    free(parents);
}

/* Spells the innermost frames that have a source line, as Kineto does. */
static void spell_frames(struct buffer *text, const struct profile *profile, struct id_list stack, bool python_only) {
    enum { MOST_FRAMES = 12 };
    size_t count = 0;
    for (size_t i = 0; i < stack.count && count < MOST_FRAMES; i++) {
        const struct frame *frame = profile_frame(profile, stack.ids[i]);
        if (!frame->line || (python_only && !(frame->flags & FRAME_PYTHON)))
            continue;
        buffer_format(text, "%s%s(%u): %s", count ? ";" : "", text_base_name(profile_text(profile, frame->file)),
                      frame->line, profile_text(profile, frame->name));
        count++;
    }
}

/* The Python frames, or the native ones if there are none. Each event repeats its own. */
static void add_stack(struct writer *writer, stack_id id) {
    struct id_list stack = profile_stack(writer->profile, id);
    struct buffer text = {0};
    spell_frames(&text, writer->profile, stack, true);
    if (!text.count)
        spell_frames(&text, writer->profile, stack, false);
    if (text.count) {
        buffer_text(&writer->out, ", \"Call stack\": ");
        add_string(&writer->out, buffer_string(&text));
    }
    vec_free(&text);
}

/* It leaves the arguments open. */
static void begin_memory_event(struct writer *writer, const struct device *device, const struct event *event,
                               struct level level, long long bytes, long long address) {
    bool is_cpu = device->kind == DEVICE_CPU;
    begin_event(writer, 'i', "cpu_instant_event", event->kind == EVENT_FAILURE ? "[OutOfMemory]" : "[memory]",
                writer->host_pid, event->thread, event->time_ns);
    buffer_text(&writer->out, ", \"s\": \"t\", \"args\": {");
    if (!(device->unknown & UNKNOWN_RESERVED))
        buffer_format(&writer->out, "\"Total Reserved\": %llu, ", (unsigned long long)level.reserved_bytes);
    buffer_format(&writer->out,
                  "\"Total Allocated\": %llu, \"Bytes\": %lld, \"Addr\": %lld, \"Device Id\": %d, \"Device Type\": %d",
                  (unsigned long long)level.live_bytes, bytes, address, is_cpu ? -1 : device->index,
                  is_cpu ? TYPE_CPU : TYPE_CUDA);
}

static void add_tensor_facts(struct writer *writer, const struct live_tensor *tensor) {
    struct tensor_row row = tensor_row_of(writer->profile, tensor);
    for (size_t i = 0; i < TENSOR_COLUMNS; i++) {
        if (!row.cells[i])
            continue;
        buffer_format(&writer->out, ", \"Tensor %s\": ", tensor_column_names[i]);
        add_string(&writer->out, row.cells[i]);
    }
}

static void add_memory_event(struct writer *writer, const struct device *device, const struct event *event,
                             struct level level) {
    long long bytes, address = 0;
    if (event->kind == EVENT_FAILURE) {
        bytes = (long long)device->failures.items[event->subject].size_bytes;
    } else {
        const struct block *block = &device->blocks.items[event->subject];
        bytes = event->kind == EVENT_FREE ? -(long long)block->size_bytes : (long long)block->size_bytes;
        address = (long long)block->address;
    }
    begin_memory_event(writer, device, event, level, bytes, address);
    if (event->kind != EVENT_FREE)
        add_stack(writer, event->stack);
    if (event->kind == EVENT_ALLOC && writer->tensors.count)
        add_tensor_facts(writer, &writer->tensors.items[event->subject]);
    buffer_text(&writer->out, "}}");
}

/* An event of no bytes, which only gives the totals. */
static void add_totals(struct writer *writer, const struct device *device, int64_t time_ns, struct level level) {
    begin_memory_event(writer, device, &(struct event){.time_ns = time_ns, .kind = EVENT_SEGMENT_ALLOC}, level, 0, 0);
    buffer_text(&writer->out, "}}");
}

static void add_counter(struct writer *writer, const struct device *device, int64_t time_ns, struct level level) {
    begin_event(writer, 'C', NULL, device_label(device->kind, device->index).text, writer->host_pid, 0, time_ns);
    buffer_format(&writer->out, ", \"args\": {\"live bytes\": %llu", (unsigned long long)level.live_bytes);
    if (!(device->unknown & UNKNOWN_RESERVED))
        buffer_format(&writer->out, ", \"reserved bytes\": %llu", (unsigned long long)level.reserved_bytes);
    buffer_text(&writer->out, "}}");
}

/* [memory] events know only the CPU and numbered GPUs, so a device that would be taken for another gets counters alone.
 */
static bool has_own_number(const struct profile *profile, const struct device *device) {
    for (const struct device *other = profile->devices.items; other < device; other++)
        if (device->kind != DEVICE_CPU && other->index == device->index && device_has_memory(other))
            return false;
    return device->kind != DEVICE_PINNED;
}

static bool has_memory_event(const struct event *event) {
    return event->kind == EVENT_ALLOC || event->kind == EVENT_FREE || event->kind == EVENT_FAILURE;
}

/* Readers take the reserved peak from the [memory] events, and segments have none. This gives a moment, as a number of
 * events, that has the reserved peak; or NO_MOMENT if an event shows that peak, or the timeline lacks it. */
static size_t find_unshown_reserved_peak(const struct profile *profile, const struct device *device) {
    struct level level = level_at_start(device);
    size_t first = history_events_before_reset(profile, device), found = NO_MOMENT;
    for (size_t moment = 0; moment <= device->events.count; moment++) {
        const struct event *event = moment ? &device->events.items[moment - 1] : NULL;
        if (event)
            level_apply(&level, device, event);
        if (moment < first || level.reserved_bytes != device->figures.peak_reserved_bytes)
            continue;
        if (event && has_memory_event(event))
            return NO_MOMENT;
        found = LESSER(found, moment);
    }
    return found;
}

/* Nothing is written for a pause, in which the history lacks the blocks that came and went. */
static void add_memory(struct writer *writer, const struct device *device) {
    const struct profile *profile = writer->profile;
    struct level level = level_at_start(device);
    bool is_listed = has_own_number(profile, device);
    size_t unshown_peak = is_listed ? find_unshown_reserved_peak(profile, device) : NO_MOMENT;
    bool has_level = false; /* whether a counter has been written since the latest pause */
    int64_t resumed_ns = profile->history_start_ns;
    size_t next_pause = 0;
    if (unshown_peak == 0 && level.reserved_bytes)
        add_totals(writer, device, resumed_ns, level);
    vec_each (event, &device->events) {
        for (; next_pause < profile->pauses.count && profile->pauses.items[next_pause].start_ns < event->time_ns;
             next_pause++) {
            resumed_ns = GREATER(resumed_ns, profile->pauses.items[next_pause].end_ns + 1);
            has_level = false;
        }
        bool is_paused = next_pause && event->time_ns < resumed_ns;
        if (!is_paused && !has_level)
            add_counter(writer, device, resumed_ns, level);
        has_level = !is_paused;
        level_apply(&level, device, event);
        if (is_paused || event->kind == EVENT_FREE_REQUESTED)
            continue;
        if (is_listed && has_memory_event(event))
            add_memory_event(writer, device, event, level);
        else if (unshown_peak == (size_t)(event - device->events.items) + 1)
            add_totals(writer, device, event->time_ns, level);
        if (event->kind != EVENT_FAILURE)
            add_counter(writer, device, event->time_ns, level);
    }
    if (!device->events.count && (device->blocks.count || device->segments.count))
        add_counter(writer, device, resumed_ns, level);
}

static void add_device(struct writer *writer, const struct device *device) {
    struct arena arena = {0};
    if (profile_knows_tensors(writer->profile))
        writer->tensors = tensors_of_history(subject_of(writer->profile, NULL, device, &arena));
    add_memory(writer, device);
    writer->tensors = (struct live_tensors){0};
    arena_free(&arena);
}

/* They get a row of their own, since they need not nest with any thread's ranges. */
static void add_phases(struct writer *writer) {
    enum { PHASES_TID = 1 };
    const struct profile *profile = writer->profile;
    struct arena arena = {0};
    struct recorded_steps steps = passes_find_steps(profile, &arena);
    add_label(writer, "thread_name", writer->host_pid, PHASES_TID, "name", "phases");
    vec_each (start, &profile->phases) {
        struct job_position position = passes_position_at(profile, &steps, start->time_ns);
        int64_t end_ns =
            start == vec_last(&profile->phases) ? profile->end_ns : LESSER(start[1].time_ns, profile->end_ns);
        if (position.phase == JOB_BETWEEN_PHASES || end_ns < GREATER(start->time_ns, profile->history_start_ns))
            continue;
        begin_event(writer, 'X', "user_annotation", job_phase_names[position.phase], writer->host_pid, PHASES_TID,
                    start->time_ns);
        add_time(&writer->out, "dur", end_ns - start->time_ns);
        if (position.step)
            buffer_format(&writer->out, ", \"args\": {\"Step\": %zu}", position.step);
        buffer_text(&writer->out, "}");
    }
    arena_free(&arena);
}

static void mark_reset(struct writer *writer) {
    begin_event(writer, 'i', "memprof", "peak reset", writer->host_pid, 0, writer->profile->peak_reset_ns);
    buffer_text(&writer->out, ", \"s\": \"p\"}");
}

/* [memory] events are PyTorch's format, so a reader must be told when they are another allocator's. */
static bool is_from_other_allocator(const struct profile *profile) {
    vec_each (device, &profile->devices)
        if (pools_owner(device) == OWNER_PYTORCH)
            return false;
    return device_to_show(profile) != NULL;
}

static void add_header(struct writer *writer) {
    const struct profile *profile = writer->profile;
    struct buffer *out = &writer->out;
    buffer_text(out, "{\n\"schemaVersion\": 1,\n");
    if (writer->enclosure)
        buffer_format(out, "\"%s\": \"%s\",\n", ENCLOSURE_NOTICE_KEY, writer->enclosure->notice);
    buffer_text(out, "\"displayTimeUnit\": \"ms\",\n\"deviceProperties\": [");
    vec_each (device, &profile->devices) {
        if (device_kind_is_host(device->kind) || !device->name)
            continue;
        buffer_format(out, "%s{\"id\": %d, \"totalGlobalMem\": %llu, \"name\": ", *vec_last(out) == '[' ? "" : ", ",
                      device->index, (unsigned long long)device->total_bytes);
        add_string(out, profile_text(profile, device->name));
        buffer_text(out, "}");
    }
    buffer_text(out, "],\n");
    if (is_from_other_allocator(profile))
        buffer_text(out, "\"memprofFromPyTorch\": false,\n");
    if (profile->rank >= 0)
        buffer_format(out, "\"distributedInfo\": {\"rank\": %lld},\n", (long long)profile->rank);
    if (profile->origin_unix_ns)
        buffer_format(out, "\"baseTimeNanoseconds\": %lld,\n", (long long)profile->origin_unix_ns);
    buffer_text(out, "\"traceEvents\": [\n");
}

static void add_enclosure(struct writer *writer) {
    struct buffer *out = &writer->out, *text = &writer->enclosure->text;
    buffer_format(out, ",\n\"%s\": \"", ENCLOSURE_KEY);
    buffer_add(out, text->items, text->count);
    buffer_text(out, CLOSING_OF_ENCLOSURE);
    enclosure_finish(writer->enclosure, out);
}

/* Returns the end of the text, which has not been written to the file yet; with no file, all of it. */
static struct buffer write_trace(const struct profile *profile, struct output_file *file, struct enclosure *enclosure) {
    struct writer writer = {.profile = profile, .file = file, .enclosure = enclosure, .host_pid = profile->pid};
    /* The lowest ids stand for GPUs. */
    if (writer.host_pid < LEAST_HOST_PID)
        writer.host_pid += LEAST_HOST_PID;
    add_header(&writer);
    add_rows(&writer);
    add_spans(&writer);
    if (profile->phases.count)
        add_phases(&writer);
    if (profile->peak_reset_ns > profile->history_start_ns)
        mark_reset(&writer);
    vec_each (device, &profile->devices)
        if (device_has_memory(device))
            add_device(&writer, device);
    buffer_text(&writer.out, "\n]");
    if (enclosure)
        add_enclosure(&writer);
    else
        buffer_text(&writer.out, "\n}\n");
    return writer.out;
}

static bool save_trace(const struct profile *profile, bool encloses_snapshot, const char *path, struct error *error) {
    struct output_file file;
    if (!file_create(&file, path, error))
        return false;
    struct enclosure enclosure;
    if (encloses_snapshot)
        enclosure = enclosure_of(profile, strlen(CLOSING_OF_ENCLOSURE));
    struct buffer rest = write_trace(profile, &file, encloses_snapshot ? &enclosure : NULL);
    file_write(&file, rest.items, rest.count);
    vec_free(&rest);
    return file_commit(&file, error);
}

struct buffer chrome_text(const struct profile *profile) {
    return write_trace(profile, NULL, NULL);
}

bool chrome_write(const struct profile *profile, const struct sites *sites, const char *path, struct error *error) {
    (void)sites;
    return save_trace(profile, false, path, error);
}

bool chrome_export(const struct profile *profile, const struct sites *sites, const char *path, struct error *error) {
    (void)sites;
    return save_trace(profile, true, path, error);
}
