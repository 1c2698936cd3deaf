/* Nearly all of a pickle is its trace's entries, and PyTorch writes those in one way: the action, the address, the
 * size, the stream and the time, then what newer releases add, and last the frames. This reads such an entry in one go,
 * with no stack. At anything else it gives up, and pickle.c reads that entry from its start and reports any fault.
 *
 * Zero bytes follow the input, and zero is no opcode. So an operand may be read past the end, but no entry ends there.
 */
#include "base/numbers.h"
#include "format/pickle.h"
#include "import/torch/pickle_machine.h"

enum { MOST_AT_ONCE = 1000, MOST_ADDED_KEYS = 16, MOST_MEMOIZED = MOST_ADDED_KEYS + 2 };

/* Each of the functions below is given the place of an opcode. It gives the place after what it read, or NULL. */
typedef const uint8_t *place;

/* There is room for the dict, its frames, and one value for each added key. */
static inline void memoize(struct machine *machine, struct value value) {
    machine->memo.items[machine->memo.count++] = memo_pack(value);
}

static inline place read_reference(const struct machine *machine, place at, struct value *value) {
    uint32_t index;
    if (*at == OP_GET4) {
        memcpy(&index, at + 1, sizeof index);
        at += 5;
    } else if (*at == OP_GET1) {
        index = at[1];
        at += 2;
    } else {
        return NULL;
    }
    if (index >= machine->memo.count)
        return NULL;
    *value = memo_unpack(machine->memo.items[index]);
    return at;
}

/* Only those that are not negative. */
__attribute__((always_inline)) static inline place read_number(place at, uint64_t *number) {
    if (*at == OP_INT1) {
        *number = at[1];
        return at + 2;
    }
    if (*at == OP_INT2) {
        *number = at[1] | (uint64_t)at[2] << 8;
        return at + 3;
    }
    if (*at == OP_INT4) {
        int32_t word;
        memcpy(&word, at + 1, sizeof word);
        *number = (uint64_t)word;
        return word >= 0 ? at + 5 : NULL;
    }
    size_t size = at[1];
    uint64_t word;
    if (*at != OP_LONG1 || size < 1 || size > sizeof word || (at[1 + size] & 0x80))
        return NULL;
    memcpy(&word, at + 2, sizeof word);
    *number = word & UINT64_MAX >> (64 - 8 * size);
    return at + 2 + size;
}

static inline place read_text(struct machine *machine, place at) {
    size_t size = at[1];
    const char *text = (const char *)at + 2;
    if (machine->input->end - text <= (ptrdiff_t)size || at[2 + size] != OP_MEMOIZE)
        return NULL;
    const struct interned *last = &machine->tree->texts.all.items[machine->last_text.bits];
    if (machine->last_text.type != VALUE_TEXT || last->size != size || memcmp(last->bytes, text, size) != 0)
        machine->last_text = tree_text(machine->tree, text, size);
    memoize(machine, machine->last_text);
    return at + 3 + size;
}

/* A tuple cannot change, so equal ones may be one object. */
static inline place read_pair(struct machine *machine, place at, struct value *pair) {
    if (*at == OP_GET1 || *at == OP_GET4)
        return read_reference(machine, at, pair);
    uint64_t numbers[2];
    at = read_number(at, &numbers[0]);
    at = at ? read_number(at, &numbers[1]) : NULL;
    if (!at || at[0] != OP_TUPLE2 || at[1] != OP_MEMOIZE)
        return NULL;
    const uint64_t *last = machine->last_pair_numbers;
    if (machine->last_pair.type != VALUE_OBJECT || numbers[0] != last[0] || numbers[1] != last[1]) {
        const struct value items[] = {{VALUE_NUMBER, numbers[0]}, {VALUE_NUMBER, numbers[1]}};
        machine->last_pair = tree_object(machine->tree, OBJECT_LIST);
        tree_extend(machine->tree, machine->last_pair, items, COUNT_OF(items));
        memcpy(machine->last_pair_numbers, numbers, sizeof numbers);
    }
    memoize(machine, machine->last_pair);
    *pair = machine->last_pair;
    return at + 2;
}

/* A reference to a list, an empty list, or a run that is known. */
static inline place read_frames(struct machine *machine, place at, stack_id *stack) {
    struct value list;
    if (at[0] != OP_EMPTY_LIST) {
        at = read_reference(machine, at, &list);
        if (at && *at == OP_SET_ITEMS)
            *stack = tree_stack(machine->tree, list);
        return at;
    }
    if (at[1] != OP_MEMOIZE)
        return NULL;
    at += 2;
    struct known_run run = {0};
    if (*at == OP_MARK) {
        const char *bytes = (const char *)at + 1;
        run = known_runs_take(&machine->runs, bytes, (size_t)(machine->input->end - bytes));
        if (!run.size)
            return NULL;
        at += 1 + run.size;
    }
    list = tree_object(machine->tree, OBJECT_LIST);
    if (run.size)
        tree_fill_with_stack(machine->tree, list, run.stack);
    memoize(machine, list);
    *stack = run.stack;
    return at;
}

static inline place read_key(const struct machine *machine, place at, enum word word) {
    struct value key;
    at = read_reference(machine, at, &key);
    return at && value_is(key, word) ? at : NULL;
}

__attribute__((always_inline)) static inline place read_number_of(const struct machine *machine, place at,
                                                                  enum word word, uint64_t *number) {
    at = at ? read_key(machine, at, word) : NULL;
    return at ? read_number(at, number) : NULL;
}

/* It reads up to the key of the frames, and that too. */
static inline place read_added_keys(struct machine *machine, place at, struct entry *entry, struct value *pool) {
    for (size_t count = 0; at && count < MOST_ADDED_KEYS; count++) {
        struct value key, unused;
        at = read_reference(machine, at, &key);
        if (!at || key.type != VALUE_TEXT)
            return NULL;
        if (key.bits >= ENTRY_KEYS) {
            at = *at == OP_TEXT1 ? read_text(machine, at) : read_reference(machine, at, &unused);
        } else if (key.bits == WORD_time_us) {
            uint64_t time_us = 0;
            at = read_number(at, &time_us);
            entry->time_us = (int64_t)time_us;
        } else if (key.bits == WORD_pool_id) {
            at = read_pair(machine, at, pool);
            if (pool->type != VALUE_OBJECT)
                return NULL;
        } else {
            return key.bits == WORD_frames ? at : NULL;
        }
    }
    return NULL;
}

/* `at` is the place of the first key. */
static inline place read_entry(struct machine *machine, place at, struct entry *entry) {
    struct value action;
    at = read_key(machine, at, WORD_action);
    at = at ? read_reference(machine, at, &action) : NULL;
    if (!at || action.type != VALUE_TEXT || action.bits == WORD_oom)
        return NULL;
    *entry = (struct entry){.time_us = -1, .action = (uint8_t)LESSER(action.bits, WORDS)};
    at = read_number_of(machine, at, WORD_addr, &entry->address);
    at = read_number_of(machine, at, WORD_size, &entry->size_bytes);
    at = read_number_of(machine, at, WORD_stream, &entry->stream);
    struct value pool = {VALUE_OTHER, 0};
    at = read_added_keys(machine, at, entry, &pool);
    at = at ? read_frames(machine, at, &entry->stack) : NULL;
    if (!at || *at != OP_SET_ITEMS)
        return NULL;
    if (pool.type == VALUE_OBJECT) {
        entry->pool = tree_pool(machine->tree, pool);
        machine->tree->entries_name_pools = true;
    }
    return at + 1;
}

/* False if it left everything as it was, but for objects that nothing refers to. */
static inline bool take_entry(struct machine *machine) {
    struct tree *tree = machine->tree;
    place at = (place)machine->input->at;
    if (at[0] != OP_EMPTY_DICT || at[1] != OP_MEMOIZE || at[2] != OP_MARK)
        return false;
    size_t memo_index = machine->memo.count, index = tree->entries.count;
    vec_reserve(&machine->memo, memo_index + MOST_MEMOIZED);
    vec_reserve(&tree->entries, index + 1);
    /* The dict is made only once it is known to be an entry. A reference to it from inside finds no text or list. */
    memoize(machine, (struct value){VALUE_OTHER, 0});
    place after = read_entry(machine, at + 3, &tree->entries.items[index]);
    if (!after) {
        machine->memo.count = memo_index;
        return false;
    }
    struct value dict = tree_object(tree, OBJECT_ENTRY);
    tree->objects.items[dict.bits].index = (uint32_t)index;
    tree->entries.count++;
    machine->memo.items[memo_index] = memo_pack(dict);
    machine->stack.items[machine->stack.count++] = dict;
    machine->input->at += after - at;
    return true;
}

bool pickle_take_entries(struct machine *machine) {
    if (machine->rewrites_memo)
        return false;
    vec_reserve(&machine->stack, machine->stack.count + MOST_AT_ONCE);
    size_t taken = 0;
    while (taken < MOST_AT_ONCE && take_entry(machine))
        taken++;
    return taken > 0;
}
