#include "render/charts/axes.h"

#include <math.h>
#include <stdio.h>

#include "base/units.h"
#include "render/charts/palette.h"

double plot_x(const struct plot *plot, int64_t time_ns) {
    double share = (double)(time_ns - plot->window.from_ns) / (double)(plot->window.to_ns - plot->window.from_ns);
    return plot->x + plot->width * fmin(fmax(share, 0), 1);
}

double plot_y(const struct plot *plot, double bytes) {
    return plot->y + plot->height * (1 - fmin(bytes / plot->top_bytes, 1));
}

/* 1, 2 or 5 times a power of ten. */
static double round_step(double least) {
    double power = pow(10, floor(log10(least)));
    return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}

void plot_draw_bytes_axis(const struct plot *plot, int most_ticks) {
    static const char *const names[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    size_t unit = (size_t)(log2(fmax(plot->top_bytes / 2, 1)) / 10);
    double unit_bytes = pow(1024, (double)unit), step = round_step(fmax(plot->top_bytes / most_ticks, 1) / unit_bytes);
    for (int tick = 0; tick * step * unit_bytes <= plot->top_bytes; tick++) {
        double y = plot_y(plot, tick * step * unit_bytes);
        char text[32];
        snprintf(text, sizeof text, tick ? "%g %s" : "0", tick * step, names[unit]);
        canvas_line(plot->canvas, plot->x, y, plot->x + plot->width, y, 0.6, COLOR_GRID);
        canvas_text(plot->canvas, plot->x - 8, y + 3.5, (struct text_style){10, COLOR_MUTED, ALIGN_RIGHT}, text);
    }
}

static struct label time_label(int64_t time_ns, int64_t step_ns, int64_t last_ns) {
    double unit_ns = last_ns >= 1000000000 ? 1e9 : last_ns >= 1000000 ? 1e6 : 1e3;
    int decimals = (int)fmax(0, ceil(log10(unit_ns / (double)step_ns) - 1e-9));
    struct label label;
    snprintf(label.text, sizeof label.text, "%.*f %s", decimals, (double)time_ns / unit_ns,
             unit_ns == 1e9   ? "s"
             : unit_ns == 1e6 ? "ms"
                              : "µs");
    return label;
}

void plot_draw_time_axis(const struct plot *plot, double y, bool counts_entries) {
    struct window window = plot->window;
    int64_t step = (int64_t)round_step(fmax((double)(window.to_ns - window.from_ns) / 9, 1));
    canvas_line(plot->canvas, plot->x, y, plot->x + plot->width, y, 0.8, COLOR_MUTED);
    for (int64_t time = (window.from_ns + step - 1) / step * step; time <= window.to_ns; time += step) {
        double x = plot_x(plot, time);
        struct label label = counts_entries ? units_count((uint64_t)time) : time_label(time, step, window.to_ns);
        canvas_line(plot->canvas, x, y, x, y + 4, 0.8, COLOR_MUTED);
        canvas_text(plot->canvas, x, y + 16, (struct text_style){10, COLOR_MUTED, ALIGN_CENTER}, label.text);
    }
    if (counts_entries)
        canvas_text(plot->canvas, plot->x - 20, y + 16, (struct text_style){10, COLOR_MUTED, ALIGN_RIGHT}, "entry");
}
