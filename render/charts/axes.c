#include "render/charts/axes.h"

#include <math.h>

#include "render/charts/palette.h"
#include "render/charts/ticks.h"

double plot_x(const struct plot *plot, int64_t time_ns) {
    double share = (double)(time_ns - plot->window.from_ns) / (double)(plot->window.to_ns - plot->window.from_ns);
    return plot->x + plot->width * fmin(fmax(share, 0), 1);
}

double plot_y(const struct plot *plot, double bytes) {
    return plot->y + plot->height * (1 - fmin(bytes / plot->top_bytes, 1));
}

void plot_draw_bytes_axis(const struct plot *plot, int most_ticks) {
    struct ticks ticks = ticks_of_bytes(plot->top_bytes / most_ticks, plot->top_bytes);
    for (int tick = 0; tick * ticks_spacing(ticks) <= plot->top_bytes; tick++) {
        double y = plot_y(plot, tick * ticks_spacing(ticks));
        canvas_line(plot->canvas, plot->x, y, plot->x + plot->width, y, 0.6, COLOR_GRID);
        canvas_text(plot->canvas, plot->x - 8, y + 3.5, (struct text_style){10, COLOR_MUTED, ALIGN_RIGHT},
                    ticks_bytes_label(ticks, tick).text);
    }
}

void plot_draw_time_axis(const struct plot *plot, double y, bool counts_entries) {
    struct window window = plot->window;
    double least = (double)(window.to_ns - window.from_ns) / 9;
    struct ticks ticks = counts_entries ? ticks_of_count(least) : ticks_of_time(least, (double)window.to_ns);
    int64_t step = llround(ticks_spacing(ticks));
    canvas_line(plot->canvas, plot->x, y, plot->x + plot->width, y, 0.8, COLOR_MUTED);
    for (int64_t time = (window.from_ns + step - 1) / step * step; time <= window.to_ns; time += step) {
        double x = plot_x(plot, time);
        struct label label = counts_entries ? units_count((uint64_t)time) : ticks_time_label(ticks, time / step);
        canvas_line(plot->canvas, x, y, x, y + 4, 0.8, COLOR_MUTED);
        canvas_text(plot->canvas, x, y + 16, (struct text_style){10, COLOR_MUTED, ALIGN_CENTER}, label.text);
    }
    if (counts_entries)
        canvas_text(plot->canvas, plot->x - 20, y + 16, (struct text_style){10, COLOR_MUTED, ALIGN_RIGHT}, "entry");
}
