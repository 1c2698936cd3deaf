/* Reads a pickle of plain data, protocols 2 to 5. It imports and calls nothing: such an opcode ends the reading. */
#include <stdio.h>

#include "base/numbers.h"
#include "format/pickle.h"
#include "import/torch/pickle_machine.h"

enum {
    MOST_OPERAND_BYTES = 9,
    MOST_TEXT_BYTES = 64 << 20,
    MOST_STACK_VALUES = 4000000,
    MOST_OBJECTS = 400000000,
};

static bool malformed(struct machine *machine) {
    return fail(machine->error, "is not a well-formed pickle at byte %llu",
                (unsigned long long)input_offset(machine->input));
}

static bool cut_short(struct machine *machine) {
    struct input *input = machine->input;
    input->at = input->end;
    return fail(machine->error, "%s at byte %llu; was the job killed while saving?",
                input->damage.text[0] ? input->damage.text : "ends in the middle of an entry",
                (unsigned long long)input_offset(input));
}

/* Zero bytes follow the input, so this may run past its end; the main loop notices. */
static inline uint64_t read_fixed(struct input *input, size_t size) {
    uint64_t value = 0;
    memcpy(&value, input->at, size);
    input->at += size;
    return value;
}

/* It returns true, so that each case of `step` can end with it. */
static inline bool push(struct machine *machine, struct value value) {
    vec_push(&machine->stack, value);
    return true;
}

static bool push_number(struct machine *machine, uint64_t number) {
    return push(machine, (struct value){VALUE_NUMBER, number});
}

static bool push_other(struct machine *machine) {
    return push(machine, (struct value){VALUE_OTHER, 0});
}

/* A signed integer, low byte first. */
static bool push_long(struct machine *machine, const char *bytes, size_t size) {
    /* An address above 2^63 has a ninth byte, for its sign. */
    if (size > 9)
        return push_other(machine);
    bool needs_sign_extension = size && size < 8 && (bytes[size - 1] & 0x80);
    uint64_t number = needs_sign_extension ? UINT64_MAX : 0;
    memcpy(&number, bytes, LESSER(size, 8));
    return push_number(machine, number);
}

static bool push_bytes(struct machine *machine, uint64_t size, enum value_type type) {
    struct input *input = machine->input;
    if (size > MOST_TEXT_BYTES) {
        input->is_other_data = true;
        return fail(machine->error,
                    "holds an item of over 64 MiB, which no memory snapshot does; is it a checkpoint or a data set?");
    }
    if (input->at > input->end || !input_need(input, size))
        return cut_short(machine);
    const char *bytes = input->at;
    input->at += size;
    if (type == VALUE_TEXT)
        return push(machine, tree_text(machine->tree, bytes, size));
    if (type == VALUE_NUMBER)
        return push_long(machine, bytes, size);
    return push_other(machine);
}

static bool push_float(struct machine *machine) {
    uint64_t bits = __builtin_bswap64(read_fixed(machine->input, 8));
    double real;
    memcpy(&real, &bits, sizeof real);
    if (real > 0 && real < 1) {
        char text[32];
        int size = snprintf(text, sizeof text, "%.15g", real);
        return push(machine, tree_text(machine->tree, text, (size_t)size));
    }
    if (real >= 0 && real < 1e19)
        return push_number(machine, (uint64_t)real);
    return push_other(machine);
}

static bool move_values(struct machine *machine, size_t first, struct value target) {
    struct values *stack = &machine->stack;
    if (!tree_extend(machine->tree, target, stack->items + first, stack->count - first))
        return malformed(machine);
    stack->count = first;
    return true;
}

/* Moves the stack's values from `first` on into the container below them. */
static bool append_from(struct machine *machine, size_t first) {
    if (first == 0 || first > machine->stack.count)
        return malformed(machine);
    return move_values(machine, first, machine->stack.items[first - 1]);
}

/* Replaces the stack's values from `first` on with a new container that holds them. */
static bool build_from(struct machine *machine, size_t first, enum object_type type) {
    if (first > machine->stack.count)
        return malformed(machine);
    struct value container = tree_object(machine->tree, type);
    if (!move_values(machine, first, container))
        return false;
    return push(machine, container);
}

/* SIZE_MAX if there is none. */
static size_t pop_mark(struct machine *machine) {
    if (!machine->marks.count)
        return SIZE_MAX;
    machine->marks.count--;
    return machine->marks.items[machine->marks.count];
}

static bool drop_from(struct machine *machine, size_t first) {
    if (first > machine->stack.count)
        return malformed(machine);
    machine->stack.count = first;
    return true;
}

static bool duplicate_top(struct machine *machine) {
    if (!machine->stack.count)
        return malformed(machine);
    return push(machine, *vec_last(&machine->stack));
}

static bool memo_put(struct machine *machine, uint64_t index) {
    /* Writers count from 0 or 1, so a far index could only be meant to exhaust memory. */
    if (!machine->stack.count || index > machine->memo.count + 1024)
        return malformed(machine);
    if (index < machine->memo.count)
        machine->rewrites_memo = true;
    while (machine->memo.count <= index)
        vec_push(&machine->memo, 0);
    machine->memo.items[index] = memo_pack(*vec_last(&machine->stack));
    return true;
}

static inline bool memo_get(struct machine *machine, uint64_t index) {
    if (index >= machine->memo.count)
        return malformed(machine);
    return push(machine, memo_unpack(machine->memo.items[index]));
}

static bool open_mark(struct machine *machine) {
    struct input *input = machine->input;
    bool may_be_frames = machine->stack.count && !machine->rewrites_memo &&
                         tree_is_empty_list(machine->tree, *vec_last(&machine->stack));
    struct known_run run = {0};
    if (may_be_frames)
        run = known_runs_take(&machine->runs, input->at, input_size(input));
    if (run.size) {
        tree_fill_with_stack(machine->tree, *vec_last(&machine->stack), run.stack);
        input->at += run.size;
    } else {
        vec_push(&machine->marks, machine->stack.count);
    }
    return true;
}

/* `bytes` are references and then OP_APPENDS, and make up all of a list. */
static bool end_run(struct machine *machine, const char *bytes, size_t size) {
    size_t first = pop_mark(machine);
    struct value list = machine->stack.items[first - 1];
    bool was_empty = tree_is_empty_list(machine->tree, list);
    if (!append_from(machine, first))
        return false;
    stack_id stack = was_empty ? tree_folded_stack(machine->tree, list) : 0;
    if (stack)
        known_runs_add(&machine->runs, bytes, size, stack);
    return true;
}

/* Pushes the reference whose opcode has just been read, and those that follow it. */
static bool memo_get_run(struct machine *machine) {
    enum { MOST_AT_ONCE = 256 };
    struct input *input = machine->input;
    size_t depth = machine->stack.count;
    vec_reserve(&machine->stack, depth + MOST_AT_ONCE);
    struct value *top = machine->stack.items + depth, *full = top + MOST_AT_ONCE;
    const char *start = input->at - 1, *at = start, *safe_end = input->end - 5;
    const uint64_t *memo = machine->memo.items;
    const size_t memo_count = machine->memo.count;
    /* OP_GET1 and OP_GET4 come in no order that a branch could predict. They differ only in the bit of value 2, so
     * that bit selects the operand's mask and length by arithmetic. */
    for (; top < full && at <= safe_end && (*at & ~2) == OP_GET1; top++) {
        uint32_t index;
        uint32_t is_long = (*at >> 1) & 1;
        memcpy(&index, at + 1, sizeof index);
        index &= -is_long | 0xff;
        if (index >= memo_count)
            break;
        *top = memo_unpack(memo[index]);
        at += 2 + 3 * is_long;
    }
    if (at == start)
        return memo_get(machine, read_fixed(input, *at == OP_GET1 ? 1 : 4));
    input->at += at - input->at;
    machine->stack.count = (size_t)(top - machine->stack.items);
    bool began_at_mark = depth && machine->marks.count && *vec_last(&machine->marks) == depth;
    if (*at != OP_APPENDS || !began_at_mark || machine->rewrites_memo)
        return true;
    input->at++;
    return end_run(machine, start, (size_t)(input->at - start));
}

static bool open_dict(struct machine *machine) {
    machine->input->at--;
    if (pickle_take_entries(machine))
        return true;
    machine->input->at++;
    return push(machine, tree_object(machine->tree, OBJECT_DICT));
}

/* The module that an opcode asks to import, or an empty text. */
static const char *wanted_module(const struct machine *machine, uint8_t code) {
    const struct values *stack = &machine->stack;
    if (code == OP_GLOBAL)
        return machine->input->at;
    if (code == OP_STACK_GLOBAL && stack->count > 1)
        return tree_string(machine->tree, stack->items[stack->count - 2]);
    return "";
}

static bool refuse_code(struct machine *machine, uint8_t code) {
    const char *module = wanted_module(machine, code);
    int length = (int)strspn(module, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.");
    if (!length)
        return malformed(machine);
    machine->input->is_other_data = true;
    return fail(machine->error,
                "is a pickle of Python objects (it asks for the module `%.*s`), such as a model checkpoint, not a "
                "memory snapshot; memprof runs no code from a file",
                LESSER(length, 80), module);
}

static bool step(struct machine *machine, uint8_t code) {
    struct input *input = machine->input;
    /* On too short a stack, `depth - 1` wraps round, and is refused as lying beyond the top. */
    size_t depth = machine->stack.count;
    // clang-format off
    switch (code) {
    case OP_GET1: case OP_GET4: return memo_get_run(machine);
    case OP_MEMOIZE: return memo_put(machine, machine->memo.count);
    case OP_PUT1: return memo_put(machine, read_fixed(input, 1));
    case OP_PUT4: return memo_put(machine, read_fixed(input, 4));
    case OP_MARK: return open_mark(machine);
    case OP_EMPTY_DICT: return open_dict(machine);
    case OP_EMPTY_LIST: case OP_EMPTY_TUPLE: case OP_EMPTY_SET: return push(machine, tree_object(machine->tree, OBJECT_LIST));
    case OP_APPENDS: case OP_SET_ITEMS: case OP_ADD_ITEMS: return append_from(machine, pop_mark(machine));
    case OP_APPEND: return append_from(machine, depth - 1);
    case OP_SET_ITEM: return append_from(machine, depth - 2);
    case OP_LIST: case OP_TUPLE: case OP_FROZEN_SET: return build_from(machine, pop_mark(machine), OBJECT_LIST);
    case OP_DICT: return build_from(machine, pop_mark(machine), OBJECT_DICT);
    case OP_TUPLE1: return build_from(machine, depth - 1, OBJECT_LIST);
    case OP_TUPLE2: return build_from(machine, depth - 2, OBJECT_LIST);
    case OP_TUPLE3: return build_from(machine, depth - 3, OBJECT_LIST);
    case OP_INT1: return push_number(machine, read_fixed(input, 1));
    case OP_INT2: return push_number(machine, read_fixed(input, 2));
    case OP_INT4: return push_number(machine, (uint64_t)(int32_t)read_fixed(input, 4));
    case OP_TRUE: case OP_FALSE: return push_number(machine, code == OP_TRUE);
    case OP_FLOAT: return push_float(machine);
    case OP_NONE: return push_other(machine);
    case OP_LONG1: return push_bytes(machine, read_fixed(input, 1), VALUE_NUMBER);
    case OP_LONG4: return push_bytes(machine, read_fixed(input, 4), VALUE_NUMBER);
    case OP_TEXT1: case OP_STRING1: return push_bytes(machine, read_fixed(input, 1), VALUE_TEXT);
    case OP_TEXT4: case OP_STRING4: return push_bytes(machine, read_fixed(input, 4), VALUE_TEXT);
    case OP_TEXT8: return push_bytes(machine, read_fixed(input, 8), VALUE_TEXT);
    case OP_BYTES1: return push_bytes(machine, read_fixed(input, 1), VALUE_OTHER);
    case OP_BYTES4: return push_bytes(machine, read_fixed(input, 4), VALUE_OTHER);
    case OP_BYTES8: case OP_BYTE_ARRAY: return push_bytes(machine, read_fixed(input, 8), VALUE_OTHER);
    case OP_PROTOCOL: input->at += 1; return true;
    case OP_FRAME: input->at += 8; return true;
    case OP_DUP: return duplicate_top(machine);
    case OP_POP: return drop_from(machine, depth - 1);
    case OP_POP_MARK: return drop_from(machine, pop_mark(machine));
    default: return refuse_code(machine, code);
    }
    // clang-format on
}

/* Brings the next opcode and its operand to hand, as far as the file has them. False if not even an opcode is left. */
static inline bool has_opcode(struct input *input) {
    if (input->end - input->at >= MOST_OPERAND_BYTES)
        return true;
    if (input->at > input->end)
        return false;
    input_refill(input, MOST_OPERAND_BYTES);
    return input->at < input->end;
}

static bool run(struct machine *machine) {
    struct input *input = machine->input;
    while (true) {
        if (!has_opcode(input))
            return cut_short(machine);
        uint8_t code = (uint8_t)*input->at++;
        if (code == OP_STOP)
            return machine->stack.count ? true : malformed(machine);
        if (!step(machine, code)) {
            /* An operand that ran past the end is the real cause. */
            if (input->at > input->end)
                cut_short(machine);
            return false;
        }
        if (machine->stack.count + machine->marks.count > MOST_STACK_VALUES ||
            machine->tree->objects.count + machine->memo.count > MOST_OBJECTS)
            return fail(machine->error,
                        "is past the limits for a pickle: 4 million items open at once, or 400 million objects");
    }
}

bool pickle_parse(struct input *input, struct tree *tree, struct error *error) {
    struct machine machine = {.input = input, .tree = tree, .error = error};
    known_runs_init(&machine.runs);
    vec_reserve(&machine.stack, 1);
    bool parsed = run(&machine);
    if (parsed)
        tree->root = *vec_last(&machine.stack);
    vec_free(&machine.stack);
    vec_free(&machine.marks);
    vec_free(&machine.memo);
    known_runs_free(&machine.runs);
    return parsed;
}
