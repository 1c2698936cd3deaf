#include "analysis/naming/modules.h"

#include <string.h>

#include "base/buffer.h"
#include "profile/tensors.h"

#define MIXED_CLASSES UINT64_MAX

static bool is_number(const char *part, size_t length) {
    return length && strspn(part, "0123456789") >= length;
}

/* Takes the key of a list one part further. Numbers are all the same to it, so like lists share their key. */
static uint64_t key_after(uint64_t key, const char *part, size_t length) {
    return hash_step(key, is_number(part, length) ? 0 : hash_bytes(part, length));
}

static void note_module(struct module_names *names, const struct block *block) {
    text_id class_name = tensor_fact(names->profile, block, FACT_CLASS);
    uint64_t key = tensor_fact(names->profile, block, FACT_MODEL);
    const char *part = profile_text(names->profile, tensor_fact(names->profile, block, FACT_MODULE));
    size_t length = strcspn(part, ".");
    while (part[length]) {
        key = key_after(key, part, length);
        part += length + 1;
        length = strcspn(part, ".");
    }
    if (!class_name || !is_number(part, length))
        return;
    uint64_t known = map_get(&names->lists, key);
    map_put(&names->lists, key, !known || known == class_name ? class_name : MIXED_CLASSES);
}

static void note_blocks(struct module_names *names, const struct block *blocks, size_t count, bool *is_noted,
                        text_id *a_model) {
    for (size_t i = 0; i < count; i++) {
        text_id model = tensor_fact(names->profile, &blocks[i], FACT_MODEL);
        if (!model || is_noted[blocks[i].tensor])
            continue;
        is_noted[blocks[i].tensor] = true;
        note_module(names, &blocks[i]);
        /* A loss or a transform is a model of its own, but with no parts, so no path could be taken for one of its. */
        if (!tensor_fact(names->profile, &blocks[i], FACT_MODULE))
            continue;
        names->has_many_models |= *a_model && *a_model != model;
        *a_model = model;
    }
}

void module_names_build(struct module_names *names, const struct profile *profile, const struct device *device,
                        struct arena *arena) {
    *names = (struct module_names){.profile = profile, .arena = arena};
    bool *is_noted = xcalloc(profile->metadata.all.count, sizeof *is_noted);
    text_id a_model = 0;
    note_blocks(names, device->blocks.items, device->blocks.count, is_noted, &a_model);
    note_blocks(names, device->peak_blocks.items, device->peak_blocks.count, is_noted, &a_model);
    free(is_noted);
}

void module_names_free(struct module_names *names) {
    map_free(&names->lists);
}

const char *module_names_fold(const struct module_names *names, text_id model, text_id path) {
    struct buffer folded = {0};
    uint64_t key = model;
    for (const char *part = profile_text(names->profile, path); *part;) {
        size_t length = strcspn(part, ".");
        if (is_number(part, length) && map_get(&names->lists, key) != MIXED_CLASSES)
            buffer_text(&folded, "*");
        else
            buffer_add(&folded, part, length);
        key = key_after(key, part, length);
        part += length;
        if (*part)
            buffer_add(&folded, part++, 1);
    }
    const char *text = arena_format(names->arena, "%s", buffer_string(&folded));
    vec_free(&folded);
    return text;
}

const char *module_path_label(const char *model, const char *path, bool has_many_models, struct arena *arena) {
    if (path[strspn(path, "0123456789.*")])
        return has_many_models ? arena_format(arena, "%s: %s", model, path) : path;
    /* The parts of a bare Sequential have only numbers, which would read as counts unless they are indexes. */
    struct buffer indexes = {0};
    for (const char *at = path; *at; at++) {
        if (*at == '.')
            buffer_text(&indexes, "][");
        else
            buffer_add(&indexes, at, 1);
    }
    const char *label = arena_format(arena, "%s[%s]", model, buffer_string(&indexes));
    vec_free(&indexes);
    return label;
}

const char *module_names_label(const struct module_names *names, const struct block *block) {
    text_id model = tensor_fact(names->profile, block, FACT_MODEL);
    text_id path = tensor_fact(names->profile, block, FACT_MODULE);
    if (!path)
        return model ? profile_text(names->profile, model) : NULL;
    return module_path_label(profile_text(names->profile, model), module_names_fold(names, model, path),
                             names->has_many_models, names->arena);
}
