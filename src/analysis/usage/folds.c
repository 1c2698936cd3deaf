#include "analysis/usage/folds.h"

#include "base/numbers.h"
#include "profile/history.h"

/* In a run of fewer events and kernels, the pauses between them are what there is to see. */
enum { LEAST_HAPPENINGS = 50 };
/* Widths beside the part of the window that is not folded. */
enum { IDLE_PERCENT = 4, START_UP_PERCENT = 16 };

struct gap_finder {
    struct window longest[MOST_IDLE_STRETCHES + 1]; /* the longest first */
    int64_t busy_until_ns;
    size_t happenings;
};

static void note_busy(struct gap_finder *finder, struct window window, int64_t from_ns, int64_t to_ns) {
    if (to_ns < window.from_ns || from_ns > window.to_ns)
        return;
    struct window gap = {finder->busy_until_ns, from_ns};
    for (size_t i = 0; i < COUNT_OF(finder->longest); i++) {
        if (window_length(gap) > window_length(finder->longest[i])) {
            struct window shorter = finder->longest[i];
            finder->longest[i] = gap;
            gap = shorter;
        }
    }
    finder->busy_until_ns = GREATER(finder->busy_until_ns, to_ns);
    finder->happenings++;
}

static struct gap_finder find_gaps(const struct profile *profile, const struct device *device, struct window window) {
    struct gap_finder finder = {.busy_until_ns = window.from_ns};
    size_t event_count = device->events.count, event = 0, span = 0;
    while (event < event_count || span < profile->spans.count) {
        int64_t event_ns = event < event_count ? device->events.items[event].time_ns : INT64_MAX;
        if (span < profile->spans.count && profile->spans.items[span].start_ns <= event_ns) {
            const struct span *next = &profile->spans.items[span++];
            if (span_is_gpu_work(next))
                note_busy(&finder, window, next->start_ns, next->end_ns);
        } else {
            note_busy(&finder, window, event_ns, event_ns);
            event++;
        }
    }
    note_busy(&finder, window, window.to_ns, window.to_ns);
    return finder;
}

static int by_start(const void *left, const void *right) {
    return ORDER(((const struct time_fold *)left)->window.from_ns, ((const struct time_fold *)right)->window.from_ns);
}

static struct time_folds find_idle(const struct subject *subject, struct window window) {
    struct time_folds folds = {0};
    struct gap_finder finder = find_gaps(subject->profile, subject->device, window);
    if (finder.happenings < LEAST_HAPPENINGS)
        return folds;
    int64_t rest_ns = window_length(window), busy_ns = 0;
    for (size_t i = 0; i < MOST_IDLE_STRETCHES; i++) {
        int64_t gap_ns = window_length(finder.longest[i]);
        rest_ns -= gap_ns;
        /* A gap that is like the next one is part of the run's rhythm, such as the wait for each batch. */
        bool stands_out = gap_ns / 2 > window_length(finder.longest[i + 1]);
        /* At either end, a fold breaks up nothing, so a shorter gap is worth one. */
        bool is_at_end = finder.longest[i].from_ns == window.from_ns || finder.longest[i].to_ns == window.to_ns;
        if (stands_out && gap_ns >= rest_ns / (is_at_end ? 6 : 2) && rest_ns >= 100) {
            folds.count = i + 1;
            busy_ns = rest_ns;
        }
    }
    for (size_t i = 0; i < folds.count; i++)
        folds.items[i] = (struct time_fold){finder.longest[i], busy_ns / 100 * IDLE_PERCENT, .is_idle = true};
    qsort(folds.items, folds.count, sizeof *folds.items, by_start);
    return folds;
}

static int64_t drawn_length(const struct time_folds *folds, struct window window) {
    return folds_position_of(folds, window.to_ns) - folds_position_of(folds, window.from_ns);
}

/* Loading a model makes a few allocations at a time over a long while, so it is slow without being idle. Where no step
 * tells its end, the first tenth of the events is taken for it. */
static int64_t end_of_start_up(const struct device *device, const struct marks *marks, struct window window) {
    if (marks->steps.count)
        return marks->steps.items[0].from_ns;
    size_t first = history_events_until(device, window.from_ns - 1), past = history_events_until(device, window.to_ns);
    return past - first < LEAST_HAPPENINGS ? window.from_ns : device->events.items[first + (past - first) / 10].time_ns;
}

struct time_folds folds_find_in_time(const struct subject *subject, const struct marks *marks, struct window window) {
    if (subject->device->unknown & UNKNOWN_TIME)
        return (struct time_folds){0};
    struct time_folds folds = find_idle(subject, window);
    struct window start_up = {window.from_ns, end_of_start_up(subject->device, marks, window)};
    struct window run = {start_up.to_ns, window.to_ns};
    if (window_length(start_up) <= 0 || window_length(run) <= 0)
        return folds;
    struct time_folds of_run = find_idle(subject, run);
    int64_t run_ns = drawn_length(&of_run, run);
    if (run_ns < 100 || drawn_length(&folds, start_up) < (marks->steps.count ? run_ns / 2 : run_ns))
        return folds;
    folds = (struct time_folds){.items = {{start_up, run_ns / 100 * START_UP_PERCENT}}, .count = 1};
    for (size_t i = 0; i < of_run.count; i++)
        folds.items[folds.count++] = of_run.items[i];
    return folds;
}

static int64_t rescale(int64_t length, int64_t from_whole, int64_t to_whole) {
    return (int64_t)((double)length / (double)from_whole * (double)to_whole);
}

int64_t folds_position_of(const struct time_folds *folds, int64_t time_ns) {
    int64_t saved_ns = 0;
    for (size_t i = 0; i < folds->count && time_ns > folds->items[i].window.from_ns; i++) {
        struct window fold = folds->items[i].window;
        int64_t drawn_ns = folds->items[i].drawn_ns;
        if (time_ns < fold.to_ns)
            return fold.from_ns - saved_ns + rescale(time_ns - fold.from_ns, window_length(fold), drawn_ns);
        saved_ns += window_length(fold) - drawn_ns;
    }
    return time_ns - saved_ns;
}

int64_t folds_time_at(const struct time_folds *folds, int64_t position) {
    int64_t time_ns = position;
    for (size_t i = 0; i < folds->count && time_ns > folds->items[i].window.from_ns; i++) {
        struct window fold = folds->items[i].window;
        int64_t drawn_ns = folds->items[i].drawn_ns;
        if (time_ns < fold.from_ns + drawn_ns)
            return fold.from_ns + rescale(time_ns - fold.from_ns, drawn_ns, window_length(fold));
        time_ns += window_length(fold) - drawn_ns;
    }
    return time_ns;
}

int64_t folds_time_across(const struct time_folds *folds, struct window window, double share) {
    if (share >= 1)
        return window.to_ns;
    int64_t offset = (int64_t)(share * (double)drawn_length(folds, window));
    return folds_time_at(folds, folds_position_of(folds, window.from_ns) + offset);
}

/* The axis of bytes is folded if this much of the highest level is always there. */
enum { LEAST_FLOOR_PERCENT = 70 };
enum { COLUMNS = 100, MOST_RAMP_COLUMNS = 30 };

/* How many columns, from the one at an end of the window inwards, the job takes to fill up or to empty. */
static int count_ramp(const uint64_t *end, ptrdiff_t inwards, uint64_t least_floor_bytes) {
    int count = 0;
    if (*end >= least_floor_bytes)
        return 0;
    for (const uint64_t *at = end; count < MOST_RAMP_COLUMNS && (*at < least_floor_bytes || *at < at[inwards]);
         at += inwards)
        count++;
    return count;
}

uint64_t folds_find_knee(const struct device *device, struct window window, const struct time_folds *folds) {
    struct level level = level_at_start(device);
    size_t next = 0;
    for (; next < device->events.count && device->events.items[next].time_ns < window.from_ns; next++)
        level_apply(&level, device, &device->events.items[next]);
    uint64_t lowest[COLUMNS], highest_bytes = level.live_bytes;
    for (size_t column = 0; column < COLUMNS; column++) {
        int64_t until_ns = folds_time_across(folds, window, (double)(column + 1) / COLUMNS);
        lowest[column] = level.live_bytes;
        for (; next < device->events.count && device->events.items[next].time_ns <= until_ns; next++) {
            level_apply(&level, device, &device->events.items[next]);
            lowest[column] = LESSER(lowest[column], level.live_bytes);
            highest_bytes = GREATER(highest_bytes, level.live_bytes);
        }
    }
    uint64_t least_floor_bytes = (uint64_t)((double)highest_bytes * LEAST_FLOOR_PERCENT / 100),
             floor_bytes = highest_bytes;
    int past = COLUMNS - count_ramp(&lowest[COLUMNS - 1], -1, least_floor_bytes);
    for (int column = count_ramp(&lowest[0], 1, least_floor_bytes); column < past; column++)
        floor_bytes = LESSER(floor_bytes, lowest[column]);
    /* A few bytes that move beside gigabytes are not what the picture is of. */
    bool is_all_flat = highest_bytes - floor_bytes <= highest_bytes / 10000;
    if (is_all_flat || floor_bytes < least_floor_bytes)
        return 0;
    /* A little of the flat part stays unfolded, as ground for what moves. */
    return floor_bytes - (highest_bytes - floor_bytes) / 10;
}
