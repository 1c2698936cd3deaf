/* Who held the memory when a device was at its fullest, and at the end. */
#pragma once

#include "analysis/naming/sites.h"

struct share {
    uint32_t id;    /* a stack or a site */
    stack_id stack; /* of a site: its largest */
    uint64_t bytes, blocks;
};

/* Largest first. They live as long as the arena. */
struct shares {
    struct share *items;
    size_t count;
};

/* These add up to the peak. Bytes with no known stack are one share, of stack 0. */
struct shares peak_by_stack(const struct profile *profile, const struct device *device, struct arena *arena);
struct shares peak_by_site(const struct device *device, const struct sites *sites, struct arena *arena);
struct shares end_by_site(const struct device *device, const struct sites *sites, struct arena *arena);

/* A moment is a number of events. */
#define NO_MOMENT SIZE_MAX

/* NO_MOMENT if the history no longer holds the peak. */
size_t peak_moment(const struct profile *profile, const struct device *device);
/* Of the moments that the history holds between two times. It gives its live bytes too. */
size_t fullest_moment(const struct device *device, int64_t from_ns, int64_t to_ns, uint64_t *bytes);
/* NO_MOMENT stands for the peak. Unlike peak_by_stack, this keeps apart the reasons for having no stack. */
struct shares live_by_stack(const struct profile *profile, const struct device *device, size_t moment,
                            struct arena *arena);
struct shares shares_by_site(struct shares stacks, const struct sites *sites, struct arena *arena);

/* Whether the source said anything about this device's memory, and not only about its kernels. */
bool device_has_memory(const struct device *device);
/* The one to show first: the fullest, GPUs before host memory. NULL if none has memory. */
const struct device *device_to_show(const struct profile *profile);
