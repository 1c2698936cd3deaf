#include "render/charts/axes.h"

#include <math.h>
#include <stdio.h>

#include "render/charts/palette.h"
#include "render/charts/ticks.h"

static double drawn_length(const struct plot *plot) {
    return (double)(folds_position_of(&plot->folds, plot->window.to_ns) - plot->window.from_ns);
}

double plot_x(const struct plot *plot, int64_t time_ns) {
    double share = (double)(folds_position_of(&plot->folds, time_ns) - plot->window.from_ns) / drawn_length(plot);
    return plot->x + plot->width * fmin(fmax(share, 0), 1);
}

double plot_y(const struct plot *plot, double bytes) {
    double folded = plot->knee_bytes > 0 ? FOLDED_HEIGHT_PERCENT / 100.0 : 0;
    double share = bytes < plot->knee_bytes
                       ? folded * bytes / plot->knee_bytes
                       : folded + (1 - folded) * (bytes - plot->knee_bytes) / (plot->top_bytes - plot->knee_bytes);
    return plot->y + plot->height * (1 - fmin(share, 1));
}

static void draw_bytes_tick(const struct plot *plot, struct ticks ticks, int64_t tick) {
    double y = plot_y(plot, (double)tick * ticks_spacing(ticks));
    canvas_line(plot->canvas, plot->x, y, plot->x + plot->width, y, 0.6, COLOR_GRID);
    canvas_text(plot->canvas, plot->x - 8, y + 3.5, (struct text_style){10, COLOR_MUTED, ALIGN_RIGHT},
                ticks_bytes_label(ticks, tick).text);
}

void plot_draw_bytes_axis(const struct plot *plot, int most_ticks) {
    struct ticks ticks = ticks_of_bytes((plot->top_bytes - plot->knee_bytes) / most_ticks, plot->top_bytes);
    double spacing = ticks_spacing(ticks);
    draw_bytes_tick(plot, ticks, 0);
    int64_t first = (int64_t)(plot->knee_bytes / spacing) + 1;
    for (int64_t tick = first; tick <= first + most_ticks && (double)tick * spacing <= plot->top_bytes; tick++)
        draw_bytes_tick(plot, ticks, tick);
}

/* A torn edge across the plot. */
static void draw_knee(const struct plot *plot) {
    enum { TOOTH_WIDTH = 8 };
    cairo_t *cairo = plot->canvas->cairo;
    double y = plot_y(plot, plot->knee_bytes);
    for (int tooth = 0; tooth * TOOTH_WIDTH <= plot->width; tooth++)
        cairo_line_to(cairo, plot->x + tooth * TOOTH_WIDTH, y + (tooth % 2 ? 1.5 : 5));
    canvas_color(plot->canvas, 0xffffff);
    cairo_set_line_width(cairo, 2.5);
    cairo_stroke(cairo);
    canvas_text(plot->canvas, plot->x - 8, y + 22, (struct text_style){9, COLOR_MUTED, ALIGN_RIGHT}, "squeezed");
}

static void draw_time_fold(const struct plot *plot, const struct time_fold *fold) {
    cairo_t *cairo = plot->canvas->cairo;
    double from = plot_x(plot, fold->window.from_ns), to = plot_x(plot, fold->window.to_ns);
    cairo_set_source_rgba(cairo, 0.93, 0.94, 0.95, 0.6);
    cairo_rectangle(cairo, from, plot->y, to - from, plot->height);
    cairo_fill(cairo);
    char words[64];
    snprintf(words, sizeof words, "%s %s", units_duration(window_length(fold->window)).text,
             fold->is_idle ? "idle" : "of start-up");
    cairo_save(cairo);
    cairo_translate(cairo, (from + to) / 2 + 3, plot->y + plot->height / 2);
    cairo_rotate(cairo, -M_PI / 2);
    canvas_text(plot->canvas, 0, 0, (struct text_style){9, COLOR_INK, ALIGN_CENTER}, words);
    cairo_restore(cairo);
}

void plot_draw_folds(const struct plot *plot) {
    if (plot->knee_bytes > 0)
        draw_knee(plot);
    for (size_t i = 0; i < plot->folds.count; i++)
        draw_time_fold(plot, &plot->folds.items[i]);
}

void plot_draw_time_axis(const struct plot *plot, double y, bool counts_entries) {
    enum { MOST_TICKS = 9, LEAST_TICK_DISTANCE = 60 };
    struct window window = plot->window;
    double least = drawn_length(plot) / MOST_TICKS, last_x = -INFINITY;
    struct ticks ticks = counts_entries ? ticks_of_count(least) : ticks_of_time(least, (double)window.to_ns);
    int64_t step = llround(ticks_spacing(ticks));
    canvas_line(plot->canvas, plot->x, y, plot->x + plot->width, y, 0.8, COLOR_MUTED);
    /* Ticks lie only in the stretches between the folds. */
    for (size_t fold = 0; fold <= plot->folds.count; fold++) {
        int64_t from_ns = fold ? plot->folds.items[fold - 1].window.to_ns : window.from_ns;
        int64_t to_ns = fold < plot->folds.count ? plot->folds.items[fold].window.from_ns : window.to_ns;
        for (int64_t time = (from_ns + step - 1) / step * step; time <= to_ns; time += step) {
            double x = plot_x(plot, time);
            if (x < last_x + LEAST_TICK_DISTANCE)
                continue;
            struct label label = counts_entries ? units_count((uint64_t)time) : ticks_time_label(ticks, time / step);
            canvas_line(plot->canvas, x, y, x, y + 4, 0.8, COLOR_MUTED);
            canvas_text(plot->canvas, x, y + 16, (struct text_style){10, COLOR_MUTED, ALIGN_CENTER}, label.text);
            last_x = x;
        }
    }
    if (counts_entries)
        canvas_text(plot->canvas, plot->x - 20, y + 16, (struct text_style){10, COLOR_MUTED, ALIGN_RIGHT}, "entry");
}
