#include "analysis/naming/labels.h"

#include <string.h>

enum { MOST_FOLDERS = 8 };

static const char *label_before_split(const struct site_key *key, struct spelling spelling, struct arena *arena) {
    const char *place = key->place ? place_label(key->place, spelling, arena) : NULL;
    const char *reason = key->reason ? key->reason->function : NULL;
    if (key->hidden_pool)
        return arena_format(arena, "%s's pool, grown at %s", key->hidden_pool->name, place);
    if (place && reason)
        return arena_format(arena, "freed at %s [%s]", place, reason);
    if (reason)
        return reason[0] == '[' ? reason : arena_format(arena, "[%s]", reason);
    return place ? place : "[no stack]";
}

const char *label_of_key(const struct site_key *key, struct spelling spelling, struct arena *arena) {
    const char *label = label_before_split(key, spelling, arena);
    if (key->through)
        label = arena_format(arena, "%s > %s", label, place_label(key->through, spelling, arena));
    if (key->callee)
        label = arena_format(arena, "%s > %s", label, place_label(key->callee, spelling, arena));
    if (key->caller)
        label = arena_format(arena, "%s > %s", place_label(key->caller, spelling, arena), label);
    if (key->pass)
        label = arena_format(arena, "%s [%s]", label, key->pass->function);
    return label;
}

static uint64_t hash_of(const char *label) {
    return hash_bytes(label, strlen(label));
}

/* Spells again each label that another site has too. Gives whether there was any. */
static bool respell_clashes(const struct intern_table *keys, const char **labels, struct spelling spelling,
                            struct arena *arena) {
    struct map uses = {0};
    for (size_t site = 0; site < keys->all.count; site++)
        map_put(&uses, hash_of(labels[site]), map_get(&uses, hash_of(labels[site])) + 1);
    bool any = uses.count < keys->all.count;
    for (size_t site = 0; any && site < keys->all.count; site++)
        if (map_get(&uses, hash_of(labels[site])) > 1)
            labels[site] = label_of_key(keys->all.items[site].bytes, spelling, arena);
    map_free(&uses);
    return any;
}

const char **labels_of_keys(const struct intern_table *keys, struct arena *arena) {
    struct spelling spelling = {.with_files = true, .with_lines = true};
    const char **labels = arena_array(arena, const char *, keys->all.count);
    for (size_t site = 0; site < keys->all.count; site++)
        labels[site] = label_of_key(keys->all.items[site].bytes, spelling, arena);
    for (spelling.folders = 1; spelling.folders <= MOST_FOLDERS; spelling.folders++)
        if (!respell_clashes(keys, labels, spelling, arena))
            break;
    return labels;
}
