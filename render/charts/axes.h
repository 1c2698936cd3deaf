/* A plot's place on the canvas, and its scales. */
#pragma once

#include "analysis/usage/timeline.h"
#include "render/charts/canvas.h"

struct plot {
    const struct canvas *canvas;
    double x, y, width, height;
    struct window window;
    double top_bytes;
    struct time_folds folds;
    double knee_bytes; /* what lies below this is drawn squeezed; 0 for an even axis */
};

/* Times outside the window go to its edges. */
double plot_x(const struct plot *plot, int64_t time_ns);
double plot_y(const struct plot *plot, double bytes);

/* Grid lines with their sizes. */
void plot_draw_bytes_axis(const struct plot *plot, int most_ticks);
/* Over what has been drawn: marks where either axis is folded. */
void plot_draw_folds(const struct plot *plot);
/* Below `y`. With `counts_entries`, times are entry numbers. */
void plot_draw_time_axis(const struct plot *plot, double y, bool counts_entries);
