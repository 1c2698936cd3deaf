/* From one event's text to a span, or to a memory event to be replayed later. */
#include <strings.h>

#include "base/numbers.h"
#include "import/trace/trace_reader.h"

#define LATEST_NS (INT64_MAX / 4)

static void parse_arguments(struct json *json, struct trace_event *event) {
    for (struct slice key; json_member(json, &key);) {
        bool is_text = json_peek(json) == '"';
        struct slice value = json_value(json);
        if (event->argument_count < COUNT_OF(event->arguments))
            event->arguments[event->argument_count++] = (struct trace_argument){key, value, is_text};
    }
}

bool trace_parse_event(struct json *json, struct trace_event *event) {
    const struct slice none = {"", 0};
    event->phase = event->category = event->name = event->process = event->thread = event->time = event->duration =
        none;
    event->argument_count = 0;
    if (!json_accept(json, '{'))
        json_fail(json);
    for (struct slice key, ignored; json_member(json, &key);) {
        if (slice_is(key, "args") && json_accept(json, '{'))
            parse_arguments(json, event);
        else
            *(slice_is(key, "ph")     ? &event->phase
              : slice_is(key, "cat")  ? &event->category
              : slice_is(key, "name") ? &event->name
              : slice_is(key, "pid")  ? &event->process
              : slice_is(key, "tid")  ? &event->thread
              : slice_is(key, "ts")   ? &event->time
              : slice_is(key, "dur")  ? &event->duration
                                      : &ignored) = json_value(json);
    }
    return !json->failed;
}

static int64_t number_argument(const struct trace_event *event, const char *key, int64_t otherwise) {
    size_t length = strlen(key);
    int64_t number;
    for (const struct trace_argument *argument = event->arguments; argument < event->arguments + event->argument_count;
         argument++)
        if (argument->key.size == length && memcmp(argument->key.text, key, length) == 0 &&
            json_number(argument->value, 0, &number))
            return number;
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
        {"trace", -1},
        {"cuda_sync", -1},
        {"overhead", -1},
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
    for (const struct trace_argument *argument = event->arguments; argument < event->arguments + event->argument_count;
         argument++) {
        if (!is_bookkeeping(argument->key)) {
            kept[count++] = argument;
            hash = hash_step(hash, hash_bytes(argument->key.text, (size_t)(argument->value.text + argument->value.size -
                                                                           argument->key.text)));
        }
    }
    uint64_t known = count ? map_get(&reader->metadata, hash) : 1;
    if (!known) {
        text_id texts[2 * COUNT_OF(kept)];
        for (size_t i = 0; i < count; i++) {
            texts[2 * i] = text_of(reader, json, kept[i]->key);
            texts[2 * i + 1] =
                kept[i]->is_text ? text_of(reader, json, kept[i]->value) : compact_text(reader, kept[i]->value);
        }
        map_put(&reader->metadata, hash, known = profile_add_metadata(reader->profile, texts, 2 * count) + 1);
    }
    return (metadata_id)(known - 1);
}

static uint32_t lane_of(struct trace_reader *reader, struct json *json, const struct trace_event *event, int kind) {
    struct lane lane = {.kind = kind == SPAN_SOURCE ? LANE_SOURCE : LANE_THREAD, .id = id_in(event->thread)};
    if (kind >= SPAN_KERNEL && kind <= SPAN_GPU_RANGE)
        lane = (struct lane){.kind = LANE_STREAM,
                             .device_index = (int32_t)number_argument(event, "device", (int64_t)id_in(event->process)),
                             .id = lane.id};
    else if (kind == SPAN_SOURCE && event->thread.size && (event->thread.text[0] < '0' || event->thread.text[0] > '9'))
        lane.name = text_of(reader, json, event->thread);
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
    if (memory.reserved_bytes <= (uint64_t)most_bytes &&
        (memory.is_failure ||
         (memory.change_bytes && memory.change_bytes > -most_bytes && memory.change_bytes < most_bytes)))
        vec_push(&reader->memory, memory);
}

/* For writers that give a span as a beginning and an end. */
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

void trace_add_event(struct trace_reader *reader, struct json *json, const struct trace_event *event) {
    char phase = event->phase.text[0];
    int64_t time_ns, duration_ns = 0;
    if (event->phase.size != 1 || !strchr("XBEiI", phase) || !json_number(event->time, 3, &time_ns) ||
        time_ns < -LATEST_NS || time_ns > LATEST_NS)
        return;
    bool is_instant = phase == 'i' || phase == 'I';
    if (is_instant && (slice_is(event->name, "[memory]") || slice_is(event->name, "[OutOfMemory]")))
        add_memory_event(reader, json, event, time_ns);
    if (phase == 'E')
        end_span(reader, id_in(event->thread), time_ns);
    int kind = is_instant ? (slice_is(event->category, "mark") ? SPAN_MARK : -1) : kind_of(event->category);
    if (phase == 'E' || kind < 0)
        return;
    if (phase != 'X' || !json_number(event->duration, 3, &duration_ns) || duration_ns < 0 ||
        duration_ns > LATEST_NS / 1024)
        duration_ns = 0;
    struct span span = {time_ns,
                        time_ns + duration_ns,
                        .name = text_of(reader, json, event->name),
                        .metadata = metadata_of(reader, json, event),
                        .lane = lane_of(reader, json, event, kind),
                        .kind = (uint8_t)kind};
    if (kind >= SPAN_CALL && kind <= SPAN_FILL) {
        span.correlation = (uint64_t)number_argument(event, "correlation", 0);
        span.bytes = kind > SPAN_KERNEL ? (uint64_t)number_argument(event, "bytes", 0) & INT64_MAX : 0;
        reader->is_amd |= kind == SPAN_CALL && event->name.size > 3 && memcmp(event->name.text, "hip", 3) == 0;
    }
    vec_push(&reader->profile->spans, span);
    if (phase == 'B')
        begin_span(reader, id_in(event->thread));
}
