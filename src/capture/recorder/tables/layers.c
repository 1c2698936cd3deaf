#include "capture/recorder/tables/layers.h"

#include "capture/recorder/tables/metadata.h"

/* A layer's key -> its description. Equal descriptions are stored once, however many layers come and go. */
static struct map described;

void layers_name(struct store *store, uint64_t key, const char *path, const char *class_name, const char *model) {
    spool_ref description = metadata_add(store, 0, SPOOL_LAYER_MODEL, model);
    description = metadata_add(store, description, SPOOL_LAYER_CLASS, class_name);
    description = metadata_add(store, description, SPOOL_LAYER_PATH, path);
    if (description)
        map_try_put(&described, key, description);
}

void layers_forget(uint64_t key) {
    map_take(&described, key);
}

spool_ref layers_find(const uint64_t *keys, size_t count) {
    spool_ref found = 0;
    for (size_t i = 0; i < count && !found; i++)
        found = (spool_ref)map_get(&described, keys[i]);
    return found;
}

void layers_reset(void) {
    described = (struct map){0};
}
