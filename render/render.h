/* Pictures and pages. Each is added to a buffer. */
#pragma once

#include "analysis/compare/diff.h"
#include "analysis/usage/timeline.h"
#include "render/charts/canvas.h"

struct view {
    const struct profile *profile;
    const struct sites *sites;
    const struct device *device; /* NULL if the profile has no memory data */
    struct window window;
    size_t moment;      /* a number of events, or NO_MOMENT for a peak that the history lacks */
    size_t peak_moment; /* the same, of the peak */
    bool is_narrowed;   /* the user chose the window or the moment */
    struct bands bands; /* none until view_color is called, and none with no device */
};

/* The colouring that the user did not choose. */
#define USUAL_COLORING COLORINGS

/* Of the whole history, at the peak. */
struct view view_of(const struct profile *profile, const struct sites *sites, const struct device *device);
/* A picture's view must be coloured first. `catalog` is of its device. Fails if the file cannot be coloured that way.
 */
bool view_color(struct view *view, const struct catalog *catalog, enum coloring by, struct error *error);
bool view_allows_coloring(const struct catalog *catalog, enum coloring by, struct error *error);
/* Colours it with bands that have been chosen already. */
void view_set_bands(struct view *view, struct bands bands);
const char *view_headline(const struct view *view, struct arena *arena);
/* The device's name, the command and how it ended. */
const char *view_subtitle(const struct view *view, struct arena *arena);
/* "at the peak" or "at 1.204 s". */
const char *view_moment_label(const struct view *view, struct arena *arena);

typedef bool picture_renderer(const struct view *view, enum picture_format format, struct buffer *out,
                              struct error *error);
picture_renderer render_timeline, render_segments, render_flame;

/* The page of one process, with nothing chosen. */
bool render_page(const struct view *view, struct buffer *out, struct error *error);

void render_diff_page(const struct diff *diff, const char *before, const char *after, struct buffer *out);
