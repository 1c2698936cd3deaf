/* Pictures and pages. Each is added to a buffer. */
#pragma once

#include "analysis/compare/diff.h"
#include "analysis/usage/timeline.h"
#include "render/charts/canvas.h"
#include "report/job.h"

struct view {
    const struct profile *profile;
    const struct sites *sites;
    const struct device *device; /* NULL if the profile has no memory data */
    struct bands bands;
    struct window window;
    size_t moment;      /* a number of events, or NO_MOMENT for a peak that the history lacks */
    size_t peak_moment; /* the same, of the peak */
    bool is_narrowed;   /* the user chose the window or the moment */
};

/* Of the whole history, at the peak. */
struct view view_of(const struct profile *profile, const struct sites *sites, const struct device *device,
                    struct arena *arena);
const char *view_headline(const struct view *view, struct arena *arena);
/* The device's name, the command and how it ended. */
const char *view_subtitle(const struct view *view, struct arena *arena);
/* "at the peak" or "at 1.204 s". */
const char *view_moment_label(const struct view *view, struct arena *arena);

typedef bool picture_renderer(const struct view *view, enum picture_format format, struct buffer *out,
                              struct error *error);
picture_renderer render_timeline, render_segments, render_flame;

/* The page of one process. */
bool render_page(const struct view *view, struct buffer *out, struct error *error);

/* A page is built a process at a time, so that only one profile need be in memory. */
struct page;

struct page *page_begin(void);
/* `view` is the device to show of this process. The page opens on the process that was added with `is_first`.
 * The `label` is empty for a page of one process. */
bool page_add(struct page *page, const struct view *view, const char *label, bool is_first, struct error *error);
/* The table of all processes, above everything else. */
void page_add_processes(struct page *page, const struct job_report *job, size_t shown);
/* Frees the page. */
void page_finish(struct page *page, struct buffer *out);

void render_diff_page(const struct diff *diff, const char *before, const char *after, struct buffer *out);
