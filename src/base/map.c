#include "base/map.h"

#include <sys/mman.h>

enum { FIRST_CAPACITY = 256 };

static bool grow(struct map *map) {
    struct map grown = {.capacity = map->capacity ? map->capacity * 2 : FIRST_CAPACITY, .count = map->count};
    grown.slots = mmap(NULL, grown.capacity * sizeof *grown.slots, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (grown.slots == MAP_FAILED)
        return false;
    for (size_t i = 0; i < map->capacity; i++)
        if (map->slots[i].value)
            *map_probe(&grown, map->slots[i].key) = map->slots[i];
    map_free(map);
    *map = grown;
    return true;
}

bool map_try_put(struct map *map, uint64_t key, uint64_t value) {
    if (map->count * 2 >= map->capacity) {
        /* A map that cannot grow goes on filling, but must keep one slot empty for a probe to end at. */
        bool has_grown = grow(map);
        if (!has_grown && map->count + 1 >= map->capacity)
            return false;
    }
    struct map_slot *slot = map_probe(map, key);
    if (!slot->value)
        map->count++;
    *slot = (struct map_slot){key, value};
    return true;
}

uint64_t map_take(struct map *map, uint64_t key) {
    if (!map->count)
        return 0;
    struct map_slot *slot = map_probe(map, key);
    uint64_t value = slot->value;
    if (!value)
        return 0;
    /* Close the gap, so that lookups need no tombstones and stay fast however long the run. */
    size_t mask = map->capacity - 1, gap = (size_t)(slot - map->slots);
    for (size_t at = (gap + 1) & mask; map->slots[at].value; at = (at + 1) & mask) {
        size_t home = hash_step(0, map->slots[at].key) & mask;
        bool gap_is_on_its_way = ((at - home) & mask) >= ((at - gap) & mask);
        if (gap_is_on_its_way) {
            map->slots[gap] = map->slots[at];
            gap = at;
        }
    }
    map->slots[gap].value = 0;
    map->count--;
    return value;
}

void map_free(struct map *map) {
    if (map->slots)
        munmap(map->slots, map->capacity * sizeof *map->slots);
    *map = (struct map){0};
}
