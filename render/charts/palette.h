/* The colours of charts and of the page. */
#pragma once

#include "analysis/usage/timeline.h"

enum {
    COLOR_INK = 0x1c2128,
    COLOR_MUTED = 0x59636e,
    COLOR_GRID = 0xe3e6ea,
    COLOR_PANEL = 0xf4f5f7,
    COLOR_ALERT = 0xc4262e,
    COLOR_OUTLINE = 0x9fb3c8,
    COLOR_RANGE = 0xd5dfeb,
    COLOR_KERNEL = 0x33507a,
    COLOR_COPY = 0xa9865b,
    COLOR_FILL = 0xa5cfc4,
};

/* A role has the same colour in every file. */
uint32_t palette_role(enum category category);
/* Each is a tint of the role that the phase mostly makes. */
uint32_t palette_phase(enum phase phase);
uint32_t palette_band(const struct bands *bands, size_t band);
