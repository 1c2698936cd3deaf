/* Where a recorded run was short of memory, and what that shows of bounds that its file does not state: the device's
 * size, a memory fraction that the program set, and so the level at which garbage is collected. */
#pragma once

#include "analysis/replay/homes.h"
#include "frameworks/pytorch_settings.h"

/* A request that failed, or that succeeded only once segments or waiting blocks had been given back. */
struct shortage {
    uint32_t request_event;
    uint32_t pool;
    uint64_t settled_bytes; /* reserved, once all had been given back */
    uint64_t granted_bytes; /* the most that was reserved after any of its calls to the driver; 0 if none succeeded */
    bool gave_back;
    bool was_mapped_in_part; /* the driver gave some pages, and refused the rest */
    bool follows_late_frees; /* blocks that had waited for another stream came back first */
    bool is_doubtful;        /* with no stacks to tell, the program may have emptied the cache just before instead */
};

/* The bytes are those of PyTorch's segments alone. */
struct shortages {
    VEC(struct shortage) list;      /* in order */
    uint32_t *of_segment;           /* for the subject of an EVENT_SEGMENT_FREE: its shortage + 1, or 0 */
    uint64_t least_limit_bytes;     /* any limit from a memory fraction was at least this */
    uint64_t least_collected_bytes; /* the most that was reserved while garbage was left alone */
    uint64_t device_room_bytes;     /* reserved and free together, at a failure; 0 if unknown */
    bool shows_limit;               /* a request failed for which the device had room */
    bool has_sure, has_doubtful;
};

/* The caller frees `list`. The rest lives as long as the arena. */
struct shortages shortages_find(const struct profile *profile, const struct device *device, const struct homes *homes,
                                const struct allocator_settings *settings, struct arena *arena);
