#include "analysis/fit/largest.h"

#include "analysis/fit/staging.h"

/* A larger run loads other kernels, and takes buffers that the runs had no need of. So one part in this many of the
 * capacity is left unused; and more where the first blocks are missing from the history, since they decide where the
 * holes are. */
enum { MARGIN_PARTS = 200, MARGIN_PARTS_IF_WRAPPED = 50 };
/* But no more than one part in this many of what the fixed blocks leave. */
enum { LEAST_PARTS_OF_REST = 25 };

/* The search comes down from what the blocks alone allow in steps of one part in this many, and so many times. */
enum { STEP_PARTS = 64, MOST_STEPS = 24 };
/* It ends this near to a value that does not fit. The margin is wider than that anyway. */
enum { PRECISION_PARTS = 256 };

static uint64_t margin_for(struct fit_model *model, const struct fit_room *room) {
    const struct fit_run *run = model->run;
    uint32_t kind = run->subject->device->kind;
    uint64_t bytes = kind == DEVICE_CUDA || kind == DEVICE_HIP ? room->capacity_bytes / MARGIN_PARTS : 0;
    if (run->original.baseline.survey.modelled) {
        bytes = room->capacity_bytes / (run->older_count ? MARGIN_PARTS_IF_WRAPPED : MARGIN_PARTS);
        bytes = GREATER(bytes, STAGING_PLATEAU_BYTES);
    }
    double rest_bytes = (double)fit_room_bytes(room) - fit_model_peak(model, 1).bytes;
    uint64_t most_bytes = rest_bytes > 0 ? (uint64_t)rest_bytes / LEAST_PARTS_OF_REST : 0;
    return LESSER(bytes, most_bytes);
}

static bool has_shown_too_large(const struct fit_run *run, const struct fit_room *room) {
    const struct device *device = run->subject->device;
    if (run->peak_bytes > fit_room_bytes(room))
        return true;
    if (!coverage_ends_at_failure(run->subject->profile, device))
        return false;
    const struct failure *failure = vec_last(&device->failures);
    uint64_t total_bytes = failure->total_bytes ? failure->total_bytes : device->total_bytes;
    return room->capacity_bytes <= total_bytes;
}

struct fit_room fit_room_of(struct fit_model *model, const struct fit_run *runs, size_t count,
                            uint64_t capacity_bytes) {
    uint64_t total_bytes = model->run->subject->device->total_bytes;
    struct fit_room room = {.capacity_bytes = capacity_bytes ? capacity_bytes : total_bytes,
                            .is_the_devices = !capacity_bytes,
                            .memory_fraction = model->run->original.baseline.survey.settings.memory_fraction};
    for (size_t i = 0; i < count; i++) {
        const struct figures *figures = &runs[i].subject->device->figures;
        room.knows_other |= figures->driver_used_bytes != 0;
        room.other_bytes = GREATER(room.other_bytes, figures_other_bytes(figures));
    }
    room.margin_bytes = margin_for(model, &room);
    for (size_t i = 0; room.capacity_bytes && !room.too_large && i < count; i++)
        if (has_shown_too_large(&runs[i], &room))
            room.too_large = runs[i].value;
    return room;
}

static struct replay play_leaving(struct fit_model *model, const struct fit_room *room, uint64_t value,
                                  uint64_t unused_bytes) {
    if (fit_room_bytes(room) <= unused_bytes || (room->too_large && value >= room->too_large))
        return (struct replay){.fits = false};
    uint64_t room_bytes = fit_room_bytes(room) - unused_bytes;
    /* A memory fraction is of the whole device, and the model takes it of the room that it is given. */
    struct allocator_settings settings = model->run->original.baseline.survey.settings;
    double limit_bytes = room->memory_fraction * (double)(room->capacity_bytes - unused_bytes);
    settings.memory_fraction = LESSER(limit_bytes / (double)room_bytes, 1);
    return fit_model_play(model, value, &settings, room_bytes);
}

struct replay fit_play_in(struct fit_model *model, const struct fit_room *room, uint64_t value) {
    return play_leaving(model, room, value, 0);
}

/* With less room an allocator empties its cache at other moments, so fitting in less does not prove fitting in more. */
static bool fits_with_margin(struct fit_model *model, const struct fit_room *room, uint64_t value) {
    return play_leaving(model, room, value, room->margin_bytes).fits &&
           (!room->margin_bytes || play_leaving(model, room, value, 0).fits);
}

static bool blocks_alone_fit(struct fit_model *model, const struct fit_room *room, uint64_t value) {
    double room_bytes = (double)fit_room_bytes(room);
    if (room->memory_fraction > 0)
        room_bytes = LESSER(room_bytes, room->memory_fraction * (double)room->capacity_bytes);
    return (!room->too_large || value < room->too_large) &&
           fit_model_peak(model, value).bytes + (double)room->margin_bytes <= room_bytes;
}

typedef bool test(struct fit_model *model, const struct fit_room *room, uint64_t value);

/* Narrows the gap until it is no more than one part in `parts`. */
static uint64_t bisect(struct fit_model *model, const struct fit_room *room, test *fits, uint64_t enough,
                       uint64_t too_large, uint64_t parts) {
    while (too_large - enough > GREATER(enough / parts, 1)) {
        uint64_t middle = enough + (too_large - enough) / 2;
        if (fits(model, room, middle))
            enough = middle;
        else
            too_large = middle;
    }
    return enough;
}

uint64_t fit_largest(struct fit_model *model, const struct fit_room *room) {
    uint64_t value = bisect(model, room, blocks_alone_fit, 0, FIT_MOST_VALUE + 1, UINT64_MAX);
    if (value == FIT_MOST_VALUE)
        return value;
    /* Holes can refuse one value and allow a larger one, so a bisection alone could stop far too low. */
    uint64_t too_large = value + 1, step = GREATER(value / STEP_PARTS, 1), enough = 0;
    for (int steps = 0; !enough && value && steps < MOST_STEPS; steps++) {
        if (fits_with_margin(model, room, value)) {
            enough = value;
        } else {
            too_large = value;
            value -= step;
        }
    }
    return bisect(model, room, fits_with_margin, enough, too_large, PRECISION_PARTS);
}
