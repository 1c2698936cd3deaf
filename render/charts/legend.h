/* What every picture has: a heading, and the sites with their colours. */
#pragma once

#include "render/render.h"

void legend_draw_heading(const struct canvas *canvas, const char *title, const char *subtitle);

double legend_height(const struct view *view);
/* Lists each site with its bytes at the view's moment. `y` is the first baseline. Returns the same list as text, which
 * lives as long as `arena`. */
const char *legend_draw(const struct canvas *canvas, const struct view *view, double x, double y, struct arena *arena);
