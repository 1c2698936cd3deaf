/* Builds a small profile of one device, an event at a time, for the tests of the analyses.
 *
 * A stack is a text of frames, innermost first, with `<` between them. "train.py:8 step" is a frame with a source
 * line, and "app+0x40 work" one with only an offset. */
#pragma once

#include "unit.h"

#include <stdio.h>

#include "analysis/subject.h"
#include "base/numbers.h"
#include "base/text.h"
#include "frameworks/pytorch_pools.h"
#include "profile/history.h"
#include "profile/pools.h"
#include "profile/summarize.h"

#define TORCH "/env/site-packages/torch/"
#define FORWARD(stack) stack "<" TORCH "nn/modules/module.py:1 _call_impl<train.py:20 step"
#define BACKWARD TORCH "autograd/graph.py:2 _engine_run_backward<train.py:21 step"
#define OPTIMIZER(line) TORCH "optim/adam.py:" #line " step<train.py:22 step"
#define ZERO_GRAD TORCH "optim/optimizer.py:4 zero_grad<train.py:23 step"

struct builder {
    struct profile profile;
    struct sites sites;
    struct arena arena;
    struct history history;
    struct device *device;
    enum pool_owner owner;
    int64_t now_ns; /* each event takes a millisecond */
    uint64_t next_address;
};

static inline struct builder *build_begin(enum pool_owner owner) {
    struct builder *builder = xcalloc(1, sizeof *builder);
    profile_init(&builder->profile);
    builder->profile.source = profile_add_text(&builder->profile, PROFILE_FROM_MEMPROF);
    builder->device = profile_device(&builder->profile, DEVICE_CUDA, 0);
    builder->owner = owner;
    builder->next_address = 1024 * GIB;
    return builder;
}

static inline frame_id build_frame(struct builder *builder, char *text) {
    struct profile *profile = &builder->profile;
    char *function = strchr(text, ' ');
    *function++ = '\0';
    struct frame frame = {.name = profile_add_text(profile, function)};
    char *mark = strpbrk(text, ":+");
    if (*mark == '+') {
        frame.module = profile_add_bytes(profile, text, (size_t)(mark - text));
        frame.offset = strtoull(mark + 1, NULL, 16);
    } else {
        frame.file = profile_add_bytes(profile, text, (size_t)(mark - text));
        frame.line = (uint32_t)strtoul(mark + 1, NULL, 10);
        if (strstr(text, ".py:"))
            frame.flags = FRAME_PYTHON;
        else
            frame.module = profile_add_text(profile, "app");
    }
    return profile_add_frame(profile, frame);
}

static inline stack_id build_stack(struct builder *builder, const char *text) {
    frame_id frames[16];
    size_t count = 0;
    char *rest = arena_format(&builder->arena, "%s", text);
    while (rest && *rest && count < COUNT_OF(frames))
        frames[count++] = build_frame(builder, strsep(&rest, "<"));
    return profile_add_stack(&builder->profile, frames, count);
}

static inline struct event build_event(struct builder *builder, enum event_kind kind, const char *stack) {
    builder->now_ns += 1000000;
    return (struct event){.time_ns = builder->now_ns, .kind = (uint8_t)kind, .stack = build_stack(builder, stack)};
}

static inline uint64_t build_address(struct builder *builder, uint64_t size_bytes) {
    uint64_t address = builder->next_address;
    builder->next_address += size_bytes + GIB;
    return address;
}

static inline uint64_t build_block(struct builder *builder, uint64_t address, uint64_t size_bytes, unsigned flags,
                                   const char *stack) {
    struct event event = build_event(builder, EVENT_ALLOC, stack);
    builder->device->figures.allocs++;
    history_block_event(&builder->history, builder->device, &event,
                        &(struct block){.address = address,
                                        .size_bytes = size_bytes,
                                        .born_ns = event.time_ns,
                                        .stack = event.stack,
                                        .flags = (uint8_t)flags});
    return address;
}

/* The next four give the address of what they add. A plain block is straight from the driver. */
static inline uint64_t build_plain(struct builder *builder, uint64_t size_bytes, const char *stack) {
    return build_block(builder, build_address(builder, size_bytes), size_bytes, MEMORY_PLAIN, stack);
}

static inline uint64_t build_pooled(struct builder *builder, uint64_t address, uint64_t size_bytes, const char *stack) {
    return build_block(builder, address, size_bytes, 0, stack);
}

/* A segment that is never given back. */
static inline uint64_t build_segment(struct builder *builder, uint64_t size_bytes) {
    struct segment segment = {.address = build_address(builder, size_bytes), .size_bytes = size_bytes};
    history_segment_event(builder->device, build_event(builder, EVENT_SEGMENT_ALLOC, ""), segment);
    history_final_segment(&builder->history, segment);
    return segment.address;
}

/* A pooled block in a segment of its own size. */
static inline uint64_t build_tensor(struct builder *builder, uint64_t size_bytes, const char *stack) {
    return build_pooled(builder, build_segment(builder, size_bytes), size_bytes, stack);
}

static inline void build_free(struct builder *builder, uint64_t address, const char *stack) {
    builder->device->figures.frees++;
    struct event event = build_event(builder, EVENT_FREE, stack);
    history_block_event(&builder->history, builder->device, &event, &(struct block){.address = address});
}

static inline void build_segment_given_back(struct builder *builder, uint64_t size_bytes, const char *stack) {
    struct segment segment = {.address = build_address(builder, size_bytes), .size_bytes = size_bytes};
    history_segment_event(builder->device, build_event(builder, EVENT_SEGMENT_ALLOC, ""), segment);
    history_segment_event(builder->device, build_event(builder, EVENT_SEGMENT_FREE, stack), segment);
}

static inline void build_failure(struct builder *builder, uint64_t size_bytes, uint64_t free_bytes, const char *stack) {
    struct device *device = builder->device;
    struct event event = build_event(builder, EVENT_FAILURE, stack);
    event.subject = (uint32_t)device->figures.failures++;
    vec_push(&device->events, event);
    vec_push(&device->failures, (struct failure){.time_ns = event.time_ns,
                                                 .size_bytes = size_bytes,
                                                 .free_bytes = free_bytes,
                                                 .has_free_bytes = true,
                                                 .stack = event.stack});
}

/* A range that holds the events since `now_ns` was `since_ns`. */
static inline void build_range(struct builder *builder, const char *name, int64_t since_ns) {
    struct profile *profile = &builder->profile;
    struct span span = {.start_ns = since_ns + 1,
                        .end_ns = builder->now_ns,
                        .name = profile_add_text(profile, name),
                        .lane = profile_add_lane(profile, (struct lane){.kind = LANE_THREAD}),
                        .kind = SPAN_RANGE};
    vec_push(&profile->spans, span);
}

/* `rules` may be NULL. The subject lives until build_end. */
static inline const struct subject *build_finish(struct builder *builder, const struct frame_rules *rules) {
    struct profile *profile = &builder->profile;
    struct device *device = builder->device;
    history_finish(&builder->history, device);
    pools_add_missing(device, builder->owner == OWNER_PYTORCH ? pool_of_pytorch(device, 0, 0) : (struct pool){0});
    profile->end_ns = builder->now_ns;
    profile_sort(profile);
    summarize_device(profile, device);
    summarize_ranges(profile);
    sites_build(&builder->sites, profile, rules);
    return subject_of(profile, &builder->sites, device, &builder->arena);
}

static inline void build_end(struct builder *builder) {
    arena_free(&builder->arena);
    sites_free(&builder->sites);
    profile_free(&builder->profile);
    free(builder);
}

/* Names the row of a table in a failure. */
#define assert_row(name, condition)                                                                                    \
    do {                                                                                                               \
        if (!(condition)) {                                                                                            \
            print_error("in the row `%s`\n", name);                                                                    \
            assert_true(condition);                                                                                    \
        }                                                                                                              \
    } while (0)

#define each_row(row, rows) for (const __typeof__((rows)[0]) *row = (rows); (row) < (rows) + COUNT_OF(rows); (row)++)
