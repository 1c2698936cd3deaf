/* The data of a PyTorch snapshot, as its pickle or its JSON builds it up.
 * A snapshot is mostly frames, stacks and entries, millions of them. Each is folded into a number or a small record as
 * soon as it is complete, so memory follows the entries and not the file. */
#pragma once

#include "base/error.h"
#include "import/input.h"
#include "profile/profile.h"

/* A number is whole. One between 0 and 1, which only a setting can be, is kept as its text. */
enum value_type { VALUE_OTHER, VALUE_NUMBER, VALUE_TEXT, VALUE_OBJECT };

struct value {
    uint64_t type, bits; /* a number, or an index of the tree's texts or objects */
};

struct values {
    struct value *items;
    size_t count, capacity;
};

enum object_type { OBJECT_LIST, OBJECT_DICT, OBJECT_FRAME, OBJECT_STACK, OBJECT_ENTRY };

struct object {
    uint32_t type;
    uint32_t index; /* a frame, a stack, an entry, or for a list or dict its content, where 0 is empty */
};

/* The words of the format. They are interned first, so a word's number is also that of its text, and a key is known
 * without comparing strings. The keys of an entry come first. */
// clang-format off
#define TORCH_WORDS(X) \
    X(action) X(addr) X(size) X(stream) X(time_us) X(frames) X(pool_id) X(device_free) X(sampled) X(plain) \
    X(name) X(filename) X(line) \
    X(segments) X(device_traces) X(external_annotations) X(allocator_settings) X(device) X(address) X(total_size) \
    X(requested_size) X(segment_type) X(segment_pool_id) X(is_expandable) X(blocks) X(state) X(history) X(stage) \
    X(inactive) X(active_pending_free) X(active_awaiting_free) X(small) X(START) X(END) X(alloc) X(free) X(free_requested) \
    X(free_completed) X(segment_alloc) X(segment_free) X(segment_map) X(segment_unmap) X(oom) \
    X(PYTORCH_CUDA_ALLOC_CONF) X(memprof_devices) X(kind) X(index) X(unknown) X(owner) \
    X(host_segments) X(host_traces) X(snapshot) X(annotate) X(max_split_size) X(expandable_segments) \
    X(garbage_collection_threshold) X(roundup_power2_divisions) X(expandable_segment_size) \
    X(expandable_reservation_size)
#define WORD_NUMBER(word) WORD_##word,
enum word { TORCH_WORDS(WORD_NUMBER) WORDS };
// clang-format on

enum { ENTRY_KEYS = WORD_plain + 1 };

struct entry {
    uint64_t address, size_bytes, stream; /* of an `oom`, the address is the device's free bytes, or all ones */
    int64_t time_us;                      /* negative if it has none */
    stack_id stack;
    text_id pool;
    uint8_t action; /* enum word */
    uint8_t flags;  /* enum memory_flag, from a file that memprof wrote */
};

struct tree {
    struct profile *profile;
    struct intern_table texts;
    VEC(struct object) objects;
    VEC(struct values) contents;
    VEC(struct entry) entries;
    VEC(frame_id) scratch;
    struct entry unfolded; /* the latest that tree_entry had to read from a plain dict */
    uint64_t last_pool_numbers[2];
    text_id last_pool;
    struct value root;
    bool entries_name_pools; /* as those of newer releases do */
    uint64_t size_bytes;     /* of the file that it came from */
};

void tree_init(struct tree *tree, struct profile *profile);
void tree_free(struct tree *tree);

struct value tree_text(struct tree *tree, const char *text, size_t size);

static inline struct value tree_object(struct tree *tree, enum object_type type) {
    vec_push(&tree->objects, (struct object){type, 0});
    return (struct value){VALUE_OBJECT, tree->objects.count - 1};
}

/* Adds items to a list, or keys and values to a dict. False if `target` is neither. */
bool tree_extend(struct tree *tree, struct value target, const struct value *items, size_t count);

bool tree_is_empty_list(const struct tree *tree, struct value value);
/* 0 unless the value is a list that has been folded. */
stack_id tree_folded_stack(const struct tree *tree, struct value list);
/* Leaves an empty list as if it had been extended by that stack's frames. */
static inline void tree_fill_with_stack(struct tree *tree, struct value empty_list, stack_id stack) {
    tree->objects.items[empty_list.bits] = (struct object){OBJECT_STACK, stack};
}

/* These give an empty or zero answer for a value of another type. What they return belongs to the tree. */
struct values tree_content(const struct tree *tree, struct value value, enum object_type type);
struct value tree_get(struct values dict, enum word key);
uint64_t tree_number(struct values dict, enum word key, uint64_t otherwise);
const char *tree_string(const struct tree *tree, struct value value);
stack_id tree_stack(struct tree *tree, struct value list);
/* "private pool (1, 0)", or none for the default one. */
text_id tree_pool(struct tree *tree, struct value pair);
/* The slow part of tree_entry. */
const struct entry *tree_unfolded_entry(struct tree *tree, struct value value);

/* NULL if the value is no entry. It is valid until the next call. */
static inline const struct entry *tree_entry(struct tree *tree, struct value value) {
    if (value.type == VALUE_OBJECT && tree->objects.items[value.bits].type == OBJECT_ENTRY)
        return &tree->entries.items[tree->objects.items[value.bits].index];
    return tree_unfolded_entry(tree, value);
}

static inline bool value_is(struct value value, enum word word) {
    return value.type == VALUE_TEXT && value.bits == word;
}

/* Whether a block in this state has been freed, and waits for another stream. */
static inline bool state_is_waiting(struct value state) {
    return value_is(state, WORD_active_pending_free) || value_is(state, WORD_active_awaiting_free);
}

/* These set the tree's root. */
bool pickle_parse(struct input *input, struct tree *tree, struct error *error);
bool json_tree_parse(struct input *input, struct tree *tree, struct error *error);
