#include "capture/recorder/tables/layers.h"

#include "capture/recorder/tables/metadata.h"

/* A layer's key -> its description. Equal descriptions are stored once, however many layers come and go. */
static struct map described;

/* The same for most keys, to be read without the lock. A slot has half of the key's hash, and the description. */
enum { SHORTCUTS = 4096 };
static _Atomic uint64_t shortcuts[SHORTCUTS];

static _Atomic uint64_t *shortcut_of(uint64_t key) {
    return &shortcuts[hash_step(0, key) % SHORTCUTS];
}

static uint64_t tag_of(uint64_t key) {
    return hash_step(0, key) >> 32 << 32;
}

spool_ref layers_peek(uint64_t key) {
    uint64_t slot = atomic_load_explicit(shortcut_of(key), memory_order_relaxed);
    return slot >> 32 << 32 == tag_of(key) ? (spool_ref)slot : 0;
}

void layers_name(struct store *store, uint64_t key, const char *path, const char *class_name, const char *model) {
    spool_ref description = metadata_add(store, 0, SPOOL_LAYER_MODEL, model);
    description = metadata_add(store, description, SPOOL_LAYER_CLASS, class_name);
    description = metadata_add(store, description, SPOOL_LAYER_PATH, path);
    if (description && map_try_put(&described, key, description))
        *shortcut_of(key) = tag_of(key) | description;
}

void layers_forget(uint64_t key) {
    map_take(&described, key);
    if (layers_peek(key))
        *shortcut_of(key) = 0;
}

spool_ref layers_find(const uint64_t *keys, size_t count) {
    spool_ref found = 0;
    for (size_t i = 0; i < count && !found; i++)
        found = (spool_ref)map_get(&described, keys[i]);
    return found;
}

void layers_reset(void) {
    described = (struct map){0};
    for (size_t i = 0; i < SHORTCUTS; i++)
        if (shortcuts[i])
            shortcuts[i] = 0;
}
