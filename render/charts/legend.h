/* What every picture has: a heading, and the bands with their colours. */
#pragma once

#include "render/render.h"

void legend_draw_heading(const struct canvas *canvas, const char *title, const char *subtitle);

/* A band's label in about that many bytes, still different from the others'. */
const char *legend_label(const struct bands *bands, size_t band, size_t most_bytes, struct arena *arena);

/* It lists the bands that were live at the view's moment, and then those that a timeline shows at other times. */
struct legend {
    const struct view *view;
    uint64_t bytes[MAX_BANDS], total_bytes; /* at the view's moment */
    bool is_listed[MAX_BANDS];
    double height;
};

/* `steps` are those of the timeline, or NULL for a picture of one moment. */
struct legend legend_of(const struct view *view, const struct steps *steps);
/* `y` is the first baseline. Returns the same list as text, which lives as long as `arena`. */
const char *legend_draw(const struct canvas *canvas, const struct legend *legend, double x, double y,
                        struct arena *arena);
