#include "capture/recorder/tables/metadata.h"

/* A link's hash, or the next free number after it -> the link. */
static struct map links;

NOT_INLINED spool_ref metadata_add(struct store *store, spool_ref chain, const char *key, const char *value) {
    struct spool_metadata link = {.key = store_text(store, key), .value = store_text(store, value), .next = chain};
    uint64_t hash = hash_bytes(&link, sizeof link);
    for (uint64_t found; (found = map_get(&links, hash)); hash++)
        if (memcmp(store_heap(store, (spool_ref)found), &link, sizeof link) == 0)
            return (spool_ref)found;
    spool_ref ref = store_allocate(store, sizeof link);
    if (!ref)
        return chain;
    memcpy(store_heap(store, ref), &link, sizeof link);
    map_try_put(&links, hash, ref);
    return ref;
}

void metadata_reset(void) {
    links = (struct map){0};
}
