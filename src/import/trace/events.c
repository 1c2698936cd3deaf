/* From one event's text to a span, or to a memory event to be replayed later. */
#include <strings.h>

#include "base/numbers.h"
#include "import/trace/trace_reader.h"

#define LATEST_NS (INT64_MAX / 4)

/* In place of a span's kind: the event makes no span. */
enum { IGNORED = -1 };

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
    size_t length = strlen(key);
    for (size_t i = 0; i < event->argument_count; i++) {
        const struct trace_argument *argument = &event->arguments[i];
        if (argument->key.size != length || memcmp(argument->key.text, key, length) != 0)
            continue;
        int64_t number;
        if (json_number(argument->value, 0, &number))
            return number;
    }
    return otherwise;
}

/* Old files write a stream as "stream 7". */
static uint64_t id_in(struct slice slice) {
    int64_t number;
    if (slice.size > 7 && memcmp(slice.text, "stream ", 7) == 0)
        slice = (struct slice){slice.text + 7, slice.size - 7};
    return json_number(slice, 0, &number) ? (uint64_t)number : hash_bytes(slice.text, slice.size) >> 32;
}

static int kind_of(struct slice category) {
    static const struct {
        const char *name;
        int kind;
    } categories[] = {
        {"cpu_op", SPAN_OPERATOR},
        {"python_function", SPAN_PYTHON},
        {"cuda_runtime", SPAN_CALL},
        {"kernel", SPAN_KERNEL},
        {"cuda_driver", SPAN_CALL},
        {"gpu_memcpy", SPAN_COPY},
        {"gpu_memset", SPAN_FILL},
        {"user_annotation", SPAN_RANGE},
        {"gpu_user_annotation", SPAN_GPU_RANGE},
        {"runtime", SPAN_CALL},
        {"memcpy", SPAN_COPY},
        {"memset", SPAN_FILL},
        {"operator", SPAN_OPERATOR},
        {"xpu_runtime", SPAN_CALL},
        {"trace", IGNORED},
        {"cuda_sync", IGNORED},
        {"overhead", IGNORED},
    };
    for (size_t i = 0; i < COUNT_OF(categories); i++)
        if (strlen(categories[i].name) == category.size &&
            strncasecmp(category.text, categories[i].name, category.size) == 0)
            return categories[i].kind;
    return SPAN_SOURCE;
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

static uint32_t lane_of(struct trace_reader *reader, struct json *json, const struct trace_event *event, int kind) {
    struct lane lane = {.kind = LANE_THREAD, .id = id_in(event->thread)};
    if (kind == SPAN_KERNEL || kind == SPAN_COPY || kind == SPAN_FILL || kind == SPAN_GPU_RANGE) {
        lane.kind = LANE_STREAM;
        lane.device_index = (int32_t)number_argument(event, "device", (int64_t)id_in(event->process));
    } else if (kind == SPAN_SOURCE) {
        lane.kind = LANE_SOURCE;
        bool is_named = event->thread.size && (event->thread.text[0] < '0' || event->thread.text[0] > '9');
        if (is_named)
            lane.name = text_of(reader, json, event->thread);
    }
    return profile_add_lane(reader->profile, lane);
}

static void add_memory_event(struct trace_reader *reader, struct json *json, const struct trace_event *event,
                             int64_t time_ns) {
    const int64_t most_bytes = INT64_C(1) << 50;
    struct memory_event memory = {
        .time_ns = time_ns,
        .change_bytes = number_argument(event, "Bytes", 0),
        .address = (uint64_t)number_argument(event, "Addr", 0),
        .allocated_bytes = (uint64_t)number_argument(event, "Total Allocated", -1),
        .reserved_bytes = (uint64_t)number_argument(event, "Total Reserved", 0),
        .lane = lane_of(reader, json, event, SPAN_MARK),
        .order = (uint32_t)reader->memory.count,
        .type = (int32_t)number_argument(event, "Device Type", 0),
        .index = (int32_t)number_argument(event, "Device Id", 0),
        .is_failure = !slice_is(event->name, "[memory]"),
    };
    if (memory.allocated_bytes > (uint64_t)most_bytes)
        memory.allocated_bytes = UINT64_MAX;
    bool has_likely_size = memory.change_bytes && memory.change_bytes > -most_bytes && memory.change_bytes < most_bytes;
    if (memory.reserved_bytes <= (uint64_t)most_bytes && (memory.is_failure || has_likely_size))
        vec_push(&reader->memory, memory);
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

static void add_span(struct trace_reader *reader, struct json *json, const struct trace_event *event, int kind,
                     int64_t start_ns, int64_t end_ns) {
    struct span span = {.start_ns = start_ns,
                        .end_ns = end_ns,
                        .name = text_of(reader, json, event->name),
                        .metadata = metadata_of(reader, json, event),
                        .lane = lane_of(reader, json, event, kind),
                        .kind = (uint8_t)kind};
    if (kind == SPAN_CALL || span_is_gpu_work(&span))
        span.correlation = (uint64_t)number_argument(event, "correlation", 0);
    if (kind == SPAN_COPY || kind == SPAN_FILL)
        span.bytes = (uint64_t)number_argument(event, "bytes", 0) & INT64_MAX;
    if (kind == SPAN_CALL && event->name.size > 3 && memcmp(event->name.text, "hip", 3) == 0)
        reader->is_amd = true;
    vec_push(&reader->profile->spans, span);
}

void trace_add_event(struct trace_reader *reader, struct json *json, const struct trace_event *event) {
    char phase = event->phase.text[0];
    if (event->phase.size != 1 || !strchr("XBEiI", phase))
        return;
    int64_t time_ns;
    if (!json_number(event->time, 3, &time_ns) || time_ns < -LATEST_NS || time_ns > LATEST_NS)
        return;
    if (phase == 'E') {
        end_span(reader, id_in(event->thread), time_ns);
        return;
    }
    if (phase == 'i' || phase == 'I') {
        if (slice_is(event->name, "[memory]") || slice_is(event->name, "[OutOfMemory]"))
            add_memory_event(reader, json, event, time_ns);
        if (slice_is(event->category, "mark"))
            add_span(reader, json, event, SPAN_MARK, time_ns, time_ns);
        return;
    }
    int kind = kind_of(event->category);
    if (kind == IGNORED)
        return;
    int64_t duration_ns = phase == 'X' ? duration_of(event) : 0;
    add_span(reader, json, event, kind, time_ns, time_ns + duration_ns);
    if (phase == 'B')
        begin_span(reader, id_in(event->thread));
}
