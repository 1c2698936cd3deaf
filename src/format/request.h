/* What a trace is to hold, and when. It comes from a configuration file in Kineto's format: see docs/config.md. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/numbers.h"

/* How often a back end collects activity from its runtime, and looks whether a window is near. */
#define TRACE_POLL_NS (200 * NS_PER_MS)

enum trace_switch {
    TRACE_MEMORY = 1,
    TRACE_STACKS = 2,
    TRACE_OPERATORS = 4, /* implied by each of the next three */
    TRACE_SHAPES = 8,
    TRACE_FLOPS = 16,
    TRACE_MODULES = 32,
    TRACE_STEPS = 64,     /* the window is one of steps, which must therefore be counted */
    TRACE_ACTIVITY = 128, /* GPU work, the calls that queue it, and operators */
    TRACE_PICKLE = 256,   /* what is written is a PyTorch memory snapshot of the window, and not a trace */
};

/* Every member is a whole word, since it lies in the spool. Times are those of clock_now_ns(). */
struct trace_request {
    uint64_t switches;
    uint64_t span_kinds;          /* a bit for each enum span_kind */
    uint64_t start_ns, warmup_ns; /* with no start, the warm-up counts from when the recorder takes the request */
    uint64_t duration_ns;         /* 0: with no end */
    uint64_t first_step, warmup_steps, steps; /* 0 steps: for `duration_ns` */
    uint64_t step_multiple; /* a first step that has passed gives way to the next multiple of this; 0 for none */
};

#define TRACE_EVERYTHING                                                                                               \
    ((struct trace_request){.switches = TRACE_MEMORY | TRACE_STACKS | TRACE_ACTIVITY, .span_kinds = UINT64_MAX})

static inline bool request_has_window(const struct trace_request *request) {
    return request->start_ns || request->warmup_ns || request->duration_ns || (request->switches & TRACE_STEPS);
}

/* Whether there are times at which it wants no GPU work traced. */
static inline bool request_limits_activity(const struct trace_request *request) {
    return request_has_window(request) || !(request->switches & TRACE_ACTIVITY);
}

/* As the value of an environment variable. */
struct request_text {
    char text[sizeof(struct trace_request) / sizeof(uint64_t) * sizeof "0123456789abcdef,"];
};

struct request_text request_to_text(const struct trace_request *request);
bool request_from_text(const char *text, struct trace_request *request);
