/* The segments that a device holds at one moment. */
#pragma once

#include "base/ordered.h"
#include "profile/profile.h"

/* By address. The caller frees it with vec_free. */
struct segment_list {
    struct segment *items;
    size_t count, capacity;
};

/* The segment that holds `address`, or NULL. */
const struct segment *segment_list_find(const struct segment_list *list, uint64_t address);
/* Joins the pieces of mapped memory that lie end to end in one pool, as PyTorch counts an expandable segment. */
void segment_list_join(struct segment_list *list);

/* Segments that come and go, each change in logarithmic time. A zeroed reserve is empty. */
struct reserve {
    struct ordered places; /* an address -> the number of the latest slot that starts there */
    VEC(struct reserve_slot) slots;
    size_t first_vacant;
};

void reserve_add(struct reserve *reserve, struct segment segment);
/* Takes out a range of addresses, which for mapped memory may be a part of a segment, or several. */
void reserve_remove(struct reserve *reserve, uint64_t address, uint64_t size_bytes);
/* The segment that holds `address`, or NULL. It moves when another is added. */
const struct segment *reserve_find(const struct reserve *reserve, uint64_t address);
struct segment_list reserve_list(const struct reserve *reserve);
void reserve_free(struct reserve *reserve);

/* As it was after the device's first `event_count` events. Plain blocks, each its own segment, are not included. */
struct segment_list reserve_after(const struct device *device, size_t event_count);

/* A range of addresses, for as long as it was held whole. Giving back a part ends a piece and begins its remains. */
struct piece {
    struct segment segment;
    uint32_t first_event, last_event; /* NO_EVENT: from the start; to the end */
};

struct pieces {
    struct piece *items;
    size_t count, capacity;
};

/* By address. The caller frees them with vec_free. */
struct pieces reserve_pieces(const struct device *device);
