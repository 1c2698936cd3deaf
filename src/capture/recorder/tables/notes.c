#include "capture/recorder/tables/notes.h"

#include "base/numbers.h"

static struct map added;
/* There is room for more than the back ends have. */
static const char *deferred[8];

void notes_add(struct store *store, const char *text) {
    spool_ref ref = store_text(store, text);
    if (!ref || map_get(&added, ref))
        return;
    spool_ref *record = store_append(store, SPOOL_NOTES);
    if (!record)
        return;
    *record = ref;
    map_try_put(&added, ref, 1);
}

void notes_defer(const char *text) {
    for (size_t i = 0; i < COUNT_OF(deferred); i++) {
        if (!deferred[i] || deferred[i] == text) {
            deferred[i] = text;
            return;
        }
    }
}

void notes_add_deferred(struct store *store) {
    for (size_t i = 0; i < COUNT_OF(deferred) && deferred[i]; i++)
        notes_add(store, deferred[i]);
}

void notes_forget(struct store *store) {
    *store_edit(store, &store->header->tables[SPOOL_NOTES].state.count) = 0;
    map_free(&added);
    if (store_count(store, SPOOL_DEVICES))
        notes_add_deferred(store);
}

void notes_reset(void) {
    added = (struct map){0};
}
