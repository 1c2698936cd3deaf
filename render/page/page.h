/* The HTML page: one file that makes no request. It is made a process at a time, so that only one profile need be in
 * memory for each core. */
#pragma once

#include "render/render.h"
#include "report/job.h"

struct page_request {
    const struct view *shown; /* the process's device to show first */
    enum coloring by;
    uint64_t capacity_bytes; /* or 0 for the device's own */
    bool opens_page;

    /* The rest are for a process of a job. */
    const char *label, *path;
    bool is_sketch; /* it gets its first screen and a thinned timeline, but no blocks and no stacks */
    const struct worded_finding *outlier; /* why it stands apart from the others, or NULL */
};

/* The values that one process gives the page. It refers to no profile. Any thread may make one. NULL on an error. */
json_t *page_process_of(const struct page_request *request, struct error *error);

/* `processes` is a list of those, of which one opens the page. `job` has the same processes in the same order, or is
 * NULL for a page of one. */
void page_write(json_t *processes, const struct job_report *job, struct buffer *out);
/* Both steps, for a page of one process. */
bool page_write_alone(const struct page_request *request, struct buffer *out, struct error *error);
