/* Reads a pickle of plain data, protocols 2 to 5. It imports and calls nothing: such an opcode ends the reading. */
#include "base/numbers.h"
#include "import/torch/tree.h"

enum opcode {
    OP_MARK = '(',
    OP_STOP = '.',
    OP_POP = '0',
    OP_POP_MARK = '1',
    OP_DUP = '2',
    OP_NONE = 'N',
    OP_FLOAT = 'G',
    OP_INT4 = 'J',
    OP_INT1 = 'K',
    OP_INT2 = 'M',
    OP_LONG1 = 0x8a,
    OP_LONG4 = 0x8b,
    OP_TRUE = 0x88,
    OP_FALSE = 0x89,
    OP_TEXT1 = 0x8c,
    OP_TEXT4 = 'X',
    OP_TEXT8 = 0x8d,
    OP_STRING1 = 'U',
    OP_STRING4 = 'T',
    OP_BYTES1 = 'C',
    OP_BYTES4 = 'B',
    OP_BYTES8 = 0x8e,
    OP_BYTE_ARRAY = 0x96,
    OP_EMPTY_LIST = ']',
    OP_APPEND = 'a',
    OP_APPENDS = 'e',
    OP_LIST = 'l',
    OP_EMPTY_TUPLE = ')',
    OP_TUPLE = 't',
    OP_TUPLE1 = 0x85,
    OP_TUPLE2,
    OP_TUPLE3,
    OP_EMPTY_DICT = '}',
    OP_SET_ITEM = 's',
    OP_SET_ITEMS = 'u',
    OP_DICT = 'd',
    OP_EMPTY_SET = 0x8f,
    OP_ADD_ITEMS,
    OP_FROZEN_SET,
    OP_GET1 = 'h',
    OP_GET4 = 'j',
    OP_PUT1 = 'q',
    OP_PUT4 = 'r',
    OP_MEMOIZE = 0x94,
    OP_PROTOCOL = 0x80,
    OP_FRAME = 0x95,
    OP_GLOBAL = 'c',
    OP_STACK_GLOBAL = 0x93,
};

enum {
    MOST_OPERAND_BYTES = 9,
    MOST_TEXT_BYTES = 64 << 20,
    MOST_STACK_VALUES = 4000000,
    MOST_OBJECTS = 400000000,
    TYPE_BITS = 2,
    RUNS_FOR_CONTEXT = 8,
    KNOWN_RUNS = 2048 * RUNS_FOR_CONTEXT
};

struct known_run {
    char *bytes;
    size_t size;
    stack_id stack;
};

struct machine {
    struct input *input;
    struct tree *tree;
    struct error *error;
    struct values stack;
    VEC(size_t) marks;
    VEC(uint64_t) memo; /* values packed into a word; writers put only texts and containers here */
    bool rewrites_memo; /* no writer does; the same bytes would then mean something else */
    struct known_run *runs;
    uint64_t run_context;
    stack_id last_stack;
};

static bool malformed(struct machine *machine) {
    return fail(machine->error, "is not a well-formed pickle at byte %llu",
                (unsigned long long)input_offset(machine->input));
}

static bool cut_short(struct machine *machine) {
    const struct input *input = machine->input;
    return fail(machine->error, "%s at byte %llu; was the job killed while saving?",
                input->damage.text[0] ? input->damage.text : "ends in the middle of an entry",
                (unsigned long long)(input_offset(input) + input_size(input)));
}

/* Zero bytes follow the input, so this may run past its end; the main loop notices. */
static inline uint64_t read_fixed(struct input *input, size_t size) {
    uint64_t value = 0;
    memcpy(&value, input->at, size);
    input->at += size;
    return value;
}

static inline bool push(struct machine *machine, struct value value) {
    vec_push(&machine->stack, value);
    return true;
}

static bool push_number(struct machine *machine, uint64_t number) {
    return push(machine, (struct value){VALUE_NUMBER, number});
}

static bool push_bytes(struct machine *machine, uint64_t size, enum value_type type) {
    struct input *input = machine->input;
    if (size > MOST_TEXT_BYTES)
        return fail(machine->error,
                    "holds an item of over 64 MiB, which no memory snapshot does; is it a checkpoint or a data set?");
    if (input->at > input->end || !input_need(input, size)) {
        input->at = input->end;
        return cut_short(machine);
    }
    const char *bytes = input->at;
    input->at += size;
    if (type != VALUE_NUMBER)
        return push(machine, type == VALUE_TEXT ? tree_text(machine->tree, bytes, size) : (struct value){0});
    /* An address above 2^63 has a ninth byte, for its sign. */
    uint64_t number = size && size < 8 && (bytes[size - 1] & 0x80) ? UINT64_MAX : 0;
    memcpy(&number, bytes, LESSER(size, 8));
    return size <= 9 ? push_number(machine, number) : push(machine, (struct value){0});
}

static bool push_float(struct machine *machine) {
    uint64_t bits = __builtin_bswap64(read_fixed(machine->input, 8));
    double real;
    memcpy(&real, &bits, sizeof real);
    return real >= 0 && real < 1e19 ? push_number(machine, (uint64_t)real) : push(machine, (struct value){0});
}

/* Moves the values from `first` on into the container below them, or into a new one of `new_type`. */
static bool gather(struct machine *machine, size_t first, int new_type) {
    struct values *stack = &machine->stack;
    if (first > stack->count || (new_type < 0 && !first))
        return malformed(machine);
    struct value target = new_type < 0 ? stack->items[first - 1] : tree_object(machine->tree, new_type);
    if (!tree_extend(machine->tree, target, stack->items + first, stack->count - first))
        return malformed(machine);
    stack->count = first;
    return new_type < 0 || push(machine, target);
}

static size_t pop_mark(struct machine *machine) {
    return machine->marks.count ? machine->marks.items[--machine->marks.count] : SIZE_MAX;
}

static bool remember(struct machine *machine, uint64_t index) {
    /* Writers count from 0 or 1, so a far index could only be meant to exhaust memory. */
    if (!machine->stack.count || index > machine->memo.count + 1024)
        return malformed(machine);
    machine->rewrites_memo |= index < machine->memo.count;
    while (machine->memo.count <= index)
        vec_push(&machine->memo, 0);
    machine->memo.items[index] = vec_last(&machine->stack)->bits << TYPE_BITS | vec_last(&machine->stack)->type;
    return true;
}

static inline bool recall(struct machine *machine, uint64_t index) {
    if (index >= machine->memo.count)
        return malformed(machine);
    uint64_t packed = machine->memo.items[index];
    return push(machine, (struct value){packed & ((1 << TYPE_BITS) - 1), packed >> TYPE_BITS});
}

/* A list of frames is a long run of references, and most of a snapshot is the same few runs again and again.
 * So the bytes that came after the last two runs before are tried first: RUNS_FOR_CONTEXT of them, newest first. */
static struct known_run *likely_runs(struct machine *machine) {
    return &machine->runs[machine->run_context % (KNOWN_RUNS / RUNS_FOR_CONTEXT) * RUNS_FOR_CONTEXT];
}

static const struct known_run *run_at_hand(struct machine *machine) {
    const struct known_run *runs = likely_runs(machine);
    for (size_t i = 0; i < RUNS_FOR_CONTEXT && runs[i].size; i++)
        if (input_starts(machine->input, runs[i].bytes, runs[i].size))
            return &runs[i];
    return NULL;
}

static void follow_run(struct machine *machine, stack_id stack) {
    machine->run_context = hash_step(machine->last_stack, (uint64_t)stack << 32);
    machine->last_stack = stack;
}

static bool open_mark(struct machine *machine) {
    struct input *input = machine->input;
    bool may_be_frames = machine->stack.count && !machine->rewrites_memo &&
                         tree_is_empty_list(machine->tree, *vec_last(&machine->stack));
    const struct known_run *run = may_be_frames ? run_at_hand(machine) : NULL;
    if (run) {
        tree_fill_with_stack(machine->tree, *vec_last(&machine->stack), run->stack);
        input->at += run->size;
        follow_run(machine, run->stack);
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
    if (!gather(machine, first, -1))
        return false;
    stack_id stack = was_empty ? tree_folded_stack(machine->tree, list) : 0;
    if (stack) {
        struct known_run *runs = likely_runs(machine);
        char *copy = memcpy(xrealloc(runs[RUNS_FOR_CONTEXT - 1].bytes, size, 1), bytes, size);
        memmove(runs + 1, runs, (RUNS_FOR_CONTEXT - 1) * sizeof *runs);
        runs[0] = (struct known_run){copy, size, stack};
        follow_run(machine, stack);
    }
    return true;
}

static bool recall_run(struct machine *machine) {
    enum { MOST_AT_ONCE = 256 };
    struct input *input = machine->input;
    size_t depth = machine->stack.count;
    vec_reserve(&machine->stack, depth + MOST_AT_ONCE);
    struct value *top = machine->stack.items + depth, *full = top + MOST_AT_ONCE;
    const char *start = input->at - 1, *at = start, *safe_end = input->end - 5;
    const uint64_t *memo = machine->memo.items, memo_count = machine->memo.count;
    /* The two opcodes differ in one bit, and come in no order that a branch could predict. */
    for (; top < full && at <= safe_end && (*at & ~2) == OP_GET1; top++) {
        uint32_t index, is_long = (*at >> 1) & 1;
        memcpy(&index, at + 1, sizeof index);
        index &= -is_long | 0xff;
        if (index >= memo_count)
            break;
        *top = (struct value){memo[index] & ((1 << TYPE_BITS) - 1), memo[index] >> TYPE_BITS};
        at += 2 + 3 * is_long;
    }
    if (at == start)
        return recall(machine, read_fixed(input, *at == OP_GET1 ? 1 : 4));
    input->at += at - input->at;
    machine->stack.count = (size_t)(top - machine->stack.items);
    if (*at != OP_APPENDS || !depth || !machine->marks.count || *vec_last(&machine->marks) != depth ||
        machine->rewrites_memo)
        return true;
    return end_run(machine, start, (size_t)(++input->at - start));
}

static bool refuse_code(struct machine *machine, uint8_t code) {
    const struct values *stack = &machine->stack;
    const char *module = code == OP_GLOBAL ? machine->input->at
                         : code == OP_STACK_GLOBAL && stack->count > 1
                             ? tree_string(machine->tree, stack->items[stack->count - 2])
                             : "";
    int length = (int)strspn(module, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.");
    if (!length)
        return malformed(machine);
    return fail(machine->error,
                "is a pickle of Python objects (it asks for the module `%.*s`), such as a model checkpoint, not a "
                "memory snapshot; memprof runs no code from a file",
                LESSER(length, 80), module);
}

static bool step(struct machine *machine, uint8_t code) {
    struct input *input = machine->input;
    size_t depth = machine->stack.count;
    // clang-format off
    switch (code) {
    case OP_GET1: case OP_GET4: return recall_run(machine);
    case OP_MEMOIZE: return remember(machine, machine->memo.count);
    case OP_PUT1: return remember(machine, read_fixed(input, 1));
    case OP_PUT4: return remember(machine, read_fixed(input, 4));
    case OP_MARK: return open_mark(machine);
    case OP_EMPTY_DICT: return push(machine, tree_object(machine->tree, OBJECT_DICT));
    case OP_EMPTY_LIST: case OP_EMPTY_TUPLE: case OP_EMPTY_SET: return push(machine, tree_object(machine->tree, OBJECT_LIST));
    case OP_APPENDS: case OP_SET_ITEMS: case OP_ADD_ITEMS: return gather(machine, pop_mark(machine), -1);
    case OP_APPEND: return gather(machine, depth - 1, -1);
    case OP_SET_ITEM: return gather(machine, depth - 2, -1);
    case OP_LIST: case OP_TUPLE: case OP_FROZEN_SET: return gather(machine, pop_mark(machine), OBJECT_LIST);
    case OP_DICT: return gather(machine, pop_mark(machine), OBJECT_DICT);
    case OP_TUPLE1: case OP_TUPLE2: case OP_TUPLE3: return gather(machine, depth - (code - OP_TUPLE1 + 1), OBJECT_LIST);
    case OP_INT1: return push_number(machine, read_fixed(input, 1));
    case OP_INT2: return push_number(machine, read_fixed(input, 2));
    case OP_INT4: return push_number(machine, (uint64_t)(int32_t)read_fixed(input, 4));
    case OP_TRUE: case OP_FALSE: return push_number(machine, code == OP_TRUE);
    case OP_FLOAT: return push_float(machine);
    case OP_NONE: return push(machine, (struct value){0});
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
    case OP_DUP: return depth ? push(machine, machine->stack.items[depth - 1]) : malformed(machine);
    case OP_POP: return machine->stack.count-- ? true : malformed(machine);
    case OP_POP_MARK: return (machine->stack.count = pop_mark(machine)) <= depth || malformed(machine);
    default: return refuse_code(machine, code);
    }
    // clang-format on
}

static bool run(struct machine *machine) {
    struct input *input = machine->input;
    for (;;) {
        if (input->end - input->at < MOST_OPERAND_BYTES &&
            (input->at > input->end || (!input_refill(input, MOST_OPERAND_BYTES) && input->at == input->end))) {
            input->at = input->end;
            return cut_short(machine);
        }
        uint8_t code = (uint8_t)*input->at++;
        if (code == OP_STOP)
            return machine->stack.count || malformed(machine);
        if (!step(machine, code))
            return input->at > input->end ? (input->at = input->end, cut_short(machine)) : false;
        if (machine->stack.count + machine->marks.count > MOST_STACK_VALUES ||
            machine->tree->objects.count + machine->memo.count > MOST_OBJECTS)
            return fail(machine->error,
                        "is past the limits for a pickle: 4 million items open at once, or 400 million objects");
    }
}

bool pickle_parse(struct input *input, struct tree *tree, struct error *error) {
    struct machine machine = {input, tree, error, .runs = xcalloc(KNOWN_RUNS, sizeof *machine.runs)};
    vec_reserve(&machine.stack, 1);
    bool parsed = run(&machine);
    if (parsed)
        tree->root = *vec_last(&machine.stack);
    vec_free(&machine.stack);
    vec_free(&machine.marks);
    vec_free(&machine.memo);
    for (size_t i = 0; i < KNOWN_RUNS; i++)
        free(machine.runs[i].bytes);
    free(machine.runs);
    return parsed;
}
