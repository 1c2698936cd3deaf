#include "base/intern.h"

uint32_t intern(struct intern_table *table, const void *bytes, size_t size) {
    uint64_t key = hash_bytes(bytes, size);
    /* Where different bytes have the same hash, the later ones take the next free key. */
    for (;; key++) {
        uint64_t found = map_get(&table->by_hash, key);
        if (!found)
            break;
        const struct interned *known = &table->all.items[found - 1];
        if (known->size == size && (!size || memcmp(known->bytes, bytes, size) == 0))
            return (uint32_t)(found - 1);
    }
    vec_push(&table->all, (struct interned){arena_copy(&table->arena, bytes, size), size});
    map_put(&table->by_hash, key, table->all.count);
    return (uint32_t)(table->all.count - 1);
}

void intern_free(struct intern_table *table) {
    vec_free(&table->all);
    map_free(&table->by_hash);
    arena_free(&table->arena);
}
