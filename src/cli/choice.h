/* Which device, stretch of time and moment the command line asks for. */
#pragma once

#include "analysis/usage/fullest.h"
#include "cli/inputs.h"
#include "render/render.h"

/* Each is as typed, or NULL. */
struct choice {
    const char *device, *from, *to, *range, *at;
};

#define CHOICE_FLAGS(choice)                                                                                           \
    {"device", 0, "DEVICE", "the device to look at, such as cuda:1 (default: the fullest)", &(choice)->device},        \
        {"from", 0, "TIME", "start of the stretch to look at, such as 1.5s or 200ms", &(choice)->from},                \
        {"to", 0, "TIME", "end of that stretch", &(choice)->to},                                                       \
        {"range", 0, "NAME", "look inside this NVTX or profiler range, where its peak was highest", &(choice)->range}, \
    {                                                                                                                  \
        "at", 0, "TIME", "the moment to look at, or `end` (default: the stretch's peak)", &(choice)->at                \
    }

static inline bool choice_is_narrowed(const struct choice *choice) {
    return choice->from || choice->to || choice->range || choice->at;
}

/* A device is named by its label, its kind or its index. */
bool choice_names_device(const char *name, uint32_t kind, int32_t index);
/* With no name, the fullest, which is NULL if none has memory. */
bool choice_device(const struct profile *profile, const char *name, const struct device **chosen, struct arena *arena,
                   struct error *error);
/* The error lists the ranges that there are. */
bool choice_range(const struct profile *profile, const char *name, const struct range_totals **range,
                  struct arena *arena, struct error *error);

/* What the choices come to in one file. It lives until loaded_free. */
struct chosen {
    struct view view;
    enum certainty certainty; /* never NOT_KNOWN. With KNOWN_IN_SIZE, the view is of a lower moment than `bytes`. */
    uint64_t bytes;           /* only with KNOWN_IN_SIZE */
    const char *caveat;       /* what the timeline lacks; NULL with KNOWN_WHOLLY */
};

bool choice_settle(const struct choice *choice, struct loaded *loaded, struct chosen *chosen, struct error *error);
