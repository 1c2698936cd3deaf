#include "render/page/history.h"

#include "analysis/usage/peak.h"
#include "base/numbers.h"
#include "base/units.h"
#include "profile/history.h"
#include "profile/links.h"
#include "profile/pools.h"
#include "render/charts/lanes.h"
#include "render/page/columns.h"

struct writer {
    struct packer *packer;
    const struct profile *profile;
    const struct sites *sites;
    bool is_sketch;
};

struct numbers {
    uint32_t *items;
    size_t count, capacity;
};

static inline uint32_t known_text(struct writer *writer, text_id id) {
    return id ? packer_text(writer->packer, profile_text(writer->profile, id)) : EMPTY_TEXT;
}

/* Nearly all blocks are on the default stream, which gets the empty text. */
static uint32_t stream_text(struct writer *writer, uint64_t stream) {
    if (!stream)
        return EMPTY_TEXT;
    bool is_address = stream > UINT32_MAX;
    char number[24];
    snprintf(number, sizeof number, is_address ? "0x%llx" : "%llu", (unsigned long long)stream);
    return packer_text(writer->packer, number);
}

static enum frame_display display_of_frame(struct writer *writer, frame_id id) {
    if (profile_frame(writer->profile, id)->flags & FRAME_NOTE)
        return DISPLAY_NOTE;
    return sites_frame_is_shown(writer->sites, writer->profile, id, &writer->packer->arena) ? DISPLAY_SHOWN
                                                                                            : DISPLAY_FOLDED;
}

static uint32_t file_text(struct writer *writer, const struct frame *frame) {
    return known_text(writer, frame->file ? frame->file : frame->module);
}

static void add_frames(struct writer *writer, json_t *process) {
    const struct profile *profile = writer->profile;
    struct numbers ids = {0};
    for (frame_id id = 0; id < profile->frames.all.count; id++)
        vec_push(&ids, id);
    json_t *frames = field_object(process, "frames");
    COLUMN(writer->packer, frames, "label", COLUMN_DELTA, &ids,
           packer_text(writer->packer, frame_label(profile, profile_frame(profile, *row), &writer->packer->arena)));
    COLUMN(writer->packer, frames, "name", COLUMN_DELTA, &ids, known_text(writer, profile_frame(profile, *row)->name));
    COLUMN(writer->packer, frames, "file", 0, &ids, file_text(writer, profile_frame(profile, *row)));
    COLUMN(writer->packer, frames, "display", 0, &ids, display_of_frame(writer, *row));
    vec_free(&ids);
}

/* The frames of all stacks lie end to end. A stack's run goes from its `first` to the next one's. */
static void add_stacks(struct writer *writer, json_t *process) {
    const struct profile *profile = writer->profile;
    struct numbers firsts = {0}, members = {0};
    vec_push(&firsts, 0);
    for (stack_id id = 0; id < profile->stacks.all.count; id++) {
        struct id_list stack = profile_stack(profile, id);
        for (size_t i = 0; i < stack.count; i++)
            vec_push(&members, stack.ids[i]);
        vec_push(&firsts, (uint32_t)members.count);
    }
    json_t *stacks = field_object(process, "stacks");
    COLUMN(writer->packer, stacks, "first", COLUMN_DELTA, &firsts, *row);
    COLUMN(writer->packer, stacks, "frames", 0, &members, *row);
    COLUMN(writer->packer, stacks, "site", 0, &profile->stacks.all,
           writer->sites->of_stack[row - profile->stacks.all.items]);
    vec_free(&firsts);
    vec_free(&members);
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
static uint32_t enclosing_name(struct writer *writer, const uint32_t *enclosing, uint32_t span) {
    const struct span *all = writer->profile->spans.items;
    if (all[span].kind == SPAN_CALL || enclosing[span] == NO_SPAN)
        return EMPTY_TEXT;
    return known_text(writer, all[enclosing[span]].name);
}

static uint32_t details_text(struct writer *writer, const struct span *span) {
    if (span->kind == SPAN_CALL)
        return EMPTY_TEXT;
    struct id_list pairs = profile_metadata(writer->profile, span->metadata);
    struct buffer lines = {0};
    if (span->bytes)
        buffer_format(&lines, "size: %s\n", units_bytes(span->bytes).text);
    for (size_t i = 0; i + 1 < pairs.count; i += 2)
        buffer_format(&lines, "%s: %s\n", profile_text(writer->profile, pairs.ids[i]),
                      profile_text(writer->profile, pairs.ids[i + 1]));
    uint32_t id = lines.count ? packer_text(writer->packer, buffer_string(&lines)) : EMPTY_TEXT;
    vec_free(&lines);
    return id;
}

/* The call that queued a span of GPU work, or NO_SPAN. */
static uint32_t launch_of(const struct profile *profile, const uint32_t *parents, uint32_t span) {
    return span_is_gpu_work(&profile->spans.items[span]) ? parents[span] : NO_SPAN;
}

/* Those that are drawn, and the calls that queued them. Operators and Python functions would be most of the page. */
static void add_spans(struct writer *writer, json_t *process, const struct lanes *lanes) {
    const struct profile *profile = writer->profile;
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
    json_t *spans = field_object(process, "spans");
    COLUMN(writer->packer, spans, "startNs", COLUMN_WIDE | COLUMN_DELTA, &kept, all[*row].start_ns);
    COLUMN(writer->packer, spans, "lengthNs", COLUMN_WIDE, &kept, all[*row].end_ns - all[*row].start_ns);
    COLUMN(writer->packer, spans, "kind", 0, &kept, all[*row].kind);
    COLUMN(writer->packer, spans, "name", 0, &kept, known_text(writer, all[*row].name));
    COLUMN(writer->packer, spans, "lane", 0, &kept, all[*row].lane);
    COLUMN(writer->packer, spans, "row", 0, &kept, lanes->depths[*row]);
    /* How many rows earlier its call is, or 0. That packs far better than the call's own row. */
    COLUMN(writer->packer, spans, "callDistance", COLUMN_WIDE | COLUMN_DELTA, &kept,
           launch_of(profile, parents, *row) == NO_SPAN ? 0 : (int64_t)places[*row] - places[parents[*row]]);
    COLUMN(writer->packer, spans, "range", 0, &kept, enclosing_name(writer, ranges, *row));
    COLUMN(writer->packer, spans, "operator", 0, &kept, enclosing_name(writer, operators, *row));
    COLUMN(writer->packer, spans, "details", 0, &kept, details_text(writer, &all[*row]));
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

/* How far an event's block lies before the one that was last allocated. That repeats from step to step, as the block's
 * own number does not. */
static inline uint64_t block_distance(const struct event *event, uint32_t *newest) {
    if (event->kind != EVENT_ALLOC && event->kind != EVENT_FREE && event->kind != EVENT_FREE_REQUESTED)
        return 0;
    uint64_t distance = zigzag((uint64_t)*newest - event->subject);
    if (event->kind == EVENT_ALLOC)
        *newest = event->subject;
    return distance;
}

static void add_events(struct writer *writer, json_t *out, const struct device *device) {
    struct level level = level_at_start(device);
    field_signed(out, "startBytes", (int64_t)level.live_bytes);
    field_signed(out, "startReservedBytes", (int64_t)level.reserved_bytes);
    json_t *events = field_object(out, "events");
    COLUMN(writer->packer, events, "timeNs", COLUMN_WIDE | COLUMN_DELTA, &device->events, row->time_ns);
    COLUMN(writer->packer, events, "kind", 0, &device->events, row->kind);
    uint32_t newest = 0;
    COLUMN(writer->packer, events, "blockDistance", 0, &device->events, block_distance(row, &newest));
    COLUMN(writer->packer, events, "stack", 0, &device->events, row->kind == EVENT_FREE ? row->stack : 0);
    COLUMN(writer->packer, events, "reservedBytes", COLUMN_WIDE | COLUMN_DELTA, &device->events,
           reserved_after(&level, device, row));
}

/* An address goes in two halves, since a JavaScript number has only 53 bits. Births and ends follow from the events. */
static void add_blocks(struct writer *writer, json_t *out, const struct device *device) {
    json_t *blocks = field_object(out, "blocks");
    COLUMN(writer->packer, blocks, "bytes", COLUMN_WIDE, &device->blocks, row->size_bytes);
    COLUMN(writer->packer, blocks, "padding", 0, &device->blocks, row->padding_bytes);
    COLUMN(writer->packer, blocks, "high", COLUMN_DELTA, &device->blocks, row->address >> 32);
    COLUMN(writer->packer, blocks, "low", 0, &device->blocks, (uint32_t)row->address);
    COLUMN(writer->packer, blocks, "stack", 0, &device->blocks, row->stack);
    COLUMN(writer->packer, blocks, "stream", 0, &device->blocks, stream_text(writer, row->stream));
    COLUMN(writer->packer, blocks, "pool", 0, &device->blocks, known_text(writer, row->pool));
    COLUMN(writer->packer, blocks, "plain", 0, &device->blocks, row->flags & MEMORY_PLAIN);
}

static void add_segments(struct writer *writer, json_t *out, const struct device *device) {
    json_t *segments = field_object(out, "segments");
    struct pieces pieces = reserve_pieces(device);
    COLUMN(writer->packer, segments, "bytes", COLUMN_WIDE, &pieces, row->segment.size_bytes);
    COLUMN(writer->packer, segments, "high", COLUMN_DELTA, &pieces, row->segment.address >> 32);
    COLUMN(writer->packer, segments, "low", 0, &pieces, (uint32_t)row->segment.address);
    COLUMN(writer->packer, segments, "born", 0, &pieces, moment_after(row->first_event));
    COLUMN(writer->packer, segments, "died", 0, &pieces, moment_after(row->last_event));
    COLUMN(writer->packer, segments, "stream", 0, &pieces, stream_text(writer, row->segment.stream));
    COLUMN(writer->packer, segments, "pool", 0, &pieces, known_text(writer, row->segment.pool));
    COLUMN(writer->packer, segments, "flags", 0, &pieces, row->segment.flags);
    COLUMN(writer->packer, segments, "isPrivate", 0, &pieces, pool_is_private(writer->profile, row->segment.pool));
    vec_free(&pieces);
}

static void add_peak_holders(struct writer *writer, json_t *out, const struct device *device) {
    json_t *at_peak = field_object(out, "atPeak");
    VEC(struct holder) holders = {0};
    vec_each (holder, &device->holders)
        if (holder->peak_blocks)
            vec_push(&holders, *holder);
    COLUMN(writer->packer, at_peak, "stack", 0, &holders, row->stack);
    COLUMN(writer->packer, at_peak, "bytes", COLUMN_WIDE, &holders, row->peak_bytes);
    COLUMN(writer->packer, at_peak, "blocks", COLUMN_WIDE, &holders, row->peak_blocks);
    vec_free(&holders);
}

static void add_device(struct writer *writer, json_t *out, const struct view *view, const struct lanes *lanes) {
    static const struct device none = {.unknown = UNKNOWN_HISTORY};
    const struct device *device = view->device ? view->device : &none;
    struct window window = window_of_history(view->profile, view->device);
    size_t peak_events = view->device ? view->peak_moment : 0;
    field_signed(out, "peakBytes", (int64_t)device->figures.peak_bytes);
    field_signed(out, "peakNs", (int64_t)device->figures.peak_ns);
    field_signed(out, "peakEvents", peak_events == NO_MOMENT ? -1 : (int64_t)peak_events);
    field_truth(out, "hasTime", !(device->unknown & UNKNOWN_TIME));
    field_truth(out, "hasHistory", !(device->unknown & UNKNOWN_HISTORY) || !view->device);
    field_truth(out, "hasAddresses", !(device->unknown & UNKNOWN_ADDRESSES));
    field_truth(out, "knowsStreams", !(device->unknown & UNKNOWN_STREAMS));
    field_signed(out, "fromNs", window.from_ns);
    field_signed(out, "toNs", window.to_ns);
    field_signed(out, "outlineNs", (int64_t)device->outline_ns);
    json_t *shown = field_list(out, "lanes");
    for (size_t i = 0; i < lanes->count; i++)
        if (lane_suits(&view->profile->lanes.items[lanes->items[i].lane], view->device))
            json_array_append_new(shown, json_integer(lanes->items[i].lane));
    json_t *failures = field_object(out, "failures");
    COLUMN(writer->packer, failures, "timeNs", COLUMN_WIDE, &device->failures, row->time_ns);
    COLUMN(writer->packer, out, "outline", COLUMN_WIDE | COLUMN_DELTA, &device->outline, row->highest_bytes);
    const struct device *details = writer->is_sketch ? &none : device;
    add_peak_holders(writer, out, details);
    add_events(writer, out, details);
    add_blocks(writer, out, details);
    add_segments(writer, out, details);
}

/* Every lane has a label, since a launch call names its thread. One that is not drawn has no rows. */
static void add_lanes(struct writer *writer, json_t *process, const struct lanes *drawn) {
    json_t *list = field_list(process, "lanes");
    vec_each (lane, &writer->profile->lanes) {
        const char *label = lane_label(writer->profile, lane, &writer->packer->arena);
        json_array_append_new(list, json_pack("{ss si}", "label", label, "rows", 0));
    }
    for (size_t i = 0; i < drawn->count; i++)
        field_signed(json_array_get(list, drawn->items[i].lane), "rows", drawn->items[i].rows);
}

static void add_process(struct writer *writer) {
    const struct profile *profile = writer->profile;
    json_t *process = writer->packer->root;
    field_signed(process, "endNs", profile->end_ns);
    field_signed(process, "historyStartNs", profile->history_start_ns);
    field_truth(process, "isWrapped", profile->dropped_entries > 0);
    json_t *pauses = field_object(process, "pauses");
    COLUMN(writer->packer, pauses, "startNs", COLUMN_WIDE, &profile->pauses, row->start_ns);
    COLUMN(writer->packer, pauses, "endNs", COLUMN_WIDE, &profile->pauses, row->end_ns);
    json_t *sites = field_list(process, "sites");
    for (site_id site = 0; !writer->is_sketch && site < sites_count(writer->sites); site++)
        list_add_text(sites, sites_label(writer->sites, site));
}

/* Lanes, stacks and spans, of which a sketch has none. Gives the lanes that are drawn. */
static struct lanes add_details(struct writer writer) {
    static const struct profile no_details;
    if (writer.is_sketch)
        writer.profile = &no_details;
    struct view whole = {.profile = writer.profile, .window = {0, writer.profile->end_ns}};
    struct lanes lanes = lanes_choose(&whole, MAX_LANES, &writer.packer->arena);
    add_lanes(&writer, writer.packer->root, &lanes);
    add_frames(&writer, writer.packer->root);
    add_stacks(&writer, writer.packer->root);
    add_spans(&writer, writer.packer->root, &lanes);
    return lanes;
}

void history_pack(const struct view *views, size_t count, bool is_sketch, struct buffer *out) {
    struct packer packer;
    packer_init(&packer);
    struct writer writer = {
        .packer = &packer, .profile = views->profile, .sites = views->sites, .is_sketch = is_sketch};
    add_process(&writer);
    struct lanes lanes = add_details(writer);
    json_t *devices = field_list(packer.root, "devices");
    for (size_t i = 0; i < count; i++)
        add_device(&writer, list_add_object(devices), &views[i], &lanes);
    packer_finish(&packer, out);
}
