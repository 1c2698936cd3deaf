/* A map from 64-bit keys to non-zero 64-bit values that keeps its keys in order. Each call takes logarithmic time,
 * whatever the order of the keys. A zeroed one is empty. Like that of base/map.h, its storage comes from mmap. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct ordered_item {
    uint64_t key;
    uint64_t value; /* 0 if there is no such item */
};

struct ordered {
    struct ordered_node *nodes; /* numbered from 1, so that 0 means none */
    uint32_t capacity, used;
    uint32_t root, first_spare;
};

/* Adds the key, or replaces its value. False if there is no memory. */
bool ordered_try_put(struct ordered *map, uint64_t key, uint64_t value);
/* Removes the key and gives its value, or 0. */
uint64_t ordered_take(struct ordered *map, uint64_t key);
struct ordered_item ordered_at_or_below(const struct ordered *map, uint64_t key);
struct ordered_item ordered_at_or_above(const struct ordered *map, uint64_t key);
void ordered_free(struct ordered *map);

static inline bool ordered_is_empty(const struct ordered *map) {
    return !map->root;
}
