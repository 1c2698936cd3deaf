/* Whether a value fits a device, and the largest that does. */
#pragma once

#include "analysis/fit/model.h"

/* No search goes past this value. */
#define FIT_MOST_VALUE (UINT64_C(1) << 40)

struct fit_room {
    uint64_t capacity_bytes; /* 0 if there is none to fit */
    bool is_the_devices;     /* the capacity is the size of the device that the runs had */
    bool knows_other;
    uint64_t other_bytes;   /* that the driver and other processes held in the runs */
    uint64_t margin_bytes;  /* the largest value leaves this much unused */
    double memory_fraction; /* of the capacity, that the runs allowed PyTorch; 0 if they set none */
    uint64_t too_large;     /* the least value that a run has shown not to fit, or 0 */
};

/* With a capacity of 0, that of the runs' device if they know it. */
struct fit_room fit_room_of(struct fit_model *model, const struct fit_run *runs, size_t count, uint64_t capacity_bytes);

static inline uint64_t fit_room_bytes(const struct fit_room *room) {
    return room->capacity_bytes - LESSER(room->other_bytes, room->capacity_bytes);
}

/* The room has a capacity. No margin is left. */
struct replay fit_play_in(struct fit_model *model, const struct fit_room *room, uint64_t value);
/* 0 if not even 1 fits, and FIT_MOST_VALUE if all do. */
uint64_t fit_largest(struct fit_model *model, const struct fit_room *room);
