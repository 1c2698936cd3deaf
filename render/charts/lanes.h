/* The rows beneath the timeline: ranges for each thread, then kernels and copies for each stream. */
#pragma once

#include "render/charts/axes.h"
#include "render/render.h"

enum { MAX_LANES = 64, HIDDEN_SPAN = 15 };

struct shown_lane {
    uint32_t lane, rows;
    uint64_t spans;
};

struct lanes {
    size_t count, hidden_count;
    struct shown_lane items[MAX_LANES];
    uint8_t *depths; /* for each span: its row in its lane, or HIDDEN_SPAN */
    double height;
};

/* The busiest ones in the view's window. They live as long as `arena`. */
struct lanes lanes_choose(const struct view *view, size_t most, struct arena *arena);
/* From the top of `plot` down. */
void lanes_draw(const struct lanes *lanes, const struct view *view, const struct plot *plot);

/* Another GPU's kernels would mislead; beside host memory or a custom pool, any GPU's are of use. */
bool lane_suits(const struct lane *lane, const struct device *device);

/* "stream 7", "thread 4711" or a source's name. */
const char *lane_label(const struct profile *profile, const struct lane *lane, struct arena *arena);
