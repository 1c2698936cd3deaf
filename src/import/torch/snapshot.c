/* Reads PyTorch's memory snapshots, of every layout. */
#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"
#include "frameworks/pytorch_pools.h"
#include "import/readers.h"
#include "import/torch/devices.h"
#include "import/torch/settings.h"
#include "profile/pools.h"
#include "profile/summarize.h"

enum { MAX_DEVICES = 1024, MAX_SEGMENT_VALUES = 200 };
/* Later times, from the year 2116 on, could overflow as nanoseconds. */
#define LATEST_US (INT64_MAX / 2 / 1000)

struct parts {
    struct values segments, traces, annotations, settings, own_devices;
    struct values pinned_segments, pinned_trace;
};

static struct values list_in(const struct tree *tree, struct values dict, enum word key) {
    return tree_content(tree, tree_get(dict, key), OBJECT_LIST);
}

/* The content of a list's item, or nothing if the list is too short. */
static struct values content_at(const struct tree *tree, struct values list, size_t index, enum object_type type) {
    if (index >= list.count)
        return (struct values){0};
    return tree_content(tree, list.items[index], type);
}

static bool find_parts(const struct tree *tree, struct parts *parts, struct error *error) {
    struct values root = tree_content(tree, tree->root, OBJECT_DICT);
    *parts = (struct parts){
        .segments = list_in(tree, root, WORD_segments),
        .traces = list_in(tree, root, WORD_device_traces),
        .annotations = list_in(tree, root, WORD_external_annotations),
        .settings = tree_content(tree, tree_get(root, WORD_allocator_settings), OBJECT_DICT),
        .own_devices = list_in(tree, root, WORD_memprof_devices),
        .pinned_segments = list_in(tree, root, WORD_host_segments),
        .pinned_trace = list_in(tree, root, WORD_host_traces),
    };
    /* The oldest layout is a bare list of segments. */
    bool is_list = tree->root.type == VALUE_OBJECT && tree->objects.items[tree->root.bits].type == OBJECT_LIST;
    if (is_list)
        parts->segments = tree_content(tree, tree->root, OBJECT_LIST);
    else if (tree->root.type != VALUE_OBJECT)
        return fail(error, "is a pickle of a single value, as a model checkpoint in torch.save's old format starts; it "
                           "is not a memory snapshot");
    else if (tree_get(root, WORD_segments).type != VALUE_OBJECT)
        return fail(error, "holds other data than a memory snapshot, which has the key `segments`; "
                           "torch.cuda.memory._dump_snapshot() writes one");
    return true;
}

static bool is_segment(struct values dict) {
    return dict.count <= MAX_SEGMENT_VALUES && tree_get(dict, WORD_address).type == VALUE_NUMBER;
}

static bool check_parts(const struct tree *tree, const struct parts *parts, struct error *error) {
    /* Shared references could make a small file stand for billions of items; each real one takes at least a byte. */
    uint64_t items = parts->pinned_trace.count;
    vec_each (segment, &parts->segments) {
        struct values dict = tree_content(tree, *segment, OBJECT_DICT);
        if (!is_segment(dict) || tree_number(dict, WORD_device, 0) >= MAX_DEVICES)
            return fail(error, "holds other data than a memory snapshot: item %zu of its list is not a segment",
                        (size_t)(segment - parts->segments.items));
        items += list_in(tree, dict, WORD_blocks).count;
    }
    vec_each (segment, &parts->pinned_segments) {
        struct values dict = tree_content(tree, *segment, OBJECT_DICT);
        if (!is_segment(dict))
            return fail(error, "has an item in `host_segments` that is not a segment, so it is damaged");
        items += list_in(tree, dict, WORD_blocks).count;
    }
    vec_each (trace, &parts->traces)
        items += tree_content(tree, *trace, OBJECT_LIST).count;
    if (items > tree->size_bytes || parts->traces.count > MAX_DEVICES)
        return fail(error, "repeats its own lists to stand for more entries than it has bytes, or has over %d devices",
                    MAX_DEVICES);
    return true;
}

static void widen_clock(struct torch_clock *clock, int64_t time_us) {
    if (time_us < 0 || time_us > LATEST_US)
        return;
    if (clock->first_us < 0 || time_us < clock->first_us)
        clock->first_us = time_us;
    clock->last_us = GREATER(clock->last_us, time_us);
}

static void widen_clock_by_trace(struct torch_clock *clock, struct tree *tree, struct values entries) {
    vec_each (item, &entries) {
        const struct entry *entry = tree_entry(tree, *item);
        if (entry && entry->time_us)
            widen_clock(clock, entry->time_us);
    }
}

static struct torch_clock find_clock(struct tree *tree, const struct parts *parts) {
    struct torch_clock clock = {.first_us = -1, .last_us = -1};
    vec_each (trace, &parts->traces)
        widen_clock_by_trace(&clock, tree, tree_content(tree, *trace, OBJECT_LIST));
    widen_clock_by_trace(&clock, tree, parts->pinned_trace);
    return clock;
}

/* A file that memprof wrote says what kind of device each of its traces is. */
static struct device *add_device(struct tree *tree, const struct parts *parts, size_t slot) {
    struct values own = content_at(tree, parts->own_devices, slot, OBJECT_DICT);
    struct device device = {.kind = (uint32_t)tree_number(own, WORD_kind, DEVICE_GPU) % DEVICE_KINDS,
                            .index = (int32_t)tree_number(own, WORD_index, slot),
                            .unknown = (uint32_t)tree_number(own, WORD_unknown, 0),
                            .name = profile_add_text(tree->profile, tree_string(tree, tree_get(own, WORD_name)))};
    vec_push(&tree->profile->devices, device);
    return vec_last(&tree->profile->devices);
}

/* PyTorch's own snapshots give no kind of device. One that does is an export of release 0.1.0, in which PyTorch's
 * devices are the CPU and those whose asked-for sizes are unknown. */
static enum pool_owner owner_when_unsaid(const struct device *device) {
    bool is_pytorch =
        device->kind == DEVICE_GPU || device->kind == DEVICE_CPU || (device->unknown & UNKNOWN_ASKED_SIZES);
    return is_pytorch ? OWNER_PYTORCH : OWNER_NO_FRAMEWORK;
}

static void add_pools(struct tree *tree, const struct parts *parts, size_t slot, struct device *device,
                      text_id settings) {
    struct values own = content_at(tree, parts->own_devices, slot, OBJECT_DICT);
    uint64_t owner = tree_number(own, WORD_owner, owner_when_unsaid(device));
    if (owner != OWNER_PYTORCH) {
        pools_add_missing(device, (struct pool){.unknown = device->unknown});
        return;
    }
    struct pool pattern = pool_of_pytorch(device, 0, settings);
    /* Only the segments that are left at the end say which pool they are in. */
    if (!tree->entries_name_pools)
        pattern.unknown |= UNKNOWN_POOLS;
    pools_add_missing(device, pattern);
}

static bool read_devices(struct tree *tree, const struct parts *parts, struct torch_clock clock) {
    struct values *segments = xcalloc(MAX_DEVICES, sizeof *segments);
    vec_each (segment, &parts->segments) {
        uint64_t slot = tree_number(tree_content(tree, *segment, OBJECT_DICT), WORD_device, 0);
        vec_push(&segments[slot], *segment);
    }
    text_id settings = torch_read_settings(tree, parts->settings, parts->segments);
    bool sane = true;
    for (size_t slot = 0; slot < MAX_DEVICES; slot++) {
        struct values trace = content_at(tree, parts->traces, slot, OBJECT_LIST);
        if (sane && (trace.count || segments[slot].count)) {
            struct device *device = add_device(tree, parts, slot);
            sane = torch_read_device(tree, device, trace, segments[slot], clock, parts->own_devices.count > 0);
            add_pools(tree, parts, slot, device, settings);
        }
        vec_free(&segments[slot]);
    }
    free(segments);
    return sane;
}

static bool read_pinned(struct tree *tree, const struct parts *parts, struct torch_clock clock) {
    if (!parts->pinned_trace.count && !parts->pinned_segments.count)
        return true;
    vec_push(&tree->profile->devices, (struct device){.kind = DEVICE_PINNED, .unknown = UNKNOWN_STREAMS});
    struct device *device = vec_last(&tree->profile->devices);
    bool sane = torch_read_device(tree, device, parts->pinned_trace, parts->pinned_segments, clock, false);
    pools_add_missing(device, pool_of_pytorch(device, 0, 0));
    return sane;
}

/* An end closes the latest start of its name. Times are from the first entry, so some may be negative. */
static void read_annotations(struct tree *tree, struct values annotations, struct torch_clock clock) {
    struct profile *profile = tree->profile;
    /* The open spans of each name form a chain, whose links are a span's index + 1. */
    struct map latest_open = {0};
    uint64_t *opened_before = xcalloc(annotations.count, sizeof *opened_before);
    vec_each (annotation, &annotations) {
        struct values dict = tree_content(tree, *annotation, OBJECT_DICT);
        uint64_t time_us = tree_number(dict, WORD_time_us, UINT64_MAX);
        if (time_us > LATEST_US)
            continue;
        int64_t time_ns = ((int64_t)time_us - clock.first_us) * 1000;
        struct span span = {.start_ns = time_ns,
                            .end_ns = NO_TIME,
                            .name = profile_add_text(profile, tree_string(tree, tree_get(dict, WORD_name))),
                            .kind = SPAN_RANGE};
        span.lane = profile_add_lane(
            profile, (struct lane){.kind = LANE_THREAD, .name = profile_add_text(profile, "annotations")});
        uint64_t open = map_take(&latest_open, span.name);
        profile->end_ns = GREATER(profile->end_ns, time_ns);
        if (!value_is(tree_get(dict, WORD_stage), WORD_END)) {
            opened_before[profile->spans.count] = open;
            vec_push(&profile->spans, span);
            map_put(&latest_open, span.name, profile->spans.count);
        } else if (open) {
            profile->spans.items[open - 1].end_ns = GREATER(time_ns, profile->spans.items[open - 1].start_ns);
            if (opened_before[open - 1])
                map_put(&latest_open, span.name, opened_before[open - 1]);
        } else {
            /* It began before the history did. */
            span.start_ns = LESSER(time_ns, 0);
            span.end_ns = time_ns;
            vec_push(&profile->spans, span);
        }
    }
    vec_each (span, &profile->spans)
        if (span->end_ns == NO_TIME)
            span->end_ns = profile->end_ns;
    map_free(&latest_open);
    free(opened_before);
}

static bool interpret(struct input *input, struct tree *tree, struct error *error) {
    struct profile *profile = tree->profile;
    struct parts parts;
    if (!find_parts(tree, &parts, error)) {
        input->is_other_data = true;
        return false;
    }
    if (!check_parts(tree, &parts, error))
        return false;
    struct torch_clock clock = find_clock(tree, &parts);
    if (!read_devices(tree, &parts, clock) || !read_pinned(tree, &parts, clock))
        return fail(error, "has a size that is negative or over 1 PiB, so it is damaged");
    profile->source = profile_add_text(profile, PROFILE_FROM_PYTORCH);
    profile->activity.is_unknown = true;
    if (clock.first_us >= 0) {
        profile->origin_unix_ns = clock.first_us * 1000;
        read_annotations(tree, parts.annotations, clock);
    }
    profile_sort(profile);
    if (profile->spans.count && profile->spans.items[0].start_ns < 0)
        profile_shift(profile, -profile->spans.items[0].start_ns);
    return true;
}

/* Only at its end does a compressed file show that it was damaged. */
static bool check_rest_of_input(struct input *input, struct profile *profile, struct error *error) {
    uint64_t end_offset = input_offset(input);
    uint64_t stray_bytes = input_pass_rest(input);
    if (input->damage.text[0])
        return fail(error, "%s", input->damage.text);
    if (stray_bytes)
        profile_warn(profile,
                     "The snapshot ends at byte %llu, and the %s bytes after it are left out. Was it written over a "
                     "longer file, or are two joined?",
                     (unsigned long long)end_offset, units_count(stray_bytes).text);
    return true;
}

static bool read_with(bool (*parse)(struct input *, struct tree *, struct error *), struct input *input,
                      struct profile *profile, struct error *error) {
    struct tree tree;
    tree_init(&tree, profile);
    bool read = parse(input, &tree, error);
    tree.size_bytes = input_offset(input);
    if (read)
        read = check_rest_of_input(input, profile, error);
    if (read)
        read = interpret(input, &tree, error);
    tree_free(&tree);
    if (read)
        summarize_ranges(profile);
    return read;
}

/* A pickle of protocol 2 to 5 starts with the PROTO opcode and that number. */
bool pickle_matches(const struct input *input) {
    return input_size(input) > 1 && (uint8_t)input->at[0] == 0x80 && input->at[1] >= 2 && input->at[1] <= 5;
}

bool pickle_read(struct input *input, struct profile *profile, struct error *error) {
    return read_with(pickle_parse, input, profile, error);
}

/* A snapshot and a trace may both be JSON. The first key that belongs to only one of them decides. */
bool json_snapshot_matches(const struct input *input) {
    static const char *const snapshot_keys[] = {"\"segments\"",
                                                "\"device_traces\"",
                                                "\"total_size\"",
                                                "\"allocator_settings\"",
                                                "\"external_annotations\"",
                                                "\"host_segments\"",
                                                "\"host_traces\"",
                                                "\"address\"",
                                                NULL};
    static const char *const trace_keys[] = {"\"traceEvents\"", "\"ph\"", "\"schemaVersion\"", NULL};
    if (!trace_matches(input))
        return false;
    for (const char *quote = strchr(input->at, '"'); quote; quote = strchr(quote + 1, '"')) {
        if (text_starts_any(quote, trace_keys))
            return false;
        if (text_starts_any(quote, snapshot_keys))
            return true;
    }
    return false;
}

bool json_snapshot_read(struct input *input, struct profile *profile, struct error *error) {
    input_skip_byte_order_mark(input);
    return read_with(json_tree_parse, input, profile, error);
}
