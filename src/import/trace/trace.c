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
#define YEAR_2001_UNIX_NS (1000000000 * NS_PER_S)

struct stream {
    struct input *input;
    struct trace_reader reader;
    struct trace_event event;
    struct slice key, value; /* of the latest member of the outermost object */
    json_t *properties;
    int64_t base_ns;
    bool has_events, is_cut;
    const char *flaw; /* the first one, which is at `flaw_offset` */
    uint64_t flaw_offset, flawed_events, lost_events;
    uint64_t end_offset, stray_bytes; /* where the trace ends, and how much follows it */
    uint64_t guessed_bytes;           /* read in vain, by guesses at where a string ends */
};

static const char *after_spaces(const char *text) {
    return text + strspn(text, " \t\r\n");
}

static void note_flaw(struct stream *stream, const char *flaw, const char *at) {
    if (!stream->flawed_events) {
        stream->flaw = flaw;
        stream->flaw_offset = input_offset(stream->input) + (uint64_t)(at - stream->input->at);
    }
    stream->flawed_events++;
}

/* Tries `parse` on the bytes at hand, reading on while it runs out of them. */
static struct json attempt(struct stream *stream, bool (*parse)(struct stream *, struct json *), bool guesses_ends) {
    struct input *input = stream->input;
    size_t most_bytes = guesses_ends ? MIB : MOST_ITEM_BYTES;
    size_t wanted = USUAL_ITEM_BYTES;
    while (true) {
        input_need(input, wanted);
        struct json json = {.at = input->at, .end = input->end, .guesses_ends = guesses_ends};
        bool parsed = parse(stream, &json);
        if (parsed || !json.ran_out || input->ended || wanted > most_bytes)
            return json;
        wanted = 2 * input_size(input);
    }
}

/* Kineto leaves quotes unescaped at times, so what fails is tried again, guessing where its strings end. */
static struct json parse_forgivingly(struct stream *stream, bool (*parse)(struct stream *, struct json *)) {
    struct json json = attempt(stream, parse, false);
    bool ran_out = json.ran_out;
    /* A wrong guess can read far ahead. At every event of a hopeless file, that would take quadratic time. */
    if (json.failed && stream->guessed_bytes < 64 * MIB + input_offset(stream->input)) {
        json = attempt(stream, parse, true);
        if (json.failed)
            stream->guessed_bytes += (uint64_t)(json.at - stream->input->at);
    }
    json.ran_out = json.failed && ran_out;
    return json;
}

static bool parse_event(struct stream *stream, struct json *json) {
    return trace_parse_event(json, &stream->event);
}

/* Brings `wanted` bytes to hand if there are that many, and says whether there are any. */
static bool look_ahead(struct input *input, size_t wanted) {
    input_need(input, wanted);
    return input_size(input) > 0;
}

static void skip_to_next_event(struct input *input) {
    static const char *const first_keys[] = {"\"ph\"", "\"name\"", "\"cat\"", NULL};
    input->at++;
    while (look_ahead(input, 256)) {
        if (*input->at == '{' && text_starts_any(after_spaces(input->at + 1), first_keys))
            return;
        input->at++;
    }
}

/* False if the text ends first. */
static bool skip_to_events_key(struct stream *stream) {
    struct input *input = stream->input;
    input->at++;
    while (look_ahead(input, 16)) {
        if (text_starts(input->at, "\"traceEvents\""))
            return true;
        if (text_starts(input->at, "\"ph\""))
            stream->lost_events++;
        input->at++;
    }
    return false;
}

/* False if the text ends first. */
static bool read_events(struct stream *stream) {
    struct input *input = stream->input;
    stream->has_events = true;
    while (true) {
        char next = input_skip_spaces(input);
        if (next == ']')
            break;
        /* A crash can leave zeroes for a stretch that was not yet written, and events may follow it. */
        if (!next && !input_size(input))
            return false;
        if (!next) {
            note_flaw(stream, "zeroes in place of events", input->at);
            stream->lost_events++;
            skip_to_next_event(input);
            continue;
        }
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

/* Reads a key and its value into the stream. The list of events is left unread. */
static bool parse_member(struct stream *stream, struct json *json) {
    bool guesses_ends = json->guesses_ends;
    json->guesses_ends = false;
    stream->key = json_value(json);
    json->guesses_ends = guesses_ends;
    if (!json->failed && !json_accept(json, ':'))
        json_fail(json);
    if (!json->failed && !slice_is(stream->key, "traceEvents"))
        stream->value = json_value(json);
    /* A value that reaches the end of the bytes at hand may go on beyond them. */
    if (!json->failed && !json_peek(json) && !stream->input->ended)
        json_fail(json);
    if (!json->failed && *json->at && !strchr(",}[", *json->at))
        json_fail(json);
    return !json->failed;
}

/* 0 for a time that cannot be. */
static int64_t parse_base_time(struct slice value) {
    int64_t base_ns;
    if (!json_number(value, 0, &base_ns) || base_ns < 0 || base_ns > INT64_MAX / 4)
        return 0;
    return base_ns;
}

static void take_member(struct stream *stream, struct slice key, struct slice value) {
    if (slice_is(key, "baseTimeNanoseconds"))
        stream->base_ns = parse_base_time(value);
    if (slice_is(key, "roctracer_version") || slice_is(key, "hip_runtime_version"))
        stream->reader.is_amd = true;
    if (slice_is(key, "memprofFromPyTorch"))
        stream->reader.is_other_allocator = slice_is(value, "false");
    if (slice_is(key, "deviceProperties") && !stream->properties)
        stream->properties = json_loadb(value.text, value.size, 0, NULL);
    if (slice_is(key, "distributedInfo")) {
        json_t *info = json_loadb(value.text, value.size, 0, NULL);
        json_t *rank = json_object_get(info, "rank");
        stream->reader.profile->rank = json_is_integer(rank) ? json_integer_value(rank) : -1;
        json_decref(info);
    }
}

/* False if there is no list here, or the text ends inside it. */
static bool read_event_list(struct stream *stream) {
    if (*stream->input->at != '[')
        return false;
    stream->input->at++;
    return read_events(stream);
}

static void read_object(struct stream *stream) {
    struct input *input = stream->input;
    while (true) {
        char next = input_skip_spaces(input);
        if (next == '}') {
            input->at++;
            return;
        }
        if (next == ',') {
            input->at++;
            continue;
        }
        struct json json = parse_forgivingly(stream, parse_member);
        if (json.failed && !json.ran_out) {
            /* Whatever this is, the events may still follow it. */
            note_flaw(stream, "text that cannot be read", input->at);
            if (!skip_to_events_key(stream))
                return;
            continue;
        }
        if (json.failed) {
            input->at += json.at - input->at;
            stream->is_cut = true;
            return;
        }
        bool is_events = slice_is(stream->key, "traceEvents");
        if (!is_events)
            take_member(stream, stream->key, stream->value);
        if (json.flaw)
            note_flaw(stream, json.flaw, json.flaw_at);
        input->at += json.at - input->at;
        if (is_events && !read_event_list(stream)) {
            stream->is_cut = true;
            return;
        }
    }
}

static void warn_of_damage(const struct stream *stream) {
    const struct input *input = stream->input;
    struct buffer text = {0};
    if (stream->flawed_events) {
        buffer_format(&text, "The trace is not valid JSON: it has %s at byte %llu. ", stream->flaw,
                      (unsigned long long)stream->flaw_offset);
        if (stream->lost_events)
            buffer_format(&text, "%s events were lost. ", units_count(stream->lost_events).text);
        else
            buffer_text(&text, "No event was lost to that. ");
    }
    if (stream->stray_bytes)
        buffer_format(&text,
                      "The trace ends at byte %llu, and the %s bytes after it are left out. Was it written over a "
                      "longer file, or are two joined? ",
                      (unsigned long long)stream->end_offset, units_count(stream->stray_bytes).text);
    if (stream->is_cut || input->damage.text[0])
        buffer_format(&text, "The trace %s at byte %llu; the figures cover the events before that. ",
                      input->damage.text[0] ? input->damage.text : "is cut short",
                      (unsigned long long)input_offset(input) + input_size(input));
    if (text.count)
        profile_warn(stream->reader.profile, "%.*s", (int)text.count - 1, text.items);
    vec_free(&text);
}

static void warn_of_unused_events(const struct trace_reader *reader) {
    if (reader->senseless_events)
        profile_warn(reader->profile, "Events whose time or size is missing or cannot be are left out: %s.",
                     units_count(reader->senseless_events).text);
    if (reader->unshown_events)
        profile_warn(reader->profile, "Counters and asynchronous spans, which memprof does not read, are left out: %s.",
                     units_count(reader->unshown_events).text);
}

static void name_devices(struct stream *stream) {
    struct profile *profile = stream->reader.profile;
    vec_each (memory, &stream->reader.memory)
        if (memory->type == TORCH_TYPE_HIP)
            stream->reader.is_amd = true;
    enum device_kind kind = stream->reader.is_amd ? DEVICE_HIP : DEVICE_CUDA;
    enum device_kind streams_kind = stream->reader.ascend_devices.count ? DEVICE_GPU : kind;
    vec_each (lane, &profile->lanes)
        lane->device_kind = lane->kind == LANE_STREAM ? streams_kind : 0;
    for (size_t i = 0; i < json_array_size(stream->properties) && i < TRACE_MAX_DEVICES; i++) {
        const json_t *given = json_array_get(stream->properties, i);
        struct device *device = profile_device(profile, kind, (int)json_integer_value(json_object_get(given, "id")));
        device->name = profile_add_text(profile, json_string_value(json_object_get(given, "name")));
        device->total_bytes = (uint64_t)json_integer_value(json_object_get(given, "totalGlobalMem")) & INT64_MAX;
    }
}

static void find_start_and_end(const struct trace_reader *reader) {
    struct profile *profile = reader->profile;
    int64_t first_ns = INT64_MAX, last_ns = INT64_MIN;
    vec_each (span, &profile->spans) {
        first_ns = LESSER(first_ns, span->start_ns);
        last_ns = GREATER(last_ns, span->end_ns);
    }
    vec_each (memory, &reader->memory) {
        first_ns = LESSER(first_ns, memory->time_ns);
        last_ns = GREATER(last_ns, memory->time_ns);
    }
    if (first_ns <= last_ns) {
        profile->history_start_ns = first_ns;
        profile->end_ns = last_ns;
    }
}

static void finish(struct stream *stream) {
    struct profile *profile = stream->reader.profile;
    trace_add_activity(&stream->reader);
    trace_settle_processes(&stream->reader);
    find_start_and_end(&stream->reader);
    profile->source = profile_add_text(profile, PROFILE_FROM_TRACE);
    profile->origin_unix_ns = stream->base_ns;
    name_devices(stream);
    profile_sort(profile);
    trace_add_memory(&stream->reader);
    profile_sort(profile);
    profile_shift(profile, -profile->history_start_ns);
    /* With no base, only times that are already Unix times can be placed. */
    if (profile->origin_unix_ns <= YEAR_2001_UNIX_NS)
        profile->origin_unix_ns = 0;
    summarize_ranges(profile);
}

bool trace_matches(const struct input *input) {
    size_t byte_order_mark_size = input_starts(input, "\xef\xbb\xbf", 3) ? 3 : 0;
    const char *first = after_spaces(input->at + byte_order_mark_size);
    const char *second = after_spaces(first + 1);
    if (*first == '{')
        return *second == '"' || *second == '}';
    if (*first == '[')
        return *second == '{' || *second == ']';
    return false;
}

static void free_reader(struct trace_reader *reader) {
    vec_free(&reader->memory);
    vec_free(&reader->opened_before);
    vec_free(&reader->unescaped);
    vec_free(&reader->processes);
    vec_free(&reader->lane_processes);
    vec_free(&reader->allocators);
    vec_free(&reader->unrecognized.categories);
    map_free(&reader->metadata);
    map_free(&reader->open_spans);
    map_free(&reader->process_index);
    map_free(&reader->ascend_devices);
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
        stream.end_offset = input_offset(input);
        if (!stream.is_cut)
            stream.stray_bytes = input_pass_rest(input);
        warn_of_damage(&stream);
        warn_of_unused_events(&stream.reader);
        finish(&stream);
    }
    json_decref(stream.properties);
    free_reader(&stream.reader);
    if (read)
        return true;
    if (stream.is_cut)
        return fail(error, "is JSON that is cut short before any event");
    input->is_other_data = true;
    return fail(error, "is JSON, but neither a trace (`traceEvents`) nor a memory snapshot (`segments`)");
}
