#include "render/page/payload.h"

#include <zlib.h>

#include "analysis/usage/peak.h"
#include "base/base64.h"
#include "base/numbers.h"
#include "base/units.h"
#include "profile/history.h"
#include "profile/links.h"
#include "render/charts/lanes.h"
#include "render/charts/palette.h"
#include "render/page/payload_format.h"

struct packer {
    struct payload *payload;
    const struct profile *profile;
    const struct sites *sites;
    struct intern_table texts; /* only those that the page uses */
    struct arena arena;
};

struct open_column {
    char *at; /* where its next value goes */
    unsigned flags;
    uint64_t last;
};

/* Moves the sign to the lowest bit, so that a small change of either sign is a small number. */
static inline uint64_t zigzag(uint64_t difference) {
    bool is_negative = difference >> 63;
    return is_negative ? ~(difference << 1) : difference << 1;
}

static inline struct open_column open_column(struct buffer *out, size_t count, unsigned flags) {
    enum { LONGEST_VALUE_BYTES = 10 };
    vec_reserve(out, out->count + count * LONGEST_VALUE_BYTES);
    return (struct open_column){.at = out->items + out->count, .flags = flags};
}

static inline void put_value(struct open_column *column, uint64_t value) {
    uint64_t stored = column->flags & COLUMN_DELTA ? zigzag(value - column->last) : value;
    for (; stored >= 0x80; stored >>= 7)
        *column->at++ = (char)(stored | 0x80);
    *column->at++ = (char)stored;
    column->last = value;
}

static void set_number(json_t *object, const char *name, int64_t value) {
    json_object_set_new(object, name, json_integer(value));
}

static void set_flag(json_t *object, const char *name, bool value) {
    json_object_set_new(object, name, json_boolean(value));
}

static json_t *add_table(json_t *parent, const char *name) {
    json_t *table = json_object();
    json_object_set_new(parent, name, table);
    return table;
}

static json_t *add_list(json_t *parent, const char *name) {
    json_t *list = json_array();
    json_object_set_new(parent, name, list);
    return list;
}

static void close_column(struct buffer *out, json_t *place, struct open_column column, size_t count) {
    set_number(place, "columnStart", (int64_t)out->count);
    set_number(place, "count", (int64_t)count);
    set_number(place, "flags", column.flags);
    out->count = (size_t)(column.at - out->items);
}

/* A column of `table` with the value of an expression for each `row` of a vector. */
#define COLUMN(table, name, column_flags, rows, ...)                                                                   \
    do {                                                                                                               \
        size_t row_count = (rows)->count;                                                                              \
        struct open_column column = open_column(&packer->payload->columns, row_count, column_flags);                   \
        __typeof__(*(rows)->items) *row = (rows)->items;                                                               \
        for (size_t left = row_count; left; left--, row++)                                                             \
            put_value(&column, (uint64_t)(__VA_ARGS__));                                                               \
        close_column(&packer->payload->columns, add_table(table, name), column, row_count);                            \
    } while (0)

struct numbers {
    uint32_t *items;
    size_t count, capacity;
};

/* The first two of a process's texts. */
enum { EMPTY_TEXT, DEFAULT_STREAM_TEXT };

static uint32_t text(struct packer *packer, const char *content) {
    return intern(&packer->texts, content, strlen(content));
}

static inline uint32_t known_text(struct packer *packer, text_id id) {
    return id ? text(packer, profile_text(packer->profile, id)) : EMPTY_TEXT;
}

static uint32_t stream_text(struct packer *packer, uint64_t stream) {
    if (!stream)
        return DEFAULT_STREAM_TEXT;
    bool is_address = stream > UINT32_MAX;
    char number[24];
    snprintf(number, sizeof number, is_address ? "0x%llx" : "%llu", (unsigned long long)stream);
    return text(packer, number);
}

static enum frame_display display_of_frame(struct packer *packer, frame_id id) {
    if (profile_frame(packer->profile, id)->flags & FRAME_NOTE)
        return DISPLAY_NOTE;
    return sites_frame_is_shown(packer->sites, packer->profile, id, &packer->arena) ? DISPLAY_SHOWN : DISPLAY_FOLDED;
}

static uint32_t file_text(struct packer *packer, const struct frame *frame) {
    return known_text(packer, frame->file ? frame->file : frame->module);
}

static void add_frames(struct packer *packer, json_t *process) {
    const struct profile *profile = packer->profile;
    struct numbers ids = {0};
    for (frame_id id = 0; id < profile->frames.all.count; id++)
        vec_push(&ids, id);
    json_t *frames = add_table(process, "frames");
    COLUMN(frames, "label", COLUMN_DELTA, &ids,
           text(packer, frame_label(profile, profile_frame(profile, *row), &packer->arena)));
    COLUMN(frames, "name", COLUMN_DELTA, &ids, known_text(packer, profile_frame(profile, *row)->name));
    COLUMN(frames, "file", 0, &ids, file_text(packer, profile_frame(profile, *row)));
    COLUMN(frames, "display", 0, &ids, display_of_frame(packer, *row));
    vec_free(&ids);
}

/* The frames of all stacks lie end to end. A stack's run goes from its `first` to the next one's. */
static void add_stacks(struct packer *packer, json_t *process) {
    const struct profile *profile = packer->profile;
    struct numbers firsts = {0}, members = {0};
    vec_push(&firsts, 0);
    for (stack_id id = 0; id < profile->stacks.all.count; id++) {
        struct id_list stack = profile_stack(profile, id);
        for (size_t i = 0; i < stack.count; i++)
            vec_push(&members, stack.ids[i]);
        vec_push(&firsts, (uint32_t)members.count);
    }
    json_t *stacks = add_table(process, "stacks");
    COLUMN(stacks, "first", COLUMN_DELTA, &firsts, *row);
    COLUMN(stacks, "frames", 0, &members, *row);
    COLUMN(stacks, "site", 0, &profile->stacks.all, packer->sites->of_stack[row - profile->stacks.all.items]);
    vec_free(&firsts);
    vec_free(&members);
    json_t *sites = add_list(process, "sites");
    for (site_id site = 0; site < sites_count(packer->sites); site++)
        json_array_append_new(sites, json_string(sites_label(packer->sites, site)));
}

/* For each span, the innermost one of that kind around it, or NO_SPAN. The caller frees the list. */
static uint32_t *find_enclosing(const struct profile *profile, const uint32_t *parents, enum span_kind kind) {
    const struct span *all = profile->spans.items;
    uint32_t *enclosing = xcalloc(profile->spans.count, sizeof *enclosing);
    /* A host span's parent comes before it. The clocks may put GPU work before its call, so that takes a second pass.
     */
    for (uint32_t i = 0; i < profile->spans.count; i++) {
        uint32_t parent = span_is_gpu_work(&all[i]) ? NO_SPAN : parents[i];
        enclosing[i] = parent == NO_SPAN || all[parent].kind == kind ? parent : enclosing[parent];
    }
    for (uint32_t i = 0; i < profile->spans.count; i++)
        if (span_is_gpu_work(&all[i]) && parents[i] != NO_SPAN)
            enclosing[i] = enclosing[parents[i]];
    return enclosing;
}

/* A call has none, since the page shows those of its GPU work. */
static uint32_t enclosing_name(struct packer *packer, const uint32_t *enclosing, uint32_t span) {
    const struct span *all = packer->profile->spans.items;
    if (all[span].kind == SPAN_CALL || enclosing[span] == NO_SPAN)
        return EMPTY_TEXT;
    return known_text(packer, all[enclosing[span]].name);
}

static uint32_t details_text(struct packer *packer, const struct span *span) {
    if (span->kind == SPAN_CALL)
        return EMPTY_TEXT;
    struct id_list pairs = profile_metadata(packer->profile, span->metadata);
    struct buffer lines = {0};
    if (span->bytes)
        buffer_format(&lines, "size: %s\n", units_bytes(span->bytes).text);
    for (size_t i = 0; i + 1 < pairs.count; i += 2)
        buffer_format(&lines, "%s: %s\n", profile_text(packer->profile, pairs.ids[i]),
                      profile_text(packer->profile, pairs.ids[i + 1]));
    uint32_t id = lines.count ? text(packer, buffer_string(&lines)) : EMPTY_TEXT;
    vec_free(&lines);
    return id;
}

/* The call that queued a span of GPU work, or NO_SPAN. */
static uint32_t launch_of(const struct profile *profile, const uint32_t *parents, uint32_t span) {
    return span_is_gpu_work(&profile->spans.items[span]) ? parents[span] : NO_SPAN;
}

/* Those that are drawn, and the calls that queued them. Operators and Python functions would be most of the page. */
static void add_spans(struct packer *packer, json_t *process, const struct lanes *lanes) {
    const struct profile *profile = packer->profile;
    const struct span *all = profile->spans.items;
    uint32_t *parents = links_parents(profile);
    bool *is_launch = xcalloc(profile->spans.count, sizeof *is_launch);
    for (uint32_t i = 0; i < profile->spans.count; i++)
        if (launch_of(profile, parents, i) != NO_SPAN)
            is_launch[parents[i]] = true;
    /* A kept span's row on the page, counted from 1. */
    uint32_t *places = xcalloc(profile->spans.count, sizeof *places);
    struct numbers kept = {0};
    for (uint32_t i = 0; i < profile->spans.count; i++) {
        if (is_launch[i] || lanes->depths[i] != HIDDEN_SPAN) {
            vec_push(&kept, i);
            places[i] = (uint32_t)kept.count;
        }
    }
    uint32_t *ranges = find_enclosing(profile, parents, SPAN_RANGE);
    uint32_t *operators = find_enclosing(profile, parents, SPAN_OPERATOR);
    json_t *spans = add_table(process, "spans");
    COLUMN(spans, "startNs", COLUMN_WIDE | COLUMN_DELTA, &kept, all[*row].start_ns);
    COLUMN(spans, "lengthNs", COLUMN_WIDE, &kept, all[*row].end_ns - all[*row].start_ns);
    COLUMN(spans, "kind", 0, &kept, all[*row].kind);
    COLUMN(spans, "name", 0, &kept, known_text(packer, all[*row].name));
    COLUMN(spans, "lane", 0, &kept, all[*row].lane);
    COLUMN(spans, "row", 0, &kept, lanes->depths[*row]);
    /* How many rows earlier its call is, or 0. That packs far better than the call's own row. */
    COLUMN(spans, "callDistance", COLUMN_WIDE | COLUMN_DELTA, &kept,
           launch_of(profile, parents, *row) == NO_SPAN ? 0 : (int64_t)places[*row] - places[parents[*row]]);
    COLUMN(spans, "range", 0, &kept, enclosing_name(packer, ranges, *row));
    COLUMN(spans, "operator", 0, &kept, enclosing_name(packer, operators, *row));
    COLUMN(spans, "details", 0, &kept, details_text(packer, &all[*row]));
    vec_free(&kept);
    free(ranges);
    free(operators);
    free(places);
    free(is_launch);
    free(parents);
}

/* Moments count the events that have happened; 0 stands for before the history, and for never. */
static uint32_t moment_after(uint32_t event) {
    return event == NO_EVENT ? 0 : event + 1;
}

static inline uint64_t reserved_after(struct level *level, const struct device *device, const struct event *event) {
    level_apply(level, device, event);
    return level->reserved_bytes;
}

static void add_events(struct packer *packer, json_t *out, const struct device *device) {
    struct level level = level_at_start(device);
    set_number(out, "startBytes", (int64_t)level.live_bytes);
    set_number(out, "startReservedBytes", (int64_t)level.reserved_bytes);
    json_t *events = add_table(out, "events");
    COLUMN(events, "timeNs", COLUMN_WIDE | COLUMN_DELTA, &device->events, row->time_ns);
    COLUMN(events, "kind", 0, &device->events, row->kind);
    COLUMN(events, "subject", COLUMN_DELTA, &device->events, row->subject);
    COLUMN(events, "stack", 0, &device->events, row->kind == EVENT_FREE ? row->stack : 0);
    COLUMN(events, "reservedBytes", COLUMN_WIDE | COLUMN_DELTA, &device->events, reserved_after(&level, device, row));
}

/* An address goes in two halves, since a JavaScript number has only 53 bits. */
static void add_blocks(struct packer *packer, json_t *out, const struct device *device) {
    json_t *blocks = add_table(out, "blocks");
    COLUMN(blocks, "bytes", COLUMN_WIDE, &device->blocks, row->size_bytes);
    COLUMN(blocks, "padding", 0, &device->blocks, row->padding_bytes);
    COLUMN(blocks, "high", COLUMN_DELTA, &device->blocks, row->address >> 32);
    COLUMN(blocks, "low", 0, &device->blocks, (uint32_t)row->address);
    COLUMN(blocks, "stack", 0, &device->blocks, row->stack);
    COLUMN(blocks, "born", COLUMN_DELTA, &device->blocks, moment_after(row->alloc_event));
    COLUMN(blocks, "died", COLUMN_DELTA, &device->blocks, moment_after(row->free_event));
    COLUMN(blocks, "stream", 0, &device->blocks, stream_text(packer, row->stream));
    COLUMN(blocks, "pool", 0, &device->blocks, known_text(packer, row->pool));
    COLUMN(blocks, "plain", 0, &device->blocks, row->flags & MEMORY_PLAIN);
}

static void add_segments(struct packer *packer, json_t *out, const struct device *device) {
    json_t *segments = add_table(out, "segments");
    struct pieces pieces = reserve_pieces(device);
    COLUMN(segments, "bytes", COLUMN_WIDE, &pieces, row->segment.size_bytes);
    COLUMN(segments, "high", COLUMN_DELTA, &pieces, row->segment.address >> 32);
    COLUMN(segments, "low", 0, &pieces, (uint32_t)row->segment.address);
    COLUMN(segments, "born", 0, &pieces, moment_after(row->first_event));
    COLUMN(segments, "died", 0, &pieces, moment_after(row->last_event));
    COLUMN(segments, "stream", 0, &pieces, stream_text(packer, row->segment.stream));
    COLUMN(segments, "pool", 0, &pieces, known_text(packer, row->segment.pool));
    COLUMN(segments, "flags", 0, &pieces, row->segment.flags);
    vec_free(&pieces);
}

static size_t band_of_site(const struct bands *bands, size_t site) {
    return bands->count ? LESSER(bands->of_site[site], bands->count - 1) : 0;
}

static void add_bands(struct packer *packer, json_t *out, const struct view *view) {
    json_t *list = add_list(out, "bands"), *order = add_list(out, "order");
    for (size_t i = 0; i < view->bands.count; i++) {
        json_t *band = json_object();
        json_object_set_new(band, "color", json_sprintf("#%06x", palette_band(&view->bands, i)));
        json_object_set_new(band, "label", json_string(band_label(&view->bands, i, view->sites, &packer->arena)));
        json_array_append_new(list, band);
        json_array_append_new(order, json_integer(view->bands.order[i]));
    }
    COLUMN(out, "bandOfSite", 0, &packer->sites->keys.all,
           band_of_site(&view->bands, (size_t)(row - packer->sites->keys.all.items)));
}

static void add_peak_holders(struct packer *packer, json_t *out, const struct device *device) {
    json_t *at_peak = add_table(out, "atPeak");
    VEC(struct holder) holders = {0};
    vec_each (holder, &device->holders)
        if (holder->peak_blocks)
            vec_push(&holders, *holder);
    COLUMN(at_peak, "stack", 0, &holders, row->stack);
    COLUMN(at_peak, "bytes", COLUMN_WIDE, &holders, row->peak_bytes);
    COLUMN(at_peak, "blocks", COLUMN_WIDE, &holders, row->peak_blocks);
    vec_free(&holders);
}

static json_t *device_json(struct packer *packer, const struct view *view, const struct lanes *lanes) {
    static const struct device none = {.unknown = UNKNOWN_HISTORY};
    const struct device *device = view->device ? view->device : &none;
    struct window window = window_of_history(view->profile, view->device);
    size_t peak_events = view->device ? view->peak_moment : peak_moment(view->profile, device);
    json_t *out = json_object();
    json_object_set_new(out, "headline", json_string(view_headline(view, &packer->arena)));
    set_number(out, "peakBytes", (int64_t)device->figures.peak_bytes);
    set_number(out, "peakNs", (int64_t)device->figures.peak_ns);
    set_number(out, "peakEvents", peak_events == NO_MOMENT ? -1 : (int64_t)peak_events);
    set_flag(out, "hasTime", !(device->unknown & UNKNOWN_TIME));
    set_flag(out, "hasHistory", !(device->unknown & UNKNOWN_HISTORY) || !view->device);
    set_flag(out, "hasAddresses", !(device->unknown & UNKNOWN_ADDRESSES));
    set_flag(out, "knowsStreams", !(device->unknown & UNKNOWN_STREAMS));
    set_number(out, "fromNs", window.from_ns);
    set_number(out, "toNs", window.to_ns);
    set_number(out, "outlineNs", (int64_t)device->outline_ns);
    json_t *shown = add_list(out, "lanes");
    for (size_t i = 0; i < lanes->count; i++)
        if (lane_suits(&view->profile->lanes.items[lanes->items[i].lane], view->device))
            json_array_append_new(shown, json_integer(lanes->items[i].lane));
    json_t *failures = add_table(out, "failures");
    COLUMN(failures, "timeNs", COLUMN_WIDE, &device->failures, row->time_ns);
    COLUMN(out, "outline", COLUMN_WIDE | COLUMN_DELTA, &device->outline, row->highest_bytes);
    add_bands(packer, out, view);
    add_peak_holders(packer, out, device);
    add_events(packer, out, device);
    add_blocks(packer, out, device);
    add_segments(packer, out, device);
    return out;
}

/* Every lane has a label, since a launch call names its thread. One that is not drawn has no rows. */
static void add_lanes(struct packer *packer, json_t *process, const struct lanes *drawn) {
    json_t *list = add_list(process, "lanes");
    vec_each (lane, &packer->profile->lanes) {
        const char *label = lane_label(packer->profile, lane, &packer->arena);
        json_array_append_new(list, json_pack("{ss si}", "label", label, "rows", 0));
    }
    for (size_t i = 0; i < drawn->count; i++)
        set_number(json_array_get(list, drawn->items[i].lane), "rows", drawn->items[i].rows);
}

void payload_init(struct payload *payload) {
    *payload = (struct payload){.processes = json_array()};
}

void payload_add_process(struct payload *payload, const struct view *views, size_t count) {
    const struct profile *profile = views->profile;
    struct packer *packer = &(struct packer){payload, profile, views->sites};
    text(packer, "");
    text(packer, "default");
    struct lanes lanes =
        lanes_choose(&(struct view){.profile = profile, .window = {0, profile->end_ns}}, MAX_LANES, &packer->arena);
    json_t *process = json_object();
    set_number(process, "endNs", profile->end_ns);
    set_number(process, "historyStartNs", profile->history_start_ns);
    set_flag(process, "isWrapped", profile->dropped_entries > 0);
    add_lanes(packer, process, &lanes);
    json_t *pauses = add_table(process, "pauses");
    COLUMN(pauses, "startNs", COLUMN_WIDE, &profile->pauses, row->start_ns);
    COLUMN(pauses, "endNs", COLUMN_WIDE, &profile->pauses, row->end_ns);
    add_frames(packer, process);
    add_stacks(packer, process);
    add_spans(packer, process, &lanes);
    json_t *devices = add_list(process, "devices");
    for (size_t i = 0; i < count; i++)
        json_array_append_new(devices, device_json(packer, &views[i], &lanes));
    json_t *texts = add_list(process, "texts");
    vec_each (each, &packer->texts.all)
        json_array_append_new(texts, json_string(each->bytes));
    json_array_append_new(payload->processes, process);
    intern_free(&packer->texts);
    arena_free(&packer->arena);
}

void payload_pack(const struct payload *payload, json_t *start, struct buffer *out) {
    json_t *root = json_pack("{sO sO}", "processes", payload->processes, "start", start);
    char *head = json_dumps(root, JSON_COMPACT);
    if (!head)
        out_of_memory();
    struct buffer whole = {0};
    buffer_add(&whole, head, strlen(head) + 1);
    buffer_add(&whole, payload->columns.items, payload->columns.count);
    uLongf size = compressBound(whole.count);
    uint8_t *packed = xrealloc(NULL, size, 1);
    if (compress2(packed, &size, (const uint8_t *)whole.items, whole.count, Z_BEST_SPEED) != Z_OK)
        out_of_memory();
    base64_encode(out, packed, size);
    free(packed);
    free(head);
    vec_free(&whole);
    json_decref(root);
}

void payload_free(struct payload *payload) {
    vec_free(&payload->columns);
    json_decref(payload->processes);
}
