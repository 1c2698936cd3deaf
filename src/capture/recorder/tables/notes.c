#include "capture/recorder/tables/notes.h"

static struct map added;
static const char *deferred;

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
    deferred = text;
}

void notes_add_deferred(struct store *store) {
    notes_add(store, deferred);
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
