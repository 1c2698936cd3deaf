#include "render/charts/lanes.h"

#include <math.h>

#include "base/numbers.h"
#include "render/charts/palette.h"

enum { MAX_ROWS = 3, ROW_HEIGHT = 15, LANE_GAP = 4 };

bool lane_suits(const struct lane *lane, const struct device *device) {
    return lane->kind != LANE_STREAM || !device || device->kind > DEVICE_OPENCL || lane->device_index == device->index;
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

static struct shown_lane *measure_lanes(const struct view *view, uint8_t *depths, struct arena *arena) {
    const struct profile *profile = view->profile;
    struct shown_lane *all = arena_array(arena, struct shown_lane, profile->lanes.count);
    int64_t(*row_ends)[MAX_ROWS] = arena_alloc(arena, profile->lanes.count, sizeof *row_ends);
    for (size_t i = 0; i < profile->spans.count; i++) {
        const struct span *span = &profile->spans.items[i];
        uint8_t depth = is_shown(view, span) ? 0 : MAX_ROWS;
        while (depth < MAX_ROWS && !span_is_gpu_work(span) && row_ends[span->lane][depth] > span->start_ns)
            depth++;
        depths[i] = depth < MAX_ROWS ? depth : HIDDEN_SPAN;
        if (depth < MAX_ROWS) {
            row_ends[span->lane][depth] = span->end_ns;
            all[span->lane] =
                (struct shown_lane){span->lane, GREATER(all[span->lane].rows, depth + 1U), all[span->lane].spans + 1};
        }
    }
    return all;
}

struct lanes lanes_choose(const struct view *view, size_t most, struct arena *arena) {
    const struct profile *profile = view->profile;
    struct lanes lanes = {.depths = arena_array(arena, uint8_t, profile->spans.count)};
    struct shown_lane *all = measure_lanes(view, lanes.depths, arena);
    qsort(all, profile->lanes.count, sizeof *all, by_busyness);
    for (int streams = 0; streams < 2; streams++) {
        for (const struct shown_lane *lane = all; lane < all + profile->lanes.count && lane->spans; lane++) {
            if ((profile->lanes.items[lane->lane].kind == LANE_STREAM) != streams)
                continue;
            if (lanes.count == (streams ? most : most / 3)) {
                lanes.hidden_count++;
                continue;
            }
            lanes.items[lanes.count++] = *lane;
            lanes.height += lane->rows * ROW_HEIGHT + LANE_GAP;
        }
    }
    lanes.height += lanes.count ? LANE_GAP : 0;
    return lanes;
}

const char *lane_label(const struct profile *profile, const struct lane *lane, struct arena *arena) {
    if (lane->name)
        return profile_text(profile, lane->name);
    const char *noun = lane->kind != LANE_STREAM ? "thread" : lane->device_kind == DEVICE_OPENCL ? "queue" : "stream";
    return arena_format(arena, lane->id > UINT32_MAX ? "%s %llx" : "%s %llu", noun, (unsigned long long)lane->id);
}

static uint32_t color_of(enum span_kind kind) {
    return kind == SPAN_KERNEL ? COLOR_KERNEL
           : kind == SPAN_COPY ? COLOR_COPY
           : kind == SPAN_FILL ? COLOR_FILL
                               : COLOR_RANGE;
}

/* Spans too close to tell apart are drawn as one, so the picture's size does not depend on their number. */
static void draw_row(const struct lanes *lanes, const struct view *view, const struct plot *plot, uint32_t lane,
                     uint8_t row, enum span_kind kind, double y) {
    const double least_width = 0.75;
    double run_start = 0, run_end = 0, labelled_until = 0;
    const struct span *spans = view->profile->spans.items;
    for (size_t i = 0; i <= view->profile->spans.count; i++) {
        bool is_end = i == view->profile->spans.count;
        if (!is_end && (spans[i].lane != lane || lanes->depths[i] != row || spans[i].kind != kind))
            continue;
        double start = is_end ? INFINITY : plot_x(plot, spans[i].start_ns),
               end = is_end ? INFINITY : fmax(plot_x(plot, spans[i].end_ns), start + least_width);
        bool is_wide = !is_end && end - start > 4 && start >= labelled_until - 0.5;
        if (run_end > 0 && (is_wide || start > run_end + 0.25)) {
            canvas_box(plot->canvas, run_start, y, run_end - run_start, ROW_HEIGHT - 1, color_of(kind));
            run_end = 0;
        }
        if (is_wide) {
            canvas_box(plot->canvas, start, y, end - start - 0.6, ROW_HEIGHT - 1, color_of(kind));
            if (end - start > 30)
                canvas_text(plot->canvas, start + 3, y + 10.5,
                            (struct text_style){9, kind == SPAN_KERNEL ? 0xffffff : COLOR_INK, .room = end - start - 6},
                            profile_text(view->profile, spans[i].name));
            labelled_until = end;
        } else if (end > labelled_until) {
            run_start = run_end > 0 ? run_start : fmax(start, labelled_until);
            run_end = fmax(run_end, end);
        }
    }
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
        for (size_t i = 0; lane->kind == LANE_STREAM && i < COUNT_OF(gpu_kinds); i++)
            draw_row(lanes, view, plot, shown->lane, 0, gpu_kinds[i], y);
        for (uint32_t row = 0; lane->kind != LANE_STREAM && row < shown->rows; row++)
            draw_row(lanes, view, plot, shown->lane, (uint8_t)row, lane->kind == LANE_SOURCE ? SPAN_SOURCE : SPAN_RANGE,
                     y + row * ROW_HEIGHT);
        y += shown->rows * ROW_HEIGHT + LANE_GAP;
    }
    arena_free(&arena);
}
