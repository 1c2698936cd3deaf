/* A stretch of time. */
#pragma once

#include <stdint.h>

struct window {
    int64_t from_ns, to_ns;
};

static inline int64_t window_length(struct window window) {
    return window.to_ns - window.from_ns;
}
