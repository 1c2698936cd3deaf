/* Chains of keys and values. They are shared, so that a span that is alike at every step takes no more room. */
#include "capture/recorder/state.h"

spool_ref metadata_add(spool_ref chain, const char *key, const char *value) {
    struct store *store = &recorder.store;
    struct spool_metadata link = {.key = store_text(store, key), .value = store_text(store, value), .next = chain};
    uint64_t hash = hash_bytes(&link, sizeof link);
    for (uint64_t found; (found = map_get(&recorder.metadata, hash)); hash++)
        if (memcmp(store_heap(store, (spool_ref)found), &link, sizeof link) == 0)
            return (spool_ref)found;
    spool_ref ref = store_allocate(store, sizeof link);
    if (!ref)
        return chain;
    memcpy(store_heap(store, ref), &link, sizeof link);
    map_try_put(&recorder.metadata, hash, ref);
    return ref;
}
