#include "render/page/payload.h"

#include <zlib.h>

#include "analysis/usage/peak.h"
#include "base/numbers.h"
#include "base/units.h"
#include "profile/history.h"
#include "profile/links.h"
#include "render/charts/lanes.h"
#include "render/charts/palette.h"

enum column_flag { WIDE = 1, DELTA = 2 };

struct packer {
    struct payload *payload;
    const struct profile *profile;
    const struct sites *sites;
    struct intern_table texts; /* only those that the page uses */
    struct arena arena;
};

struct open_column {
    size_t start, count;
    unsigned flags;
    uint64_t last;
};

static inline void put_value(struct buffer *out, struct open_column *column, uint64_t value) {
    uint64_t difference = value - column->last,
             stored = column->flags & DELTA ? difference << 1 ^ -(difference >> 63) : value;
    vec_reserve(out, out->count + 10);
    char *at = out->items + out->count;
    for (; stored >= 0x80; stored >>= 7)
        *at++ = (char)(stored | 0x80);
    *at++ = (char)stored;
    out->count = (size_t)(at - out->items);
    column->last = value;
    column->count++;
}

static void close_column(json_t *table, const char *name, const struct open_column *column) {
    json_object_set_new(table, name,
                        json_pack("{s[II] sb sb}", "column", (json_int_t)column->start, (json_int_t)column->count,
                                  "wide", column->flags & WIDE, "delta", column->flags & DELTA));
}

/* A column of `table` with the value of an expression for each `row` of a vector. */
#define COLUMN(table, name, column_flags, rows, ...)                                                                   \
    do {                                                                                                               \
        struct open_column column = {packer->payload->columns.count, 0, column_flags, 0};                              \
        vec_each (row, rows)                                                                                           \
            put_value(&packer->payload->columns, &column, (uint64_t)(__VA_ARGS__));                                    \
        close_column(table, name, &column);                                                                            \
    } while (0)

struct numbers {
    uint32_t *items;
    size_t count, capacity;
};

static json_t *add_table(json_t *parent, const char *name) {
    json_t *table = json_object();
    json_object_set_new(parent, name, table);
    return table;
}

static uint32_t text(struct packer *packer, const char *content) {
    return intern(&packer->texts, content, strlen(content));
}

static uint32_t known_text(struct packer *packer, text_id id) {
    return id ? text(packer, profile_text(packer->profile, id)) : 0;
}

static uint32_t stream_text(struct packer *packer, uint64_t stream) {
    char number[24];
    return stream
               ? (snprintf(number, sizeof number, stream > UINT32_MAX ? "0x%llx" : "%llu", (unsigned long long)stream),
                  text(packer, number))
               : 1;
}

static json_t *color(uint32_t rgb) {
    return json_sprintf("#%06x", rgb);
}

static void add_stacks(struct packer *packer, json_t *process) {
    const struct profile *profile = packer->profile;
    json_t *frames = add_table(process, "frames"), *stacks = add_table(process, "stacks"), *sites = json_array();
#define FRAME ((const struct frame *)row->bytes)
    COLUMN(frames, "label", DELTA, &profile->frames.all, text(packer, frame_label(profile, FRAME, &packer->arena)));
    COLUMN(frames, "name", DELTA, &profile->frames.all, known_text(packer, FRAME->name));
    COLUMN(frames, "file", 0, &profile->frames.all, known_text(packer, FRAME->file ? FRAME->file : FRAME->module));
    COLUMN(frames, "telling", 0, &profile->frames.all,
           FRAME->flags & FRAME_NOTE ? 2
                                     : sites_frame_tells(packer->sites, profile,
                                                         (frame_id)(row - profile->frames.all.items), &packer->arena));
    struct numbers firsts = {0}, members = {0};
    for (stack_id id = 0; id <= profile->stacks.all.count; id++) {
        vec_push(&firsts, (uint32_t)members.count);
        struct id_list stack = profile_stack(profile, id < profile->stacks.all.count ? id : 0);
        for (size_t i = 0; i < stack.count; i++)
            vec_push(&members, stack.ids[i]);
    }
    COLUMN(stacks, "first", DELTA, &firsts, *row);
    COLUMN(stacks, "frames", 0, &members, *row);
    COLUMN(stacks, "site", 0, &profile->stacks.all, packer->sites->of_stack[row - profile->stacks.all.items]);
    vec_free(&firsts);
    vec_free(&members);
    for (site_id site = 0; site < sites_count(packer->sites); site++)
        json_array_append_new(sites, json_string(sites_label(packer->sites, site)));
    json_object_set_new(process, "sites", sites);
}

static uint32_t enclosing_name(struct packer *packer, const uint32_t *parents, uint32_t span, enum span_kind kind) {
    while ((span = parents[span]) != NO_SPAN && packer->profile->spans.items[span].kind != kind) {
    }
    return span == NO_SPAN ? 0 : known_text(packer, packer->profile->spans.items[span].name);
}

static uint32_t details_text(struct packer *packer, const struct span *span) {
    struct id_list pairs = profile_metadata(packer->profile, span->metadata);
    struct buffer lines = {0};
    if (span->bytes)
        buffer_format(&lines, "size: %s\n", units_bytes(span->bytes).text);
    for (size_t i = 0; i + 1 < pairs.count; i += 2)
        buffer_format(&lines, "%s: %s\n", profile_text(packer->profile, pairs.ids[i]),
                      profile_text(packer->profile, pairs.ids[i + 1]));
    uint32_t id = lines.count ? text(packer, buffer_string(&lines)) : 0;
    vec_free(&lines);
    return id;
}

/* Those that are drawn, and the calls that queued them. Operators and Python functions would be most of the page. */
static void add_spans(struct packer *packer, json_t *process, const struct lanes *lanes) {
    const struct profile *profile = packer->profile;
    const struct span *all = profile->spans.items;
    uint32_t *parents = links_parents(profile), *places = xcalloc(profile->spans.count, sizeof *places);
    for (size_t i = 0; i < profile->spans.count; i++)
        if (span_is_gpu_work(&all[i]) && parents[i] != NO_SPAN)
            places[parents[i]] = 1;
    struct numbers kept = {0};
    for (uint32_t i = 0; i < profile->spans.count; i++) {
        if (places[i] || lanes->depths[i] != HIDDEN_SPAN) {
            vec_push(&kept, i);
            places[i] = (uint32_t)kept.count;
        }
    }
    json_t *spans = add_table(process, "spans");
    COLUMN(spans, "startNs", WIDE | DELTA, &kept, all[*row].start_ns);
    COLUMN(spans, "lengthNs", WIDE, &kept, all[*row].end_ns - all[*row].start_ns);
    COLUMN(spans, "kind", 0, &kept, all[*row].kind);
    COLUMN(spans, "name", 0, &kept, known_text(packer, all[*row].name));
    COLUMN(spans, "lane", 0, &kept, all[*row].lane);
    COLUMN(spans, "row", 0, &kept, lanes->depths[*row]);
    COLUMN(spans, "call", DELTA, &kept,
           span_is_gpu_work(&all[*row]) && parents[*row] != NO_SPAN ? places[parents[*row]] : 0);
    COLUMN(spans, "range", 0, &kept,
           all[*row].kind == SPAN_CALL ? 0 : enclosing_name(packer, parents, *row, SPAN_RANGE));
    COLUMN(spans, "operator", 0, &kept,
           all[*row].kind == SPAN_CALL ? 0 : enclosing_name(packer, parents, *row, SPAN_OPERATOR));
    COLUMN(spans, "details", 0, &kept, all[*row].kind == SPAN_CALL ? 0 : details_text(packer, &all[*row]));
    vec_free(&kept);
    free(places);
    free(parents);
}

/* Moments count the events that have happened; 0 stands for before the history, and for never. */
static void add_history(struct packer *packer, json_t *out, const struct device *device) {
    json_t *events = add_table(out, "events"), *blocks = add_table(out, "blocks"),
           *segments = add_table(out, "segments");
    struct level level = level_at_start(device);
    json_object_set_new(out, "startBytes", json_integer((json_int_t)level.live_bytes));
    json_object_set_new(out, "startReservedBytes", json_integer((json_int_t)level.reserved_bytes));
    COLUMN(events, "timeNs", WIDE | DELTA, &device->events, row->time_ns);
    COLUMN(events, "kind", 0, &device->events, row->kind);
    COLUMN(events, "subject", DELTA, &device->events, row->subject);
    COLUMN(events, "stack", 0, &device->events, row->kind == EVENT_FREE ? row->stack : 0);
    COLUMN(events, "reservedBytes", WIDE | DELTA, &device->events, level_apply(&level, device, row),
           level.reserved_bytes);
    COLUMN(blocks, "bytes", WIDE, &device->blocks, row->size_bytes);
    COLUMN(blocks, "padding", 0, &device->blocks, row->padding_bytes);
    COLUMN(blocks, "high", DELTA, &device->blocks, row->address >> 32);
    COLUMN(blocks, "low", 0, &device->blocks, (uint32_t)row->address);
    COLUMN(blocks, "stack", 0, &device->blocks, row->stack);
    COLUMN(blocks, "born", DELTA, &device->blocks, (uint32_t)(row->alloc_event + 1));
    COLUMN(blocks, "died", DELTA, &device->blocks, (uint32_t)(row->free_event + 1));
    COLUMN(blocks, "stream", 0, &device->blocks, stream_text(packer, row->stream));
    COLUMN(blocks, "pool", 0, &device->blocks, known_text(packer, row->pool));
    COLUMN(blocks, "plain", 0, &device->blocks, row->flags & MEMORY_PLAIN);
    struct pieces pieces = reserve_pieces(device);
    COLUMN(segments, "bytes", WIDE, &pieces, row->segment.size_bytes);
    COLUMN(segments, "high", DELTA, &pieces, row->segment.address >> 32);
    COLUMN(segments, "low", 0, &pieces, (uint32_t)row->segment.address);
    COLUMN(segments, "born", 0, &pieces, (uint32_t)(row->first_event + 1));
    COLUMN(segments, "died", 0, &pieces, (uint32_t)(row->last_event + 1));
    COLUMN(segments, "stream", 0, &pieces, stream_text(packer, row->segment.stream));
    COLUMN(segments, "pool", 0, &pieces, known_text(packer, row->segment.pool));
    COLUMN(segments, "flags", 0, &pieces, row->segment.flags);
    vec_free(&pieces);
}

static void add_bands(struct packer *packer, json_t *out, const struct view *view, const struct device *device) {
    json_t *list = json_array(), *order = json_array(), *at_peak = add_table(out, "atPeak");
    for (size_t i = 0; i < view->bands.count; i++) {
        json_array_append_new(list, json_pack("{soss}", "color", color(palette_band(&view->bands, i)), "label",
                                              band_label(&view->bands, i, view->sites, &packer->arena)));
        json_array_append_new(order, json_integer(view->bands.order[i]));
    }
    json_object_set_new(out, "bands", list);
    json_object_set_new(out, "order", order);
    COLUMN(out, "bandOfSite", 0, &packer->sites->labels.all,
           view->bands.count ? LESSER(view->bands.of_site[row - packer->sites->labels.all.items], view->bands.count - 1)
                             : 0);
    VEC(struct holder) holders = {0};
    vec_each (holder, &device->holders)
        if (holder->peak_blocks)
            vec_push(&holders, *holder);
    COLUMN(at_peak, "stack", 0, &holders, row->stack);
    COLUMN(at_peak, "bytes", WIDE, &holders, row->peak_bytes);
    COLUMN(at_peak, "blocks", WIDE, &holders, row->peak_blocks);
    vec_free(&holders);
}

static json_t *device_json(struct packer *packer, const struct view *view, const struct lanes *lanes) {
    static const struct device none = {.unknown = UNKNOWN_HISTORY};
    const struct device *device = view->device ? view->device : &none;
    struct window window = window_of_history(view->profile, view->device);
    size_t peak_events = peak_moment(view->profile, device);
    json_t *shown = json_array();
    for (size_t i = 0; i < lanes->count; i++)
        if (lane_suits(&view->profile->lanes.items[lanes->items[i].lane], view->device))
            json_array_append_new(shown, json_integer(lanes->items[i].lane));
    json_t *out = json_pack(
        "{ss sI sI sI sb sb sb sb sI sI sI so}", "headline", view_headline(view, &packer->arena), "peakBytes",
        (json_int_t)device->figures.peak_bytes, "peakNs", (json_int_t)device->figures.peak_ns, "peakEvents",
        peak_events == NO_MOMENT ? (json_int_t)-1 : (json_int_t)peak_events, "hasTime",
        !(device->unknown & UNKNOWN_TIME), "hasHistory", !(device->unknown & UNKNOWN_HISTORY) || !view->device,
        "hasAddresses", !(device->unknown & UNKNOWN_ADDRESSES), "knowsStreams", !(device->unknown & UNKNOWN_STREAMS),
        "fromNs", (json_int_t)window.from_ns, "toNs", (json_int_t)window.to_ns, "outlineNs",
        (json_int_t)device->outline_ns, "lanes", shown);
    json_t *failures = add_table(out, "failures");
    COLUMN(failures, "timeNs", WIDE, &device->failures, row->time_ns);
    COLUMN(out, "outline", WIDE | DELTA, &device->outline, row->highest_bytes);
    add_bands(packer, out, view, device);
    add_history(packer, out, device);
    return out;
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
    json_t *devices = json_array(), *lane_list = json_array(), *texts = json_array();
    json_t *process = json_pack("{sI sI sb so so so}", "endNs", (json_int_t)profile->end_ns, "historyStartNs",
                                (json_int_t)profile->history_start_ns, "isWrapped", profile->dropped_entries > 0,
                                "devices", devices, "lanes", lane_list, "texts", texts);
    vec_each (lane, &profile->lanes)
        json_array_append_new(lane_list,
                              json_pack("{sssi}", "label", lane_label(profile, lane, &packer->arena), "rows", 0));
    for (size_t i = 0; i < lanes.count; i++)
        json_object_set_new(json_array_get(lane_list, lanes.items[i].lane), "rows", json_integer(lanes.items[i].rows));
    json_t *pauses = add_table(process, "pauses");
    COLUMN(pauses, "startNs", WIDE, &profile->pauses, row->start_ns);
    COLUMN(pauses, "endNs", WIDE, &profile->pauses, row->end_ns);
    add_stacks(packer, process);
    add_spans(packer, process, &lanes);
    for (size_t i = 0; i < count; i++)
        json_array_append_new(devices, device_json(packer, &views[i], &lanes));
    vec_each (each, &packer->texts.all)
        json_array_append_new(texts, json_string(each->bytes));
    json_array_append_new(payload->processes, process);
    intern_free(&packer->texts);
    arena_free(&packer->arena);
}

static void add_base64(struct buffer *out, const uint8_t *bytes, size_t size) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < size; at += 3) {
        uint32_t group =
            (uint32_t)bytes[at] << 16 | (at + 1 < size ? bytes[at + 1] << 8 : 0) | (at + 2 < size ? bytes[at + 2] : 0);
        for (size_t i = 0; i < 4; i++)
            vec_push(out, at + i <= size ? digits[group >> (18 - 6 * i) & 63] : '=');
    }
}

void payload_finish(struct payload *payload, json_t *start, struct buffer *out) {
    json_t *root = json_pack("{so so s{so so so so so}}", "processes", payload->processes, "start", start, "colors",
                             "kernel", color(COLOR_KERNEL), "copy", color(COLOR_COPY), "fill", color(COLOR_FILL),
                             "range", color(COLOR_RANGE), "outline", color(COLOR_OUTLINE));
    char *head = json_dumps(root, JSON_COMPACT);
    if (!head)
        out_of_memory();
    struct buffer whole = {0};
    buffer_add(&whole, head, strlen(head) + 1);
    buffer_add(&whole, payload->columns.items, payload->columns.count);
    vec_free(&payload->columns);
    uLongf size = compressBound(whole.count);
    uint8_t *packed = xrealloc(NULL, size, 1);
    if (compress2(packed, &size, (const uint8_t *)whole.items, whole.count, Z_BEST_SPEED) != Z_OK)
        out_of_memory();
    add_base64(out, packed, size);
    free(packed);
    free(head);
    vec_free(&whole);
    json_decref(root);
}
