/* The segments that a device holds at one moment. A zeroed reserve is empty; any is freed with vec_free. */
#pragma once

#include "profile/profile.h"

/* By address. */
struct reserve {
    struct segment *items;
    size_t count, capacity;
};

void reserve_add(struct reserve *reserve, struct segment segment);
/* Takes out a range of addresses, which for mapped memory may be a part of a segment, or several. */
void reserve_remove(struct reserve *reserve, uint64_t address, uint64_t size_bytes);
/* The segment that holds `address`, or NULL. */
const struct segment *reserve_find(const struct reserve *reserve, uint64_t address);

/* As it was after the device's first `event_count` events. Plain blocks, each its own segment, are not included. */
struct reserve reserve_after(const struct device *device, size_t event_count);

/* Joins the pieces of mapped memory that lie end to end in one pool, as PyTorch counts an expandable segment. */
void reserve_join(struct reserve *reserve);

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
