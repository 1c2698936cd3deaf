/* The main chart: live memory in bands, with steps and lanes beneath it, and then the legend. */
#include <math.h>

#include "analysis/usage/peak.h"
#include "base/numbers.h"
#include "base/units.h"
#include "render/charts/lanes.h"
#include "render/charts/legend.h"
#include "render/charts/palette.h"
#include "render/charts/steps.h"

static bool knows_reserved(const struct view *view) {
    return view->device && !(view->device->unknown & UNKNOWN_RESERVED);
}

enum {
    WIDTH = 920,
    MARGIN = 16,
    PLOT_LEFT = 96,
    PLOT_WIDTH = WIDTH - PLOT_LEFT - 32,
    HEADING_HEIGHT = 62,
    OUTLINE_HEIGHT = 48,
    OUTLINE_BLOCK = OUTLINE_HEIGHT + 58,
    PLOT_HEIGHT = 270,
    AXIS_HEIGHT = 34,
};

struct chart {
    const struct view *view;
    struct canvas canvas;
    struct lanes lanes;
    struct steps steps;
    struct marks marks;
    struct arena arena;
};

static bool in_window(const struct plot *plot, int64_t time_ns) {
    return time_ns >= plot->window.from_ns && time_ns <= plot->window.to_ns;
}

static void draw_peak(struct chart *chart, const struct plot *plot) {
    const struct device *device = chart->view->device;
    if (!in_window(plot, device->figures.peak_ns) || !device->figures.peak_bytes || (device->unknown & UNKNOWN_HISTORY))
        return;
    double x = plot_x(plot, device->figures.peak_ns), y = plot_y(plot, (double)device->figures.peak_bytes);
    canvas_line(plot->canvas, x, plot->y - 2, x, plot->y + plot->height, 0.8, COLOR_INK);
    cairo_arc(plot->canvas->cairo, x, y, 3, 0, 2 * M_PI);
    cairo_fill(plot->canvas->cairo);
    bool on_left = x > plot->x + plot->width - 120;
    canvas_text(plot->canvas, x + (on_left ? -6 : 6), plot->y + 6,
                (struct text_style){10, COLOR_INK, on_left ? ALIGN_RIGHT : ALIGN_LEFT, .bold = true},
                arena_format(&chart->arena, "peak %s", units_bytes(device->figures.peak_bytes).text));
}

static void draw_failures(struct chart *chart, const struct plot *plot) {
    double last_x = -INFINITY;
    vec_each (failure, &chart->view->device->failures) {
        double x = plot_x(plot, failure->time_ns);
        if (!in_window(plot, failure->time_ns) || x < last_x + 2)
            continue;
        canvas_line(plot->canvas, x, plot->y - 12, x, plot->y + plot->height, 1.2, COLOR_ALERT);
        bool on_left = x > plot->x + plot->width - 120;
        if (isinf(last_x))
            canvas_text(plot->canvas, x + (on_left ? -5 : 5), plot->y - 6,
                        (struct text_style){10, COLOR_ALERT, on_left ? ALIGN_RIGHT : ALIGN_LEFT, .bold = true},
                        "out of memory");
        last_x = x;
    }
}

/* The highest level in each of the outline's buckets, between two times. */
static void fill_outline(const struct device *device, const struct plot *plot, int64_t from_ns, int64_t to_ns) {
    cairo_t *cairo = plot->canvas->cairo;
    cairo_move_to(cairo, plot_x(plot, from_ns), plot_y(plot, 0));
    for (int64_t i = from_ns / device->outline_ns; i < (int64_t)device->outline.count && i * device->outline_ns < to_ns;
         i++) {
        double y = plot_y(plot, (double)device->outline.items[i].highest_bytes);
        cairo_line_to(cairo, plot_x(plot, GREATER(i * device->outline_ns, from_ns)), y);
        cairo_line_to(cairo, plot_x(plot, LESSER((i + 1) * device->outline_ns, to_ns)), y);
    }
    cairo_line_to(cairo, plot_x(plot, to_ns), plot_y(plot, 0));
    canvas_color(plot->canvas, COLOR_OUTLINE);
    cairo_fill(cairo);
}

static bool needs_outline(const struct view *view) {
    const struct device *device = view->device;
    if (!device || !device->outline.count || !device->outline_ns)
        return false;
    bool shows_peak = device->figures.peak_ns >= view->window.from_ns && device->figures.peak_ns <= view->window.to_ns;
    return view->profile->dropped_entries || !shows_peak;
}

static void draw_outline(struct chart *chart, double y) {
    const struct view *view = chart->view;
    struct plot plot = {.canvas = &chart->canvas,
                        .x = PLOT_LEFT,
                        .y = y + 12,
                        .width = PLOT_WIDTH,
                        .height = OUTLINE_HEIGHT,
                        .window = {0, GREATER(view->window.to_ns, view->profile->end_ns)},
                        .top_bytes = 1};
    vec_each (bucket, &view->device->outline)
        plot.top_bytes = fmax(plot.top_bytes, 1.3 * (double)bucket->highest_bytes);
    double from = plot_x(&plot, view->window.from_ns), to = plot_x(&plot, view->window.to_ns);
    canvas_box(&chart->canvas, fmin(from, to - 2), plot.y, fmax(to - from, 2), plot.height, 0xfdf0cf);
    canvas_text(&chart->canvas, plot.x + plot.width, y + 2, (struct text_style){10, COLOR_MUTED, ALIGN_RIGHT},
                "The whole run. The yellow part is shown in detail below.");
    plot_draw_bytes_axis(&plot, 2);
    fill_outline(view->device, &plot, 0, view->profile->end_ns);
    /* An early peak can be narrower than a pixel. */
    draw_peak(chart, &plot);
    plot_draw_time_axis(&plot, plot.y + plot.height, false);
}

/* Adds to the path the line that `heights` trace, leaving out corners too small to see. */
static void trace_steps(const struct plot *plot, const struct steps *steps, const double *heights) {
    cairo_t *cairo = plot->canvas->cairo;
    double last_y = round(plot_y(plot, heights[0]) * 4) / 4;
    cairo_line_to(cairo, plot->x, last_y);
    for (size_t i = 1; i < steps->count; i++) {
        double x = plot->x + steps->items[i].x * plot->width, y = round(plot_y(plot, heights[i]) * 4) / 4;
        if (y != last_y) {
            cairo_line_to(cairo, x, last_y);
            cairo_line_to(cairo, x, y);
        }
        last_y = y;
    }
    cairo_line_to(cairo, plot->x + plot->width, last_y);
}

static void draw_bands(struct chart *chart, const struct plot *plot, const struct steps *steps) {
    cairo_t *cairo = chart->canvas.cairo;
    double *heights = arena_array(&chart->arena, double, steps->count);
    /* From the top band down, each filled to the axis, so that no seam shows between them. */
    for (size_t level = chart->view->bands.count; level > 0; level--) {
        for (size_t i = 0; i < steps->count; i++) {
            heights[i] = 0;
            for (size_t below = 0; below < level; below++)
                heights[i] += (double)steps->items[i].bytes[chart->view->bands.order[below]];
        }
        cairo_move_to(cairo, plot->x, plot_y(plot, 0));
        trace_steps(plot, steps, heights);
        cairo_line_to(cairo, plot->x + plot->width, plot_y(plot, 0));
        canvas_color(&chart->canvas, palette_band(&chart->view->bands, chart->view->bands.order[level - 1]));
        cairo_fill(cairo);
    }
    if (!knows_reserved(chart->view))
        return;
    for (size_t i = 0; i < steps->count; i++)
        heights[i] = (double)steps->items[i].reserved_bytes;
    trace_steps(plot, steps, heights);
    canvas_color(&chart->canvas, COLOR_INK);
    cairo_set_line_width(cairo, 0.7);
    cairo_stroke(cairo);
}

/* While recording was stopped, only the outline is true. */
static void draw_pauses(struct chart *chart, const struct plot *plot) {
    const struct device *device = chart->view->device;
    vec_each (pause, &chart->view->profile->pauses) {
        double from = plot_x(plot, pause->start_ns), to = plot_x(plot, pause->end_ns);
        if (to - from < 1 || !device->outline_ns || !pause->start_ns || pause->end_ns == chart->view->profile->end_ns)
            continue;
        canvas_box(plot->canvas, from, plot->y, to - from, plot->height, COLOR_PANEL);
        fill_outline(device, plot, pause->start_ns, pause->end_ns);
        if (to - from > 80)
            canvas_text(plot->canvas, (from + to) / 2, plot->y + 24, (struct text_style){10, COLOR_MUTED, ALIGN_CENTER},
                        "not recording");
    }
}

static void draw_memory(struct chart *chart, struct plot *plot) {
    const struct view *view = chart->view;
    double highest_bytes = (double)chart->steps.highest_bytes;
    if (in_window(plot, view->device->figures.peak_ns))
        highest_bytes = fmax(highest_bytes, (double)view->device->figures.peak_bytes);
    plot->knee_bytes = (double)folds_find_knee(view->device, view->window, &plot->folds);
    plot->top_bytes = highest_bytes + fmax((highest_bytes - plot->knee_bytes) / 10, 4);
    plot_draw_bytes_axis(plot, 7);
    draw_bands(chart, plot, &chart->steps);
    draw_pauses(chart, plot);
    plot_draw_folds(plot);
    draw_failures(chart, plot);
    draw_peak(chart, plot);
}

/* The key is drawn from right to left. */
static void draw_key(struct chart *chart, double y) {
    static const struct {
        const char *name;
        uint32_t color;
    } keys[] = {{"fill", COLOR_FILL}, {"copy", COLOR_COPY}, {"kernel", COLOR_KERNEL}};
    const struct activity_totals *totals = &chart->view->profile->activity;
    const uint64_t counts[] = {totals->fills, totals->copies, totals->kernels};
    struct text_style style = {10, COLOR_MUTED, ALIGN_RIGHT};
    double x = PLOT_LEFT + PLOT_WIDTH;
    if (chart->lanes.hidden_count) {
        const char *note = arena_format(&chart->arena, "%zu quieter lanes are left out", chart->lanes.hidden_count);
        x -= canvas_text(&chart->canvas, x, y, style, note) + 16;
    }
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (counts[i]) {
            x -= canvas_text(&chart->canvas, x, y, style, keys[i].name) + 28;
            canvas_box(&chart->canvas, x + 14, y - 8, 9, 9, keys[i].color);
        }
    }
    if (knows_reserved(chart->view)) {
        x -= canvas_text(&chart->canvas, x, y, style, "reserved") + 6;
        canvas_line(&chart->canvas, x - 18, y - 3.5, x, y - 3.5, 0.7, COLOR_INK);
    }
}

bool render_timeline(const struct view *view, enum picture_format format, struct buffer *out, struct error *error) {
    struct chart chart = {.view = view};
    chart.lanes = lanes_choose(view, 12, &chart.arena);
    struct plot plot = {.canvas = &chart.canvas,
                        .x = PLOT_LEFT,
                        .y = HEADING_HEIGHT + 12 + (needs_outline(view) ? OUTLINE_BLOCK : 0),
                        .width = PLOT_WIDTH,
                        .height = view->device ? PLOT_HEIGHT : 0,
                        .window = view->window,
                        .top_bytes = 1};
    if (view->device) {
        const struct subject *subject = view->bands.catalog->subject;
        chart.marks = marks_of(subject, view->window);
        plot.folds = folds_find_in_time(subject, &chart.marks, view->window);
        chart.steps = timeline_steps(&view->bands, view->window, &plot.folds, PLOT_WIDTH);
    }
    struct legend legend = legend_of(view, &chart.steps);
    double axis_y = plot.y + plot.height + marks_height(&chart.marks) + chart.lanes.height;
    double legend_y = axis_y + AXIS_HEIGHT + 6;
    canvas_open(&chart.canvas, format, WIDTH, legend_y + legend.height + MARGIN, out);

    const char *title = view_headline(view, &chart.arena);
    legend_draw_heading(&chart.canvas, title,
                        arena_format(&chart.arena, "%s%s", view_subtitle(view, &chart.arena),
                                     view->profile->warnings.count ? "  ·  has warnings: see memprof stats" : ""));
    if (needs_outline(view))
        draw_outline(&chart, HEADING_HEIGHT);
    if (view->device)
        draw_memory(&chart, &plot);
    plot.y += plot.height;
    marks_draw(&chart.marks, &plot);
    plot.y += marks_height(&chart.marks);
    lanes_draw(&chart.lanes, view, &plot);
    if (view->device && !(view->device->unknown & UNKNOWN_HISTORY))
        plot_draw_time_axis(&plot, axis_y, (view->device->unknown & UNKNOWN_TIME) != 0);
    else if (!view->device && chart.lanes.count)
        plot_draw_time_axis(&plot, axis_y, false);
    draw_key(&chart, legend_y);
    const char *description = legend_draw(&chart.canvas, &legend, PLOT_LEFT, legend_y, &chart.arena);
    bool drawn = canvas_close(&chart.canvas, title, description, error);
    vec_free(&chart.steps);
    arena_free(&chart.arena);
    return drawn;
}
