/* The parts of a timeline that would waste its picture: a slow start, long idle stretches, and memory that is always
 * there. They are drawn narrow, and marked as that. */
#pragma once

#include "analysis/usage/marks.h"

enum { MOST_IDLE_STRETCHES = 6 };

/* A zeroed one folds nothing. */
struct time_folds {
    struct time_fold {
        struct window window;
        int64_t drawn_ns; /* the length that it gets on the axis */
        bool is_idle;     /* it has no allocation, no free and no work on a GPU; else it is the run's start-up */
    } items[MOST_IDLE_STRETCHES + 1]; /* by time */
    size_t count;
};

struct time_folds folds_find_in_time(const struct subject *subject, const struct marks *marks, struct window window);
/* A position is a time on the folded axis. Before the first fold, the two are the same. */
int64_t folds_position_of(const struct time_folds *folds, int64_t time_ns);
int64_t folds_time_at(const struct time_folds *folds, int64_t position);
/* The time that lies this share of the way across the window as it is drawn. */
int64_t folds_time_across(const struct time_folds *folds, struct window window, double share);

/* The share of the plot's height that the bytes below the knee get. */
enum { FOLDED_HEIGHT_PERCENT = 16 };

/* The level below which the axis of bytes is squeezed, or 0 if too little lies flat for that to help. */
uint64_t folds_find_knee(const struct device *device, struct window window, const struct time_folds *folds);
