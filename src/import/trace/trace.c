/* Reads a Chrome trace, as Kineto writes it, one event at a time. */
#include <jansson.h>

#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"
#include "import/readers.h"
#include "import/trace/trace_reader.h"
#include "profile/summarize.h"

#define USUAL_ITEM_BYTES (16 * KIB)
#define MOST_ITEM_BYTES (256 * MIB)

struct stream {
    struct input *input;
    struct trace_reader reader;
    struct trace_event event;
    json_t *properties;
    int64_t base_ns;
    bool has_events, is_cut;
    const char *flaw; /* the first */
    uint64_t flaw_offset, flawed_events, lost_events, guessed_bytes;
};

static void note_flaw(struct stream *stream, const char *flaw, const char *at) {
    if (!stream->flawed_events++) {
        stream->flaw = flaw;
        stream->flaw_offset = input_offset(stream->input) + (uint64_t)(at - stream->input->at);
    }
}

/* Tries `parse` on the bytes at hand, reading on while it runs out of them. */
static struct json attempt(struct stream *stream, bool (*parse)(struct stream *, struct json *), bool guesses_ends) {
    struct input *input = stream->input;
    for (size_t wanted = USUAL_ITEM_BYTES;; wanted = 2 * input_size(input)) {
        input_need(input, wanted);
        struct json json = {.at = input->at, .end = input->end, .guesses_ends = guesses_ends};
        if (parse(stream, &json) || !json.ran_out || input->ended || wanted > (guesses_ends ? MIB : MOST_ITEM_BYTES))
            return json;
    }
}

static struct json parse_forgivingly(struct stream *stream, bool (*parse)(struct stream *, struct json *)) {
    struct json json = attempt(stream, parse, false);
    bool ran_out = json.ran_out;
    /* A wrong guess can read far ahead. At every event of a hopeless file, that would take quadratic time. */
    if (json.failed && stream->guessed_bytes < 64 * MIB + input_offset(stream->input)) {
        json = attempt(stream, parse, true);
        stream->guessed_bytes += json.failed ? (uint64_t)(json.at - stream->input->at) : 0;
    }
    json.ran_out = json.failed && ran_out;
    return json;
}

static bool parse_event(struct stream *stream, struct json *json) {
    return trace_parse_event(json, &stream->event);
}

static void skip_to_next_event(struct input *input) {
    static const char *const first_keys[] = {"\"ph\"", "\"name\"", "\"cat\"", NULL};
    for (input->at++; input_need(input, 256) || input_size(input); input->at++)
        if (*input->at == '{' && text_starts_any(input->at + 1 + strspn(input->at + 1, " \t\r\n"), first_keys))
            return;
}

/* False if the text ends first. */
static bool read_events(struct stream *stream) {
    struct input *input = stream->input;
    stream->has_events = true;
    for (char next; (next = input_skip_spaces(input)) != ']';) {
        if (!next)
            return false;
        if (next == ',') {
            input->at++;
            continue;
        }
        struct json json = parse_forgivingly(stream, parse_event);
        if (json.ran_out && input->ended) {
            stream->is_cut = true;
            return false;
        }
        if (json.failed) {
            stream->lost_events++;
            note_flaw(stream, "an event that cannot be read", input->at);
            skip_to_next_event(input);
            continue;
        }
        trace_add_event(&stream->reader, &json, &stream->event);
        if (json.flaw)
            note_flaw(stream, json.flaw, json.flaw_at);
        input->at += json.at - input->at;
    }
    input->at++;
    return true;
}

/* Leaves the key and value in the event's name and time. The events' own list is left unread. */
static bool parse_member(struct stream *stream, struct json *json) {
    bool guesses_ends = json->guesses_ends;
    json->guesses_ends = false;
    stream->event.name = json_value(json);
    json->guesses_ends = guesses_ends;
    if (!json->failed && !json_accept(json, ':'))
        json_fail(json);
    if (!json->failed && !slice_is(stream->event.name, "traceEvents"))
        stream->event.time = json_value(json);
    if (!json->failed && !json_peek(json) && !stream->input->ended)
        json_fail(json);
    if (!json->failed && *json->at && !strchr(",}[", *json->at))
        json_fail(json);
    return !json->failed;
}

static void take_member(struct stream *stream, struct slice key, struct slice value) {
    if (slice_is(key, "baseTimeNanoseconds") &&
        (!json_number(value, 0, &stream->base_ns) || stream->base_ns < 0 || stream->base_ns > INT64_MAX / 4))
        stream->base_ns = 0;
    stream->reader.is_amd |= slice_is(key, "roctracer_version") || slice_is(key, "hip_runtime_version");
    if (slice_is(key, "deviceProperties") && !stream->properties)
        stream->properties = json_loadb(value.text, value.size, 0, NULL);
    if (slice_is(key, "distributedInfo")) {
        json_t *info = json_loadb(value.text, value.size, 0, NULL), *rank = json_object_get(info, "rank");
        stream->reader.profile->rank = json_is_integer(rank) ? json_integer_value(rank) : -1;
        json_decref(info);
    }
}

static void read_object(struct stream *stream) {
    struct input *input = stream->input;
    for (char next; (next = input_skip_spaces(input)) != '}';) {
        if (next == ',') {
            input->at++;
            continue;
        }
        struct json json = parse_forgivingly(stream, parse_member);
        if (json.failed && !json.ran_out) {
            /* Whatever this is, the events may still follow it. */
            note_flaw(stream, "text that cannot be read", input->at);
            for (input->at++;
                 (input_need(input, 16) || input_size(input)) && !text_starts(input->at, "\"traceEvents\"");)
                input->at++;
            if (input_size(input))
                continue;
            return;
        }
        bool is_events = !json.failed && slice_is(stream->event.name, "traceEvents");
        if (!json.failed && !is_events)
            take_member(stream, stream->event.name, stream->event.time);
        if (json.flaw && !json.failed)
            note_flaw(stream, json.flaw, json.flaw_at);
        input->at += json.at - input->at;
        if (json.failed || (is_events && (*input->at != '[' || (input->at++, !read_events(stream))))) {
            stream->is_cut = true;
            return;
        }
    }
}

static void warn_of_damage(const struct stream *stream) {
    const struct input *input = stream->input;
    struct buffer text = {0};
    if (stream->flawed_events)
        buffer_format(&text, "The trace is not valid JSON: it has %s at byte %llu. ", stream->flaw,
                      (unsigned long long)stream->flaw_offset);
    if (stream->flawed_events)
        buffer_format(&text, stream->lost_events ? "%s events were lost. " : "No event was lost to that. ",
                      units_count(stream->lost_events).text);
    if (stream->is_cut || input->damage.text[0])
        buffer_format(&text, "The trace %s at byte %llu; the figures cover the events before that. ",
                      input->damage.text[0] ? input->damage.text : "is cut short",
                      (unsigned long long)input_offset(input) + input_size(input));
    if (text.count)
        profile_warn(stream->reader.profile, "%.*s", (int)text.count - 1, text.items);
    vec_free(&text);
}

static void name_devices(struct stream *stream) {
    struct profile *profile = stream->reader.profile;
    vec_each (memory, &stream->reader.memory)
        stream->reader.is_amd |= memory->type == 6;
    enum device_kind kind = stream->reader.is_amd ? DEVICE_HIP : DEVICE_CUDA;
    vec_each (lane, &profile->lanes)
        lane->device_kind = lane->kind == LANE_STREAM ? kind : 0;
    for (size_t i = 0; i < json_array_size(stream->properties) && i < 256; i++) {
        const json_t *given = json_array_get(stream->properties, i);
        struct device *device = profile_device(profile, kind, (int)json_integer_value(json_object_get(given, "id")));
        device->name = profile_add_text(profile, json_string_value(json_object_get(given, "name")));
        device->total_bytes = (uint64_t)json_integer_value(json_object_get(given, "totalGlobalMem")) & INT64_MAX;
    }
}

static void finish(struct stream *stream) {
    struct profile *profile = stream->reader.profile;
    int64_t first_ns = INT64_MAX, last_ns = INT64_MIN;
    vec_each (span, &profile->spans) {
        first_ns = LESSER(first_ns, span->start_ns);
        last_ns = GREATER(last_ns, span->end_ns);
        profile->activity.kernels += span->kind == SPAN_KERNEL;
        profile->activity.kernel_ns = (profile->activity.kernel_ns +
                                       (span->kind == SPAN_KERNEL ? (uint64_t)(span->end_ns - span->start_ns) : 0)) &
                                      INT64_MAX;
        profile->activity.copies += span->kind == SPAN_COPY;
        profile->activity.fills += span->kind == SPAN_FILL;
    }
    vec_each (memory, &stream->reader.memory) {
        first_ns = LESSER(first_ns, memory->time_ns);
        last_ns = GREATER(last_ns, memory->time_ns);
    }
    profile->source = profile_add_text(profile, PROFILE_FROM_TRACE);
    profile->history_start_ns = first_ns <= last_ns ? first_ns : 0;
    profile->end_ns = first_ns <= last_ns ? last_ns : 0;
    profile->origin_unix_ns = stream->base_ns;
    name_devices(stream);
    profile_sort(profile);
    trace_add_memory(&stream->reader);
    profile_sort(profile);
    profile_shift(profile, -profile->history_start_ns);
    /* With no base, only times that are already Unix times can be placed. */
    profile->origin_unix_ns = profile->origin_unix_ns > 1000000000 * NS_PER_S ? profile->origin_unix_ns : 0;
    summarize_ranges(profile);
}

bool trace_matches(const struct input *input) {
    const char *at = input->at + (input_starts(input, "\xef\xbb\xbf", 3) ? 3 : 0);
    at += strspn(at, " \t\r\n");
    const char *next = at + 1 + strspn(at + 1, " \t\r\n");
    return *at == '{' ? *next == '"' || *next == '}' : *at == '[' && (*next == '{' || *next == ']');
}

bool trace_read(struct input *input, struct profile *profile, struct error *error) {
    struct stream stream = {.input = input, .reader.profile = profile};
    input_skip_byte_order_mark(input);
    bool is_object = input_skip_spaces(input) == '{';
    input->at++;
    /* The format lets a bare array go unclosed. */
    if (is_object)
        read_object(&stream);
    else
        read_events(&stream);
    bool read = stream.has_events && (is_object || profile->spans.count || stream.reader.memory.count);
    if (read) {
        warn_of_damage(&stream);
        finish(&stream);
    }
    json_decref(stream.properties);
    vec_free(&stream.reader.memory);
    vec_free(&stream.reader.opened_before);
    vec_free(&stream.reader.unescaped);
    map_free(&stream.reader.metadata);
    map_free(&stream.reader.open_spans);
    return read || fail(error, stream.is_cut
                                   ? "is JSON that is cut short before any event"
                                   : "is JSON, but neither a trace (`traceEvents`) nor a memory snapshot (`segments`)");
}
