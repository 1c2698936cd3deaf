/* From one event's text to a span, or to a memory event to be replayed later. */
#include "base/numbers.h"
#include "import/trace/trace_reader.h"

#define LATEST_NS (INT64_MAX / 4)
#define MOST_BYTES (INT64_C(1) << 50)

static void parse_arguments(struct json *json, struct trace_event *event) {
    struct slice key;
    while (json_member(json, &key)) {
        bool is_text = json_peek(json) == '"';
        struct slice value = json_value(json);
        if (event->argument_count < COUNT_OF(event->arguments))
            event->arguments[event->argument_count++] = (struct trace_argument){key, value, is_text};
    }
}

static void keep_field(struct trace_event *event, struct slice key, struct slice value) {
    if (slice_is(key, "ph"))
        event->phase = value;
    else if (slice_is(key, "cat"))
        event->category = value;
    else if (slice_is(key, "name"))
        event->name = value;
    else if (slice_is(key, "pid"))
        event->process = value;
    else if (slice_is(key, "tid"))
        event->thread = value;
    else if (slice_is(key, "ts"))
        event->time = value;
    else if (slice_is(key, "dur"))
        event->duration = value;
}

bool trace_parse_event(struct json *json, struct trace_event *event) {
    const struct slice none = {"", 0};
    event->phase = event->category = event->name = none;
    event->process = event->thread = none;
    event->time = event->duration = none;
    event->argument_count = 0;
    if (!json_accept(json, '{'))
        json_fail(json);
    struct slice key;
    while (json_member(json, &key)) {
        if (slice_is(key, "args") && json_accept(json, '{'))
            parse_arguments(json, event);
        else
            keep_field(event, key, json_value(json));
    }
    return !json->failed;
}

static int64_t number_argument(const struct trace_event *event, const char *key, int64_t otherwise) {
    int64_t number;
    return json_number(trace_argument(event, key), 0, &number) ? number : otherwise;
}

/* Old files write a stream as "stream 7". */
static uint64_t id_in(struct slice slice) {
    int64_t number;
    if (slice.size > 7 && memcmp(slice.text, "stream ", 7) == 0)
        slice = (struct slice){slice.text + 7, slice.size - 7};
    return json_number(slice, 0, &number) ? (uint64_t)number : hash_bytes(slice.text, slice.size) >> 32;
}

static text_id text_of(struct trace_reader *reader, struct json *json, struct slice raw) {
    struct slice text = json_unescape(json, raw, &reader->unescaped);
    return profile_add_bytes(reader->profile, text.text, text.size);
}

/* Numbers that differ from event to event, and say nothing that the span itself does not. */
static bool is_bookkeeping(struct slice key) {
    return slice_is(key, "External id") || slice_is(key, "Ev Idx") || slice_is(key, "correlation") ||
           slice_is(key, "Record function id") || slice_is(key, "Python id") || slice_is(key, "Python parent id") ||
           slice_is(key, "cbid") || slice_is(key, "Sequence number") || slice_is(key, "Fwd thread id") ||
           slice_is(key, "device") || slice_is(key, "stream") || slice_is(key, "context") || slice_is(key, "queued") ||
           slice_is(key, "bytes") || slice_is(key, "memory bandwidth (GB/s)") || slice_is(key, "external id") ||
           slice_is(key, "external ts") || slice_is(key, "finished") || slice_is(key, "cid");
}

/* A list that was printed over many lines becomes one line again. */
static text_id compact_text(struct trace_reader *reader, struct slice raw) {
    struct buffer *line = &reader->unescaped;
    line->count = 0;
    vec_reserve(line, raw.size + 1);
    for (const char *at = raw.text, *end = at + raw.size; at < end; at++) {
        if (*at != '\n' && *at != '\r') {
            line->items[line->count++] = *at;
            continue;
        }
        at += strspn(at, " \t\r\n") - 1;
        if (line->count && line->items[line->count - 1] == ',')
            line->items[line->count++] = ' ';
    }
    return profile_add_bytes(reader->profile, line->items, line->count);
}

/* Most events repeat the arguments of an earlier one, which one hash finds. */
static metadata_id metadata_of(struct trace_reader *reader, struct json *json, const struct trace_event *event) {
    const struct trace_argument *kept[COUNT_OF(event->arguments)];
    size_t count = 0;
    uint64_t hash = 0;
    for (size_t i = 0; i < event->argument_count; i++) {
        const struct trace_argument *argument = &event->arguments[i];
        if (is_bookkeeping(argument->key))
            continue;
        kept[count++] = argument;
        /* A key and its value lie together in the text. */
        const char *start = argument->key.text, *end = argument->value.text + argument->value.size;
        hash = hash_step(hash, hash_bytes(start, (size_t)(end - start)));
    }
    if (!count)
        return 0;
    uint64_t known = map_get(&reader->metadata, hash);
    if (known)
        return (metadata_id)(known - 1);
    text_id texts[2 * COUNT_OF(kept)];
    for (size_t i = 0; i < count; i++) {
        texts[2 * i] = text_of(reader, json, kept[i]->key);
        texts[2 * i + 1] =
            kept[i]->is_text ? text_of(reader, json, kept[i]->value) : compact_text(reader, kept[i]->value);
    }
    metadata_id metadata = profile_add_metadata(reader->profile, texts, 2 * count);
    map_put(&reader->metadata, hash, metadata + 1);
    return metadata;
}

static uint32_t lane_of(struct trace_reader *reader, struct json *json, const struct trace_event *event,
                        struct event_meaning meaning) {
    int kind = meaning.kind;
    uint32_t process = trace_process_of(reader, event);
    if (kind == SPAN_OPERATOR || kind == SPAN_CALL)
        reader->processes.items[process].is_program = true;
    struct lane lane = {.kind = LANE_THREAD, .id = id_in(event->thread)};
    if (kind == SPAN_KERNEL || kind == SPAN_COPY || kind == SPAN_FILL || kind == SPAN_GPU_RANGE) {
        int64_t device = meaning.has_device ? meaning.device : (int64_t)id_in(event->process);
        lane.kind = LANE_STREAM;
        lane.device_index = (int32_t)number_argument(event, "device", device);
    } else if (kind == SPAN_SOURCE) {
        lane.kind = LANE_SOURCE;
        bool is_named = event->thread.size && (event->thread.text[0] < '0' || event->thread.text[0] > '9');
        if (is_named)
            lane.name = text_of(reader, json, event->thread);
    }
    return trace_lane_of_process(reader, lane, process);
}

static uint64_t total_argument(const struct trace_event *event, const char *key) {
    int64_t bytes = number_argument(event, key, -1);
    return bytes >= 0 && bytes <= MOST_BYTES ? (uint64_t)bytes : TRACE_NO_TOTAL;
}

static void add_memory_event(struct trace_reader *reader, struct json *json, const struct trace_event *event,
                             int64_t time_ns) {
    struct memory_event memory = {
        .time_ns = time_ns,
        .allocated_bytes = total_argument(event, "Total Allocated"),
        .reserved_bytes = total_argument(event, "Total Reserved"),
        .lane = lane_of(reader, json, event, (struct event_meaning){.kind = SPAN_MARK}),
        .order = (uint32_t)reader->memory.count,
        .process = trace_process_of(reader, event),
        .type = (int32_t)number_argument(event, "Device Type", 0),
        .index = (int32_t)number_argument(event, "Device Id", 0),
        .is_failure = !slice_is(event->name, "[memory]"),
    };
    int64_t address = 0;
    memory.has_address = json_number(trace_argument(event, "Addr"), 0, &address);
    memory.address = (uint64_t)address;
    reader->processes.items[memory.process].is_program = true;
    bool has_size = json_number(trace_argument(event, "Bytes"), 0, &memory.change_bytes);
    bool has_likely_size = has_size && memory.change_bytes > -MOST_BYTES && memory.change_bytes < MOST_BYTES;
    /* An event of no bytes may still tell that a pool has grown. */
    bool gives_reserved = memory.reserved_bytes && memory.reserved_bytes != TRACE_NO_TOTAL;
    if (!memory.is_failure && !has_likely_size)
        reader->senseless_events++;
    else if (memory.is_failure || memory.change_bytes || gives_reserved)
        vec_push(&reader->memory, memory);
}

static uint64_t thread_of(struct trace_reader *reader, const struct trace_event *event) {
    return hash_step(hash_step(0, trace_process_of(reader, event)), id_in(event->thread));
}

/* Some writers give a span as a beginning and an end. A thread's open spans form a chain, whose links are a span's
 * index + 1: `open_spans` has the innermost, and `opened_before` the one around each. */
static void end_span(struct trace_reader *reader, uint64_t thread, int64_t time_ns) {
    uint64_t open = map_take(&reader->open_spans, thread);
    if (!open)
        return;
    struct span *span = &reader->profile->spans.items[open - 1];
    span->end_ns = GREATER(span->start_ns, time_ns);
    if (reader->opened_before.items[open - 1])
        map_put(&reader->open_spans, thread, reader->opened_before.items[open - 1]);
}

static void begin_span(struct trace_reader *reader, uint64_t thread) {
    while (reader->opened_before.count < reader->profile->spans.count)
        vec_push(&reader->opened_before, 0);
    *vec_last(&reader->opened_before) = map_get(&reader->open_spans, thread);
    map_put(&reader->open_spans, thread, reader->profile->spans.count);
}

/* 0 unless the event has one that can be. */
static int64_t duration_of(const struct trace_event *event) {
    int64_t duration_ns;
    if (!json_number(event->duration, 3, &duration_ns) || duration_ns < 0 || duration_ns > LATEST_NS / 1024)
        return 0;
    return duration_ns;
}

static void add_span(struct trace_reader *reader, struct json *json, const struct trace_event *event,
                     struct event_meaning meaning, int64_t start_ns, int64_t end_ns) {
    int kind = meaning.kind;
    struct span span = {.start_ns = start_ns,
                        .end_ns = end_ns,
                        .name = text_of(reader, json, event->name),
                        .metadata = metadata_of(reader, json, event),
                        .lane = lane_of(reader, json, event, meaning),
                        .kind = (uint8_t)kind};
    if (kind == SPAN_CALL || span_is_gpu_work(&span))
        span.correlation = (uint64_t)number_argument(event, "correlation", 0);
    if (kind == SPAN_COPY || kind == SPAN_FILL)
        span.bytes = (uint64_t)number_argument(event, "bytes", 0) & INT64_MAX;
    if (kind == SPAN_CALL && event->name.size > 3 && memcmp(event->name.text, "hip", 3) == 0)
        reader->is_amd = true;
    vec_push(&reader->profile->spans, span);
}

/* Our own exports have a counter that only repeats their memory events. */
static bool is_unshown(const struct trace_event *event) {
    if (slice_is(event->phase, "C"))
        return !trace_argument(event, "live bytes").size;
    return slice_is(event->phase, "b") || slice_is(event->phase, "S");
}

void trace_add_event(struct trace_reader *reader, struct json *json, const struct trace_event *event) {
    char phase = event->phase.text[0];
    if (event->phase.size != 1 || !strchr("XBEiI", phase)) {
        if (is_unshown(event))
            reader->unshown_events++;
        return;
    }
    int64_t time_ns;
    if (!json_number(event->time, 3, &time_ns) || time_ns < -LATEST_NS || time_ns > LATEST_NS) {
        reader->senseless_events++;
        return;
    }
    if (phase == 'E') {
        end_span(reader, thread_of(reader, event), time_ns);
        return;
    }
    if (phase == 'i' || phase == 'I') {
        if (slice_is(event->name, "[memory]") || slice_is(event->name, "[OutOfMemory]"))
            add_memory_event(reader, json, event, time_ns);
        if (slice_is(event->category, "mark"))
            add_span(reader, json, event, (struct event_meaning){.kind = SPAN_MARK}, time_ns, time_ns);
        return;
    }
    struct event_meaning meaning = trace_meaning_of(reader, event);
    if (meaning.kind == TRACE_IGNORED)
        return;
    int64_t duration_ns = phase == 'X' ? duration_of(event) : 0;
    add_span(reader, json, event, meaning, time_ns, time_ns + duration_ns);
    if (phase == 'B')
        begin_span(reader, thread_of(reader, event));
}
