#include "import/torch/tree.h"

#include <stdio.h>

#include "base/text.h"

void tree_init(struct tree *tree, struct profile *profile) {
#define WORD_TEXT(word) #word,
    static const char *const words[] = {TORCH_WORDS(WORD_TEXT)};
    *tree = (struct tree){.profile = profile};
    for (size_t i = 0; i < WORDS; i++)
        tree_text(tree, words[i], strlen(words[i]));
    vec_push(&tree->contents, (struct values){0});
}

void tree_free(struct tree *tree) {
    vec_each (content, &tree->contents)
        vec_free(content);
    vec_free(&tree->contents);
    vec_free(&tree->objects);
    vec_free(&tree->entries);
    vec_free(&tree->scratch);
    intern_free(&tree->texts);
}

struct value tree_text(struct tree *tree, const char *text, size_t size) {
    return (struct value){VALUE_TEXT, intern(&tree->texts, text, size)};
}

static const struct object *object_of(const struct tree *tree, struct value value, enum object_type type) {
    if (value.type != VALUE_OBJECT)
        return NULL;
    const struct object *object = &tree->objects.items[value.bits];
    return object->type == type ? object : NULL;
}

struct values tree_content(const struct tree *tree, struct value value, enum object_type type) {
    const struct object *object = object_of(tree, value, type);
    return tree->contents.items[object ? object->index : 0];
}

bool tree_is_empty_list(const struct tree *tree, struct value value) {
    const struct object *list = object_of(tree, value, OBJECT_LIST);
    return list && !list->index;
}

stack_id tree_folded_stack(const struct tree *tree, struct value list) {
    const struct object *folded = object_of(tree, list, OBJECT_STACK);
    return folded ? folded->index : 0;
}

struct value tree_get(struct values dict, enum word key) {
    for (size_t i = 0; i + 1 < dict.count; i += 2)
        if (value_is(dict.items[i], key))
            return dict.items[i + 1];
    return (struct value){0};
}

uint64_t tree_number(struct values dict, enum word key, uint64_t otherwise) {
    struct value value = tree_get(dict, key);
    return value.type == VALUE_NUMBER ? value.bits : otherwise;
}

const char *tree_string(const struct tree *tree, struct value value) {
    return value.type == VALUE_TEXT ? tree->texts.all.items[value.bits].bytes : "";
}

/* A snapshot does not say which frames are Python's. Any with a file and a line is, unless the file is of native code.
 */
static bool is_python_frame(const char *file, uint32_t line) {
    static const char *const native[] = {".c",   ".cc",  ".cpp", ".cxx", ".cu", ".cuh", ".h", ".hpp",
                                         ".tcc", ".inc", ".hip", ".o",   ".S",  ".s",   NULL};
    if (text_ends(file, ".py"))
        return true;
    if (!file[0] || !line)
        return false;
    const char *extension = strrchr(text_base_name(file), '.');
    return !extension || !text_is_any(extension, native);
}

/* Where a binary has no line information, PyTorch gives its path as the file and an offset in it as the line. */
static bool is_binary(const char *file) {
    const char *name = text_base_name(file);
    if (text_ends(name, ".py"))
        return false;
    if (text_ends(name, ".so") || strstr(name, ".so."))
        return true;
    if (!text_starts(name, "python"))
        return false;
    /* As in python3.13t, a build without the GIL. */
    const char *version = name + strlen("python");
    return strspn(version, "0123456789.dt") == strlen(version);
}

static frame_id frame_in_binary(struct profile *profile, const char *name, const char *path, uint64_t offset) {
    char *unnamed = xformat("%s+0x%llx", text_base_name(path), (unsigned long long)offset);
    struct frame frame = {.name = profile_add_text(profile, text_is(name, "??") ? unnamed : name),
                          .module = profile_add_text(profile, path),
                          .offset = offset};
    free(unnamed);
    return profile_add_frame(profile, frame);
}

static frame_id frame_from(struct tree *tree, struct values dict) {
    const char *file = tree_string(tree, tree_get(dict, WORD_filename));
    if (text_is(file, "??"))
        file = "";
    uint32_t line = (uint32_t)tree_number(dict, WORD_line, 0);
    const char *name = tree_string(tree, tree_get(dict, WORD_name));
    if (line && is_binary(file))
        return frame_in_binary(tree->profile, name, file, line);
    struct frame frame = {.name = profile_add_text(tree->profile, name),
                          .file = profile_add_text(tree->profile, file),
                          .line = line,
                          .flags = is_python_frame(file, line) ? FRAME_PYTHON : 0};
    return profile_add_frame(tree->profile, frame);
}

stack_id tree_stack(struct tree *tree, struct value list) {
    const struct object *folded = object_of(tree, list, OBJECT_STACK);
    if (folded)
        return folded->index;
    struct values items = tree_content(tree, list, OBJECT_LIST);
    if (!items.count)
        return 0;
    tree->scratch.count = 0;
    vec_each (item, &items) {
        const struct object *frame = object_of(tree, *item, OBJECT_FRAME);
        frame_id id = frame ? frame->index : frame_from(tree, tree_content(tree, *item, OBJECT_DICT));
        vec_push(&tree->scratch, id);
    }
    /* Folded now, so that a list that is referred to a million times is read once. */
    stack_id stack = profile_add_stack(tree->profile, tree->scratch.items, tree->scratch.count);
    tree->objects.items[list.bits] = (struct object){OBJECT_STACK, stack};
    return stack;
}

text_id tree_pool(struct tree *tree, struct value pair) {
    struct values ids = tree_content(tree, pair, OBJECT_LIST);
    if (ids.count != 2 || (ids.items[0].bits == 0 && ids.items[1].bits == 0))
        return 0;
    /* Most entries of a job that captures graphs name the same pool. */
    uint64_t numbers[] = {ids.items[0].bits, ids.items[1].bits};
    if (memcmp(numbers, tree->last_pool_numbers, sizeof numbers) == 0)
        return tree->last_pool;
    char name[64];
    snprintf(name, sizeof name, "private pool (%llu, %llu)", (unsigned long long)ids.items[0].bits,
             (unsigned long long)ids.items[1].bits);
    memcpy(tree->last_pool_numbers, numbers, sizeof numbers);
    tree->last_pool = profile_add_text(tree->profile, name);
    return tree->last_pool;
}

static bool entry_from(struct tree *tree, struct values dict, struct entry *entry) {
    bool has_action = false;
    uint64_t device_free = UINT64_MAX;
    *entry = (struct entry){.time_us = -1};
    for (size_t i = 0; i + 1 < dict.count; i += 2) {
        struct value key = dict.items[i], value = dict.items[i + 1];
        uint64_t number = value.type == VALUE_NUMBER ? value.bits : 0;
        switch (key.type == VALUE_TEXT ? key.bits : WORDS) {
        case WORD_action:
            has_action = value.type == VALUE_TEXT;
            entry->action = value.bits < WORDS ? (uint8_t)value.bits : WORDS;
            break;
        case WORD_addr:
            entry->address = number;
            break;
        case WORD_size:
            entry->size_bytes = number;
            break;
        case WORD_stream:
            entry->stream = number;
            break;
        case WORD_device_free:
            device_free = number;
            break;
        case WORD_time_us:
            entry->time_us = value.type == VALUE_NUMBER ? (int64_t)number : -1;
            break;
        case WORD_frames:
            entry->stack = tree_stack(tree, value);
            break;
        case WORD_pool_id:
            entry->pool = tree_pool(tree, value);
            tree->entries_name_pools = true;
            break;
        case WORD_sampled:
            if (number)
                entry->flags |= MEMORY_SAMPLED;
            break;
        case WORD_plain:
            entry->flags |= number ? MEMORY_PLAIN : 0;
            break;
        default:
            break;
        }
    }
    if (entry->action == WORD_oom)
        entry->address = device_free;
    return has_action;
}

const struct entry *tree_unfolded_entry(struct tree *tree, struct value value) {
    return entry_from(tree, tree_content(tree, value, OBJECT_DICT), &tree->unfolded) ? &tree->unfolded : NULL;
}

/* Writers give a small dict all its items at once. One that gives them singly is read unfolded, more slowly. */
static bool fold_dict(struct tree *tree, struct value target, struct values dict) {
    struct entry entry;
    /* Frames and entries have at least three keys, each with its value. */
    if (dict.count < 6)
        return false;
    if (tree_get(dict, WORD_action).type == VALUE_TEXT && entry_from(tree, dict, &entry)) {
        vec_push(&tree->entries, entry);
        tree->objects.items[target.bits] = (struct object){OBJECT_ENTRY, (uint32_t)(tree->entries.count - 1)};
        return true;
    }
    if (tree_get(dict, WORD_filename).type != VALUE_TEXT || tree_get(dict, WORD_name).type != VALUE_TEXT)
        return false;
    tree->objects.items[target.bits] = (struct object){OBJECT_FRAME, frame_from(tree, dict)};
    return true;
}

/* Folds a list of frames into a stack, or adds to one that is folded. False if the items must be kept as they are. */
static bool fold_list(struct tree *tree, struct object *list, const struct value *items, size_t count) {
    enum { MAX_FRAMES = 4000 };
    struct id_list earlier = profile_stack(tree->profile, list->type == OBJECT_STACK ? list->index : 0);
    if (earlier.count >= MAX_FRAMES)
        return true;
    vec_reserve(&tree->scratch, earlier.count + count);
    frame_id *frames = tree->scratch.items;
    for (size_t i = 0; i < count; i++) {
        const struct object *frame = object_of(tree, items[i], OBJECT_FRAME);
        if (!frame)
            return list->type == OBJECT_STACK;
        frames[earlier.count + i] = frame->index;
    }
    memcpy(frames, earlier.ids, earlier.count * sizeof *frames);
    *list = (struct object){OBJECT_STACK, profile_add_stack(tree->profile, frames, earlier.count + count)};
    return true;
}

/* Whether the items were taken into a folded form. A list or dict that has plain content already stays plain. */
static bool fold(struct tree *tree, struct value target, const struct value *items, size_t count) {
    struct object *object = &tree->objects.items[target.bits];
    if (object->type == OBJECT_STACK)
        return fold_list(tree, object, items, count);
    if (object->index)
        return false;
    if (object->type == OBJECT_DICT)
        return fold_dict(tree, target, (struct values){.items = (struct value *)items, .count = count});
    return fold_list(tree, object, items, count);
}

bool tree_extend(struct tree *tree, struct value target, const struct value *items, size_t count) {
    if (target.type != VALUE_OBJECT)
        return false;
    struct object *object = &tree->objects.items[target.bits];
    if (!count || object->type == OBJECT_FRAME || object->type == OBJECT_ENTRY)
        return true;
    if (fold(tree, target, items, count))
        return true;
    if (!object->index) {
        object->index = (uint32_t)tree->contents.count;
        vec_push(&tree->contents, (struct values){.items = xcalloc(count, sizeof *items), .capacity = count});
    }
    struct values *content = &tree->contents.items[object->index];
    vec_reserve(content, content->count + count);
    memcpy(content->items + content->count, items, count * sizeof *items);
    content->count += count;
    return true;
}
