#include "render/charts/lanes.h"

#include <math.h>

#include "base/numbers.h"
#include "render/charts/palette.h"

enum { MAX_ROWS = 3, ROW_HEIGHT = 15, LANE_GAP = 4 };

bool lane_suits(const struct lane *lane, const struct device *device) {
    if (lane->kind != LANE_STREAM || !device)
        return true;
    if (device->kind == DEVICE_CUSTOM || device_kind_is_host(device->kind))
        return true;
    return lane->device_index == device->index;
}

static bool is_shown(const struct view *view, const struct span *span) {
    return (span_is_gpu_work(span) || span->kind == SPAN_RANGE || span->kind == SPAN_SOURCE) &&
           span->end_ns >= view->window.from_ns && span->start_ns <= view->window.to_ns &&
           lane_suits(&view->profile->lanes.items[span->lane], view->device);
}

static int by_busyness(const void *left, const void *right) {
    const struct shown_lane *a = left, *b = right;
    return a->spans != b->spans ? ORDER(b->spans, a->spans) : ORDER(a->lane, b->lane);
}

/* The first row that is free at the span's start, or HIDDEN_SPAN. GPU work has one row, however it overlaps. */
static uint8_t row_for(const struct span *span, const int64_t row_ends[MAX_ROWS]) {
    if (span_is_gpu_work(span))
        return 0;
    for (size_t row = 0; row < MAX_ROWS; row++)
        if (row_ends[row] <= span->start_ns)
            return (uint8_t)row;
    return HIDDEN_SPAN;
}

static struct shown_lane *measure_lanes(const struct view *view, uint8_t *depths, struct arena *arena) {
    const struct profile *profile = view->profile;
    struct shown_lane *all = arena_array(arena, struct shown_lane, profile->lanes.count);
    int64_t(*row_ends)[MAX_ROWS] = arena_alloc(arena, profile->lanes.count, sizeof *row_ends);
    for (size_t i = 0; i < profile->spans.count; i++) {
        const struct span *span = &profile->spans.items[i];
        depths[i] = is_shown(view, span) ? row_for(span, row_ends[span->lane]) : HIDDEN_SPAN;
        if (depths[i] == HIDDEN_SPAN)
            continue;
        row_ends[span->lane][depths[i]] = span->end_ns;
        struct shown_lane *shown = &all[span->lane];
        shown->lane = span->lane;
        shown->rows = GREATER(shown->rows, depths[i] + 1U);
        shown->spans++;
    }
    return all;
}

/* Takes the streams, or else the other lanes, from `busiest` until there are `most` lanes in all. */
static void take_lanes(struct lanes *lanes, const struct profile *profile, const struct shown_lane *busiest,
                       bool wants_streams, size_t most) {
    for (size_t i = 0; i < profile->lanes.count && busiest[i].spans; i++) {
        bool is_stream = profile->lanes.items[busiest[i].lane].kind == LANE_STREAM;
        if (is_stream != wants_streams)
            continue;
        if (lanes->count == most) {
            lanes->hidden_count++;
            continue;
        }
        lanes->items[lanes->count++] = busiest[i];
        lanes->height += busiest[i].rows * ROW_HEIGHT + LANE_GAP;
    }
}

struct lanes lanes_choose(const struct view *view, size_t most, struct arena *arena) {
    const struct profile *profile = view->profile;
    struct lanes lanes = {.depths = arena_array(arena, uint8_t, profile->spans.count)};
    struct shown_lane *all = measure_lanes(view, lanes.depths, arena);
    qsort(all, profile->lanes.count, sizeof *all, by_busyness);
    take_lanes(&lanes, profile, all, false, most / 3);
    take_lanes(&lanes, profile, all, true, most);
    if (lanes.count)
        lanes.height += LANE_GAP;
    return lanes;
}

const char *lane_label(const struct profile *profile, const struct lane *lane, struct arena *arena) {
    if (lane->name)
        return profile_text(profile, lane->name);
    const char *noun = "thread";
    if (lane->kind == LANE_STREAM)
        noun = lane->device_kind == DEVICE_OPENCL ? "queue" : "stream";
    /* An id that large is an address. */
    if (lane->id > UINT32_MAX)
        return arena_format(arena, "%s %llx", noun, (unsigned long long)lane->id);
    return arena_format(arena, "%s %llu", noun, (unsigned long long)lane->id);
}

static uint32_t color_of(enum span_kind kind) {
    switch (kind) {
    case SPAN_KERNEL:
        return COLOR_KERNEL;
    case SPAN_COPY:
        return COLOR_COPY;
    case SPAN_FILL:
        return COLOR_FILL;
    default:
        return COLOR_RANGE;
    }
}

static void draw_bar(const struct plot *plot, double x, double y, double width, enum span_kind kind) {
    canvas_box(plot->canvas, x, y, width, ROW_HEIGHT - 1, color_of(kind));
}

/* Spans too close to tell apart are drawn as one run, so the picture's size does not depend on their number. */
static void draw_row(const struct lanes *lanes, const struct view *view, const struct plot *plot, uint32_t lane,
                     uint8_t row, enum span_kind kind, double y) {
    const double least_width = 0.75;
    double run_start = 0, run_end = 0; /* of the run that is not drawn yet; it ends at 0 if there is none */
    double labelled_until = 0;
    for (size_t i = 0; i < view->profile->spans.count; i++) {
        const struct span *span = &view->profile->spans.items[i];
        if (span->lane != lane || lanes->depths[i] != row || span->kind != kind)
            continue;
        double start = plot_x(plot, span->start_ns);
        double end = fmax(plot_x(plot, span->end_ns), start + least_width);
        bool is_wide = end - start > 4 && start >= labelled_until - 0.5;
        if (run_end > 0 && (is_wide || start > run_end + 0.25)) {
            draw_bar(plot, run_start, y, run_end - run_start, kind);
            run_end = 0;
        }
        if (is_wide) {
            draw_bar(plot, start, y, end - start - 0.6, kind);
            struct text_style style = {9, kind == SPAN_KERNEL ? 0xffffff : COLOR_INK, .room = end - start - 6};
            if (end - start > 30)
                canvas_text(plot->canvas, start + 3, y + 10.5, style, profile_text(view->profile, span->name));
            labelled_until = end;
        } else if (end > labelled_until) {
            if (run_end <= 0)
                run_start = fmax(start, labelled_until);
            run_end = fmax(run_end, end);
        }
    }
    if (run_end > 0)
        draw_bar(plot, run_start, y, run_end - run_start, kind);
}

void lanes_draw(const struct lanes *lanes, const struct view *view, const struct plot *plot) {
    static const enum span_kind gpu_kinds[] = {SPAN_FILL, SPAN_COPY, SPAN_KERNEL};
    struct arena arena = {0};
    double y = plot->y + LANE_GAP;
    for (const struct shown_lane *shown = lanes->items; shown < lanes->items + lanes->count; shown++) {
        const struct lane *lane = &view->profile->lanes.items[shown->lane];
        canvas_box(plot->canvas, plot->x, y, plot->width, shown->rows * ROW_HEIGHT - 1, COLOR_PANEL);
        canvas_text(plot->canvas, plot->x - 8, y + 10.5,
                    (struct text_style){9, COLOR_MUTED, ALIGN_RIGHT, .room = plot->x - 12},
                    lane_label(view->profile, lane, &arena));
        if (lane->kind == LANE_STREAM) {
            for (size_t i = 0; i < COUNT_OF(gpu_kinds); i++)
                draw_row(lanes, view, plot, shown->lane, 0, gpu_kinds[i], y);
        } else {
            enum span_kind kind = lane->kind == LANE_SOURCE ? SPAN_SOURCE : SPAN_RANGE;
            for (uint32_t row = 0; row < shown->rows; row++)
                draw_row(lanes, view, plot, shown->lane, (uint8_t)row, kind, y + row * ROW_HEIGHT);
        }
        y += shown->rows * ROW_HEIGHT + LANE_GAP;
    }
    arena_free(&arena);
}
