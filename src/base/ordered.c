/* A treap: a search tree by key that is also a heap by each key's hash, which keeps it balanced. */
#include "base/ordered.h"

#include <sys/mman.h>

#include "base/hash.h"

enum { FIRST_CAPACITY = 512 };

struct ordered_node {
    struct ordered_item item;
    uint32_t lower, higher; /* of a spare node, `lower` is the next spare one */
};

static uint64_t priority_of(uint64_t key) {
    return hash_step(hash_step(0, key), 0);
}

static bool grow(struct ordered *map) {
    if (map->capacity > UINT32_MAX / 2)
        return false;
    uint32_t capacity = map->capacity ? map->capacity * 2 : FIRST_CAPACITY;
    struct ordered_node *nodes =
        mmap(NULL, capacity * sizeof *nodes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (nodes == MAP_FAILED)
        return false;
    if (map->nodes) {
        memcpy(nodes, map->nodes, map->capacity * sizeof *nodes);
        munmap(map->nodes, map->capacity * sizeof *nodes);
    }
    map->nodes = nodes;
    map->capacity = capacity;
    return true;
}

/* 0 if there is no memory. It may move the nodes. */
static uint32_t new_node(struct ordered *map) {
    uint32_t spare = map->first_spare;
    if (spare) {
        map->first_spare = map->nodes[spare].lower;
        return spare;
    }
    if (map->used + 1 >= map->capacity && !grow(map))
        return 0;
    return ++map->used;
}

static uint32_t *link_towards(struct ordered_node *node, uint64_t key) {
    return key < node->item.key ? &node->lower : &node->higher;
}

/* The link that leads to the key's node. It holds 0 if there is none. */
static uint32_t *find_link(struct ordered *map, uint64_t key) {
    uint32_t *link = &map->root;
    while (*link && map->nodes[*link].item.key != key)
        link = link_towards(&map->nodes[*link], key);
    return link;
}

/* Shares the nodes of `tree` out between the two sides of `parent`. */
static void split(struct ordered *map, uint32_t tree, struct ordered_node *parent) {
    uint32_t *lower = &parent->lower;
    uint32_t *higher = &parent->higher;
    while (tree) {
        struct ordered_node *node = &map->nodes[tree];
        if (node->item.key < parent->item.key) {
            *lower = tree;
            lower = &node->higher;
            tree = node->higher;
        } else {
            *higher = tree;
            higher = &node->lower;
            tree = node->lower;
        }
    }
    *lower = 0;
    *higher = 0;
}

/* Hangs two trees from one link. Each key of the first is below each of the second. */
static void join(struct ordered *map, uint32_t *link, uint32_t lower, uint32_t higher) {
    while (lower && higher) {
        if (priority_of(map->nodes[lower].item.key) > priority_of(map->nodes[higher].item.key)) {
            *link = lower;
            link = &map->nodes[lower].higher;
            lower = *link;
        } else {
            *link = higher;
            link = &map->nodes[higher].lower;
            higher = *link;
        }
    }
    *link = lower ? lower : higher;
}

bool ordered_try_put(struct ordered *map, uint64_t key, uint64_t value) {
    uint32_t known = *find_link(map, key);
    if (known) {
        map->nodes[known].item.value = value;
        return true;
    }
    uint32_t added = new_node(map);
    if (!added)
        return false;
    map->nodes[added].item = (struct ordered_item){key, value};
    uint64_t priority = priority_of(key);
    uint32_t *link = &map->root;
    while (*link && priority_of(map->nodes[*link].item.key) > priority)
        link = link_towards(&map->nodes[*link], key);
    split(map, *link, &map->nodes[added]);
    *link = added;
    return true;
}

uint64_t ordered_take(struct ordered *map, uint64_t key) {
    uint32_t *link = find_link(map, key);
    uint32_t taken = *link;
    if (!taken)
        return 0;
    struct ordered_node *node = &map->nodes[taken];
    join(map, link, node->lower, node->higher);
    node->lower = map->first_spare;
    map->first_spare = taken;
    return node->item.value;
}

struct ordered_item ordered_at_or_below(const struct ordered *map, uint64_t key) {
    struct ordered_item found = {0};
    for (uint32_t at = map->root; at;) {
        const struct ordered_node *node = &map->nodes[at];
        if (node->item.key <= key) {
            found = node->item;
            at = node->higher;
        } else {
            at = node->lower;
        }
    }
    return found;
}

struct ordered_item ordered_at_or_above(const struct ordered *map, uint64_t key) {
    struct ordered_item found = {0};
    for (uint32_t at = map->root; at;) {
        const struct ordered_node *node = &map->nodes[at];
        if (node->item.key >= key) {
            found = node->item;
            at = node->lower;
        } else {
            at = node->higher;
        }
    }
    return found;
}

void ordered_free(struct ordered *map) {
    if (map->nodes)
        munmap(map->nodes, map->capacity * sizeof *map->nodes);
    *map = (struct ordered){0};
}
