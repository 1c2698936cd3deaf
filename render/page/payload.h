/* The page's data. C works out lifetimes, sites, folding and colours; the viewer only filters, sums and draws.
 * render/viewer/types.d.ts lists its members, and docs/viewer.md says how it is packed. */
#pragma once

#include <jansson.h>

#include "render/render.h"

struct payload {
    struct buffer columns;
    json_t *processes;
};

void payload_init(struct payload *payload);
/* `views` are one process's devices. */
void payload_add_process(struct payload *payload, const struct view *views, size_t count);
/* Adds it to `out` as base64. */
void payload_pack(const struct payload *payload, json_t *start, struct buffer *out);
void payload_free(struct payload *payload);
