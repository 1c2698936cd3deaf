/* Pictures and pages. Each is added to a buffer. */
#pragma once

#include "analysis/timeline.h"
#include "render/canvas.h"

struct view {
    const struct profile *profile;
    const struct sites *sites;
    const struct device *device; /* NULL if the profile has no memory data */
    struct window window;
};

bool render_timeline(const struct view *view, enum picture_format format, struct buffer *out, struct error *error);
bool render_page(const struct view *view, struct buffer *out, struct error *error);
