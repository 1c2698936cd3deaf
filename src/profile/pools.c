#include "profile/pools.h"

#include <string.h>

#include "base/numbers.h"

static struct pool *find_by_name(const struct device *device, text_id name) {
    size_t count = vec_count_up_to(&device->pools, name, name);
    return count && device->pools.items[count - 1].name == name ? &device->pools.items[count - 1] : NULL;
}

static int by_name(const void *left, const void *right) {
    return ORDER(((const struct pool *)left)->name, ((const struct pool *)right)->name);
}

void pools_put(struct device *device, struct pool pool) {
    struct pool *known = find_by_name(device, pool.name);
    if (known) {
        *known = pool;
        return;
    }
    vec_push(&device->pools, pool);
    vec_sort(&device->pools, by_name);
}

static void add_if_new(struct device *device, struct map *known, struct pool pattern, text_id name) {
    if (map_get(known, name))
        return;
    map_put(known, name, 1);
    pattern.name = name;
    vec_push(&device->pools, pattern);
}

void pools_add_missing(struct device *device, struct pool pattern) {
    struct map known = {0};
    vec_each (pool, &device->pools)
        map_put(&known, pool->name, 1);
    add_if_new(device, &known, pattern, pattern.name);
    vec_each (block, &device->blocks)
        add_if_new(device, &known, pattern, block->pool);
    vec_each (segment, &device->segments)
        add_if_new(device, &known, pattern, segment->pool);
    map_free(&known);
    vec_sort(&device->pools, by_name);
}

const struct pool *pools_find(const struct device *device, text_id name, unsigned flags) {
    static const struct pool no_pool = {0};
    const struct pool *pool = find_by_name(device, name);
    /* A caching pool that has no name shares it with the plain blocks beside it. */
    if (!pool || (pool->model != MODEL_NONE && (flags & MEMORY_PLAIN)))
        return &no_pool;
    return pool;
}

const struct pool *pools_of_framework(const struct device *device) {
    vec_each (pool, &device->pools)
        if (pool->owner != OWNER_NO_FRAMEWORK)
            return pool;
    return NULL;
}

const struct pool *pools_with_model(const struct device *device) {
    vec_each (pool, &device->pools)
        if (pool->model == MODEL_PYTORCH_CACHING)
            return pool;
    return NULL;
}

struct private_pool_id pool_private_id(const struct profile *profile, text_id name) {
    static const char prefix[] = "private pool (";
    struct private_pool_id id = {0};
    const char *found = strstr(profile_text(profile, name), prefix);
    if (!found)
        return id;
    char *rest;
    id.of_graph = strtoull(found + strlen(prefix), &rest, 10);
    if (*rest)
        id.of_program = strtoull(rest + 1, NULL, 10);
    return id;
}

bool pool_is_private(const struct profile *profile, text_id name) {
    struct private_pool_id id = pool_private_id(profile, name);
    return id.of_graph || id.of_program;
}
