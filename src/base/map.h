/* A hash map from 64-bit keys to non-zero 64-bit values. A zeroed one is empty.
 * Its storage comes from mmap, so the recorder can use it while the program holds its allocator's lock. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/hash.h"

struct map_slot {
    uint64_t key, value;
};

struct map {
    struct map_slot *slots;
    size_t capacity, count;
};

static inline struct map_slot *map_probe(const struct map *map, uint64_t key) {
    size_t mask = map->capacity - 1, at = hash_step(0, key) & mask;
    while (map->slots[at].value && map->slots[at].key != key)
        at = (at + 1) & mask;
    return &map->slots[at];
}

/* 0 if absent. */
static inline uint64_t map_get(const struct map *map, uint64_t key) {
    return map->count ? map_probe(map, key)->value : 0;
}

/* False if there is no memory for a new key. */
bool map_try_put(struct map *map, uint64_t key, uint64_t value);
/* Removes the key and gives its value, or 0. */
uint64_t map_take(struct map *map, uint64_t key);
void map_free(struct map *map);

_Noreturn void out_of_memory(void);

/* For the command only: see base/memory.h. */
static inline void map_put(struct map *map, uint64_t key, uint64_t value) {
    if (!map_try_put(map, key, value))
        out_of_memory();
}
