#include "render/charts/curve.h"

#include <math.h>

#include "render/charts/axes.h"
#include "render/charts/legend.h"
#include "render/charts/palette.h"
#include "render/charts/ticks.h"

enum {
    WIDTH = 920,
    HEIGHT = 470,
    LEFT = 72,
    RIGHT = 28,
    TOP = 62,
    PLOT_HEIGHT = 340,
    LABEL_WIDTH = 110,
    MOST_SAMPLES = 48
};

static const uint32_t order_colors[FIT_ORDERS] = {0xc5d0dc, 0x8fb8e0, 0xf0c078, 0xd99ac5};

struct sample {
    struct forecast_point point;
    struct fit_part total;
};

struct curve {
    struct forecast *forecast;
    struct plot plot; /* its times are values of the parameter */
    struct sample samples[MOST_SAMPLES + 1];
    size_t count;
    struct arena arena;
};

static uint64_t last_value(const struct forecast *forecast) {
    uint64_t asked = GREATER(forecast->at.is_known ? forecast->at.value : 0, forecast->largest.value);
    uint64_t measured = forecast->runs[forecast->count - 1].value;
    uint64_t highest = asked ? GREATER(asked, measured) : 2 * measured;
    return highest + GREATER(highest / 10, 1);
}

static void take_samples(struct curve *curve, uint64_t last) {
    size_t count = (size_t)LESSER(last, MOST_SAMPLES);
    for (size_t i = 0; i < count; i++) {
        uint64_t value = 1 + (last - 1) * i / (count - 1);
        struct forecast_point point = forecast_at(curve->forecast, value);
        if (!point.is_known)
            return;
        curve->samples[curve->count++] = (struct sample){point, fit_total_at(&curve->forecast->model, value)};
    }
}

static double x_of(const struct curve *curve, uint64_t value) {
    return plot_x(&curve->plot, (int64_t)value);
}

/* Each is drawn up from the axis, so the highest goes first. */
static void draw_orders(const struct curve *curve) {
    cairo_t *cairo = curve->plot.canvas->cairo;
    for (int order = FIT_ORDERS - 1; curve->count && order >= 0; order--) {
        cairo_move_to(cairo, x_of(curve, 1), plot_y(&curve->plot, 0));
        for (const struct sample *sample = curve->samples; sample < curve->samples + curve->count; sample++) {
            uint64_t bytes = 0;
            for (int below = 0; below <= order; below++)
                bytes += sample->total.by_order[below];
            cairo_line_to(cairo, x_of(curve, sample->point.value), plot_y(&curve->plot, (double)bytes));
        }
        cairo_line_to(cairo, x_of(curve, curve->samples[curve->count - 1].point.value), plot_y(&curve->plot, 0));
        canvas_color(curve->plot.canvas, order_colors[order]);
        cairo_fill(cairo);
    }
}

static void draw_lines(const struct curve *curve) {
    const struct plot *plot = &curve->plot;
    for (size_t i = 1; i < curve->count; i++) {
        const struct forecast_point *from = &curve->samples[i - 1].point, *to = &curve->samples[i].point;
        double x0 = x_of(curve, from->value), x1 = x_of(curve, to->value);
        canvas_line(plot->canvas, x0, plot_y(plot, (double)from->peak_reserved_bytes), x1,
                    plot_y(plot, (double)to->peak_reserved_bytes), 0.9, COLOR_MUTED);
        canvas_line(plot->canvas, x0, plot_y(plot, (double)from->peak_bytes), x1, plot_y(plot, (double)to->peak_bytes),
                    1.8, COLOR_INK);
    }
}

static void draw_capacity(struct curve *curve) {
    const struct fit_room *room = &curve->forecast->room;
    const struct plot *plot = &curve->plot;
    if (!room->capacity_bytes || (double)room->capacity_bytes > plot->top_bytes)
        return;
    double y = plot_y(plot, (double)room->capacity_bytes);
    const char *label = arena_format(&curve->arena, "capacity, %s", units_bytes(room->capacity_bytes).text);
    if (room->other_bytes) {
        canvas_box(plot->canvas, plot->x, y, plot->width, plot_y(plot, (double)fit_room_bytes(room)) - y, 0xf6d9db);
        label = arena_format(&curve->arena, "%s, of which the driver and other processes take %s", label,
                             units_bytes(room->other_bytes).text);
    }
    canvas_line(plot->canvas, plot->x, y, plot->x + plot->width, y, 1.2, COLOR_ALERT);
    canvas_text(plot->canvas, plot->x + 6, y - 5, (struct text_style){10, COLOR_ALERT}, label);
}

static void draw_dot(const struct canvas *canvas, double x, double y, bool is_measured) {
    canvas_color(canvas, COLOR_INK);
    cairo_arc(canvas->cairo, x, y, 4.2, 0, 2 * M_PI);
    cairo_fill(canvas->cairo);
    if (is_measured)
        return;
    canvas_color(canvas, 0xffffff);
    cairo_arc(canvas->cairo, x, y, 2.8, 0, 2 * M_PI);
    cairo_fill(canvas->cairo);
}

/* The label goes below the dot, where the lines are not. `row` keeps two labels apart. */
static void draw_answer(struct curve *curve, const struct forecast_point *point, int row) {
    const struct plot *plot = &curve->plot;
    if (!point->is_known)
        return;
    double x = x_of(curve, point->value), y = plot_y(plot, (double)point->peak_bytes), bottom = plot_y(plot, 0);
    canvas_line(plot->canvas, x, y, x, bottom, 0.7, COLOR_INK);
    draw_dot(plot->canvas, x, y, false);
    bool is_on_the_left = x < plot->x + plot->width / 2;
    canvas_text(
        plot->canvas, is_on_the_left ? x + 6 : x - 6, bottom - 8 - 15 * row,
        (struct text_style){11, COLOR_INK, is_on_the_left ? ALIGN_LEFT : ALIGN_RIGHT, .bold = true},
        arena_format(&curve->arena, "%s at %s", units_bytes(point->peak_bytes).text, units_count(point->value).text));
}

static void draw_value_axis(const struct curve *curve) {
    const struct plot *plot = &curve->plot;
    double y = plot_y(plot, 0);
    int64_t step = GREATER(llround(ticks_spacing(ticks_of_count((double)plot->window.to_ns / 10))), 1);
    canvas_line(plot->canvas, plot->x, y, plot->x + plot->width, y, 0.8, COLOR_MUTED);
    for (int64_t value = 0; value <= plot->window.to_ns; value += step) {
        double x = plot_x(plot, value);
        canvas_line(plot->canvas, x, y, x, y + 4, 0.8, COLOR_MUTED);
        canvas_text(plot->canvas, x, y + 16, (struct text_style){10, COLOR_MUTED, ALIGN_CENTER},
                    units_count((uint64_t)value).text);
    }
}

/* Gives where the next entry starts. */
static double draw_entry(const struct canvas *canvas, double x, double y, const char *name) {
    return x + 40 + canvas_text(canvas, x + 18, y + 4, (struct text_style){11, COLOR_INK}, name);
}

static void draw_legend(const struct curve *curve, double y) {
    const struct canvas *canvas = curve->plot.canvas;
    double x = LEFT;
    draw_dot(canvas, x + 6, y, true);
    x = draw_entry(canvas, x, y, "measured");
    canvas_line(canvas, x, y, x + 13, y, 1.8, COLOR_INK);
    x = draw_entry(canvas, x, y, "predicted peak");
    canvas_line(canvas, x, y, x + 13, y, 0.9, COLOR_MUTED);
    x = draw_entry(canvas, x, y, "predicted reserved peak");
    for (enum fit_order order = 0; order < FIT_ORDERS; order++) {
        bool is_drawn = false;
        for (size_t i = 0; i < curve->count; i++)
            is_drawn |= curve->samples[i].total.by_order[order] != 0;
        if (!is_drawn)
            continue;
        canvas_box(canvas, x, y - 5.5, 11, 11, order_colors[order]);
        x = draw_entry(canvas, x, y, fit_order_names[order]);
    }
}

static double top_bytes(const struct curve *curve) {
    const struct forecast *forecast = curve->forecast;
    uint64_t bytes = forecast->largest.value || forecast->none_fits ? forecast->room.capacity_bytes : 1;
    for (size_t i = 0; i < curve->count; i++)
        bytes = GREATER(bytes, curve->samples[i].point.peak_reserved_bytes);
    for (size_t i = 0; i < forecast->count; i++)
        bytes = GREATER(bytes, forecast->runs[i].peak_bytes);
    return 1.08 * (double)bytes;
}

bool render_curve(struct forecast *forecast, enum picture_format format, struct buffer *out, struct error *error) {
    struct canvas canvas;
    struct curve curve = {.forecast = forecast};
    uint64_t last = last_value(forecast);
    take_samples(&curve, last);
    curve.plot =
        (struct plot){&canvas, LEFT, TOP, WIDTH - LEFT - RIGHT, PLOT_HEIGHT, {0, (int64_t)last}, top_bytes(&curve)};
    const struct subject *subject = forecast->model.run->subject;
    const char *title = fit_headline(forecast, &curve.arena);
    const char *subtitle =
        arena_format(&curve.arena, "%sMemory on %s over the parameter's value, from %zu runs",
                     forecast_is_reliable(forecast) ? "" : "NOT RELIABLE; memprof fit prints why. ",
                     device_label(subject->device->kind, subject->device->index).text, forecast->count);
    canvas_open(&canvas, format, WIDTH, HEIGHT, out);
    legend_draw_heading(&canvas, title, subtitle);
    plot_draw_bytes_axis(&curve.plot, 6);
    draw_orders(&curve);
    draw_capacity(&curve);
    draw_lines(&curve);
    draw_value_axis(&curve);
    draw_answer(&curve, &forecast->largest, 0);
    double apart = fabs(x_of(&curve, forecast->at.value) - x_of(&curve, forecast->largest.value));
    if (forecast->at.value != forecast->largest.value)
        draw_answer(&curve, &forecast->at, forecast->largest.value && apart < 2 * LABEL_WIDTH ? 1 : 0);
    for (const struct fit_run *run = forecast->runs; run < forecast->runs + forecast->count; run++)
        draw_dot(&canvas, x_of(&curve, run->value), plot_y(&curve.plot, (double)run->peak_bytes), true);
    draw_legend(&curve, TOP + PLOT_HEIGHT + 44);
    bool is_drawn = canvas_close(&canvas, title, subtitle, error);
    arena_free(&curve.arena);
    return is_drawn;
}
