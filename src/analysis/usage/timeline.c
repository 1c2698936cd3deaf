#include "analysis/usage/timeline.h"

#include "base/numbers.h"
#include "profile/history.h"

struct window window_of_history(const struct profile *profile, const struct device *device) {
    int64_t first_ns = device && device->events.count ? device->events.items[0].time_ns : profile->end_ns;
    int64_t last_ns = profile->end_ns;
    if (profile->spans.count)
        first_ns = LESSER(first_ns, profile->spans.items[0].start_ns);
    if (profile->pauses.count && vec_last(&profile->pauses)->end_ns == profile->end_ns)
        last_ns = vec_last(&profile->pauses)->start_ns;
    first_ns = GREATER(LESSER(first_ns, last_ns), profile->history_start_ns);
    if (device && (device->unknown & UNKNOWN_TIME) && device->events.count)
        last_ns = vec_last(&device->events)->time_ns;
    /* A margin shows the level before the first event and after the last. */
    int64_t margin_ns = GREATER(last_ns - first_ns, 0) / 100 + 1;
    return (struct window){GREATER(first_ns - margin_ns, profile->dropped_entries ? profile->history_start_ns : 0),
                           GREATER(first_ns, last_ns) + margin_ns};
}

struct replay {
    const struct device *device;
    const struct bands *bands;
    struct level level;
    struct step now;
};

static void apply(struct replay *replay, const struct event *event) {
    uint64_t before = replay->level.live_bytes;
    level_apply(&replay->level, replay->device, event);
    replay->now.reserved_bytes = replay->level.reserved_bytes;
    if (replay->level.live_bytes == before)
        return;
    replay->now.bytes[replay->bands->of_row[event->subject]] += replay->level.live_bytes - before;
}

static void add_step(struct steps *steps, struct step step, double x) {
    step.x = x;
    if (steps->count && vec_last(steps)->x >= x)
        steps->count--;
    if (!steps->count || memcmp(vec_last(steps)->bytes, step.bytes, sizeof step.bytes) != 0 ||
        vec_last(steps)->reserved_bytes != step.reserved_bytes)
        vec_push(steps, step);
}

struct steps timeline_steps(const struct bands *bands, struct window window, const struct time_folds *folds,
                            size_t columns) {
    const struct device *device = bands->catalog->subject->device;
    struct replay replay = {.device = device, .bands = bands, .level = level_at_start(device)};
    replay.now.reserved_bytes = replay.level.reserved_bytes;
    vec_each (block, &device->blocks)
        if (block->alloc_event == NO_EVENT)
            replay.now.bytes[bands->of_row[block - device->blocks.items]] += block->size_bytes;
    size_t next = 0;
    for (; next < device->events.count && device->events.items[next].time_ns < window.from_ns; next++)
        apply(&replay, &device->events.items[next]);

    struct steps steps = {.highest_bytes = GREATER(replay.level.live_bytes, replay.level.reserved_bytes)};
    add_step(&steps, replay.now, 0);
    for (size_t column = 0; column < columns; column++) {
        int64_t until_ns = folds_time_across(folds, window, (double)(column + 1) / (double)columns);
        struct step fullest = replay.now;
        struct level highest = replay.level;
        size_t first = next;
        for (; next < device->events.count && device->events.items[next].time_ns <= until_ns; next++) {
            apply(&replay, &device->events.items[next]);
            if (replay.level.live_bytes > highest.live_bytes) {
                highest.live_bytes = replay.level.live_bytes;
                fullest = replay.now;
            }
            highest.reserved_bytes = GREATER(highest.reserved_bytes, replay.level.reserved_bytes);
        }
        if (next == first)
            continue;
        fullest.reserved_bytes = highest.reserved_bytes;
        steps.highest_bytes = GREATER(steps.highest_bytes, GREATER(highest.live_bytes, highest.reserved_bytes));
        add_step(&steps, fullest, (double)column / (double)columns);
        add_step(&steps, replay.now, (double)(column + 1) / (double)columns);
    }
    return steps;
}
