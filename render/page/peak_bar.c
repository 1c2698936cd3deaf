#include "render/page/peak_bar.h"

#include "base/numbers.h"
#include "base/units.h"
#include "render/charts/legend.h"
#include "render/charts/palette.h"
#include "report/fields.h"

/* The key under the bar is one line. A site's label is far longer than a role's. */
enum { NAMED_ROLES = 6, NAMED_SITES = 3, MOST_LABEL_BYTES = 44 };

struct bar {
    json_t *parts, *keys;
    uint64_t scale_bytes; /* what its whole width stands for */
    struct arena *arena;
};

static const char *width_of(const struct bar *bar, uint64_t bytes) {
    return arena_format(bar->arena, "%.3f%%", 100 * (double)LESSER(bytes, bar->scale_bytes) / (double)bar->scale_bytes);
}

/* `look` is a class of page.css, and `color` an inline style; either may be empty. */
static void add_part(struct bar *bar, const char *label, uint64_t bytes, const char *look, const char *color) {
    json_t *part = list_add_object(bar->parts);
    field_text(part, "label", label);
    field_text(part, "size", units_bytes(bytes).text);
    field_number(part, "bytes", bytes);
    field_text(part, "width", width_of(bar, bytes));
    field_text(part, "look", look);
    field_text(part, "color", color);
}

/* Names the part that was added last. */
static void add_key(struct bar *bar, const char *short_label) {
    json_t *key = json_copy(json_array_get(bar->parts, json_array_size(bar->parts) - 1));
    field_text(key, "short_label", short_label);
    json_array_append_new(bar->keys, key);
}

static void add_bands(struct bar *bar, const struct bands *bands, uint64_t peak_bytes) {
    size_t most_named = bands->by == COLORING_ROLE ? NAMED_ROLES : NAMED_SITES;
    for (size_t i = 0; i < bands->count; i++) {
        const struct band *band = &bands->items[i];
        if (!band->peak_bytes)
            continue;
        add_part(bar, band->label, band->peak_bytes, "band",
                 arena_format(bar->arena, "background:#%06x", palette_band(bands, i)));
        if (i < most_named && band->peak_bytes >= peak_bytes / 200)
            add_key(bar, legend_label(bands, i, MOST_LABEL_BYTES, bar->arena));
    }
}

/* A bar that is a sliver of its device would show no roles, so it is then drawn at its own scale, with a small
 * gauge beside it. */
static bool is_drawn_against_capacity(const struct capacity *capacity, uint64_t taken_bytes) {
    return capacity->usable_bytes && GREATER(taken_bytes, capacity->needed_bytes) >= capacity->usable_bytes / 10;
}

static const char *word_capacity(const struct page_device *device, struct arena *arena) {
    const struct capacity *capacity = &device->capacity;
    uint64_t peak_bytes = device->view.device->figures.peak_bytes;
    if (device_kind_is_host(device->view.device->kind) && !capacity->usable_bytes)
        return "";
    if (!capacity->total_bytes && !capacity->usable_bytes)
        return "This file does not tell the capacity; give it with --capacity";
    if (!capacity->total_bytes)
        return capacity->usable_label;
    return arena_format(arena, "%s of %s", units_percent(peak_bytes, capacity->total_bytes).text,
                        units_bytes(capacity->total_bytes).text);
}

/* Where the job's size was not the trouble, the request alone shows why it failed. */
static uint64_t wanted_bytes_of(const struct capacity *capacity, uint64_t taken_bytes) {
    return capacity->needed_bytes > capacity->usable_bytes ? capacity->needed_bytes
                                                           : taken_bytes + capacity->refused_bytes;
}

static void put_lacking(struct bar *bar, json_t *row, const struct capacity *capacity, uint64_t taken_bytes) {
    uint64_t wanted_bytes = LESSER(wanted_bytes_of(capacity, taken_bytes), bar->scale_bytes);
    if (!capacity->needed_bytes)
        return;
    bool is_too_large = capacity->needed_bytes > capacity->usable_bytes;
    if (!is_too_large && !capacity->refused_bytes)
        return;
    json_t *lacking = list_add_object(field_list(row, "lacking"));
    field_text(lacking, "left", width_of(bar, taken_bytes));
    field_text(lacking, "width", width_of(bar, wanted_bytes - LESSER(taken_bytes, wanted_bytes)));
    json_t *key = list_add_object(bar->keys);
    field_text(key, "look", "lacking");
    field_text(key, "short_label", is_too_large ? "needs, in all, at least" : "refused");
    field_text(key, "size", units_bytes(is_too_large ? capacity->needed_bytes : capacity->refused_bytes).text);
}

static void put_capacity(struct bar *bar, json_t *row, const struct capacity *capacity, uint64_t taken_bytes) {
    uint64_t total_bytes = GREATER(capacity->total_bytes, capacity->usable_bytes);
    if (capacity->usable_bytes > taken_bytes)
        add_part(bar, "free", capacity->usable_bytes - taken_bytes, "free", "");
    uint64_t reached_bytes = GREATER(taken_bytes, capacity->usable_bytes);
    if (total_bytes > reached_bytes) {
        add_part(bar, "not available to this process", total_bytes - reached_bytes, "others", "");
        if (total_bytes - reached_bytes >= total_bytes / 25)
            add_key(bar, "not available");
    }
    put_lacking(bar, row, capacity, taken_bytes);
    json_t *key = list_add_object(bar->keys);
    field_text(key, "look", "edge");
    field_text(key, "short_label", capacity->usable_label);
    json_t *limit = list_add_object(field_list(row, "limit"));
    field_text(limit, "left", width_of(bar, capacity->usable_bytes));
    field_text(limit, "label", capacity->usable_label);
    field_number(limit, "bytes", capacity->usable_bytes);
}

void peak_bar_fill(json_t *row, const struct page_device *device, struct arena *arena) {
    const struct figures *figures = &device->view.device->figures;
    const struct capacity *capacity = &device->capacity;
    const struct bands *bands = &device->colorings[device->peak_coloring];
    uint64_t taken_bytes = GREATER(figures->peak_bytes, figures->peak_reserved_bytes);
    struct bar bar = {field_list(row, "parts"), field_list(row, "keys"), GREATER(taken_bytes, 1), arena};
    bool has_capacity = is_drawn_against_capacity(capacity, taken_bytes);
    if (has_capacity) {
        /* A request for a petabyte must not squeeze all the rest. */
        uint64_t room_bytes = GREATER(capacity->total_bytes, capacity->usable_bytes);
        uint64_t wanted_bytes = LESSER(wanted_bytes_of(capacity, taken_bytes), 2 * room_bytes);
        bar.scale_bytes = GREATER(GREATER(taken_bytes, room_bytes), wanted_bytes);
    }
    add_bands(&bar, bands, figures->peak_bytes);
    if (taken_bytes > figures->peak_bytes) {
        add_part(&bar, "the most that was reserved beyond that", taken_bytes - figures->peak_bytes, "unused", "");
        if (taken_bytes - figures->peak_bytes >= taken_bytes / 50)
            add_key(&bar, "reserved beyond that");
    }
    if (has_capacity)
        put_capacity(&bar, row, capacity, taken_bytes);
    else if (capacity->total_bytes)
        field_text(list_add_object(field_list(row, "gauge")), "width",
                   arena_format(arena, "%.1f%%", 100 * (double)figures->peak_bytes / (double)capacity->total_bytes));
    field_text(row, "capacity", word_capacity(device, arena));
    if (bands->by == COLORING_ROLE && !roles_are_recorded(device->report->subject))
        field_text(row, "inferred", "Roles are inferred from stacks.");
}
