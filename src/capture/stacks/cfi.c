/* The encodings are those of DWARF 5, section 6.4, and of .eh_frame in the Linux Standard Base. */
#include "capture/stacks/cfi.h"

#include <stdbool.h>
#include <string.h>

struct eh_bases {
    void *text, *data, *function;
};

/* libgcc's, which has no header. */
const uint8_t *find_fde(void *address, struct eh_bases *bases) __asm__("_Unwind_Find_FDE");

enum { REGISTER_BP = 6, REGISTER_SP = 7, REGISTER_RETURN = 16, MAX_REMEMBERED = 8 };
enum { OP_DEREF = 0x06, OP_BREG_BP = 0x70 + REGISTER_BP };
enum {
    CFA_NOP,
    CFA_SET_LOC,
    CFA_ADVANCE_1,
    CFA_ADVANCE_2,
    CFA_ADVANCE_4,
    CFA_OFFSET_EXTENDED,
    CFA_RESTORE_EXTENDED,
    CFA_UNDEFINED,
    CFA_SAME_VALUE,
    CFA_REGISTER,
    CFA_REMEMBER_STATE,
    CFA_RESTORE_STATE,
    CFA_DEF,
    CFA_DEF_REGISTER,
    CFA_DEF_OFFSET,
    CFA_DEF_EXPRESSION,
    CFA_EXPRESSION,
    CFA_OFFSET_SIGNED,
    CFA_DEF_SIGNED,
    CFA_DEF_OFFSET_SIGNED,
    CFA_ARGS_SIZE = 0x2e,
    CFA_ADVANCE = 0x40,
    CFA_OFFSET = 0x80,
    CFA_RESTORE = 0xc0,
};

/* Three instructions have their code in the top two bits of a byte, and an operand in the rest. */
enum { SHORT_CODE_MASK = 0xc0, SHORT_OPERAND_MASK = 0x3f };

enum place { SAME, FROM_BASE, FROM_BP, UNDEFINED, ELSEWHERE };

struct saved_register {
    enum place place;
    int64_t offset;
};

struct row {
    enum frame_base base;
    int64_t offset;
    struct saved_register bp, sp, return_address;
};

struct program {
    const uint8_t *at;
    uint64_t code_factor;
    int64_t data_factor;
    uintptr_t location;
    struct row row, initial, remembered[MAX_REMEMBERED];
    unsigned remembered_count;
    bool is_signal_frame;
};

static uint64_t read_fixed(const uint8_t **at, size_t size) {
    uint64_t value = 0;
    memcpy(&value, *at, size);
    *at += size;
    return value;
}

static uint64_t read_leb(const uint8_t **at, bool is_signed) {
    uint64_t value = 0;
    unsigned shift = 0;
    uint8_t byte;
    do {
        byte = *(*at)++;
        if (shift < 64)
            value |= (uint64_t)(byte & 0x7f) << shift;
        shift += 7;
    } while (byte & 0x80);
    bool is_negative = is_signed && (byte & 0x40);
    if (is_negative && shift < 64)
        value |= UINT64_MAX << shift;
    return value;
}

static int64_t read_factored(struct program *program, bool is_signed) {
    return (int64_t)read_leb(&program->at, is_signed) * program->data_factor;
}

/* 0 for an encoding of variable size. */
static size_t pointer_size(uint8_t encoding) {
    static const uint8_t sizes[8] = {8, 0, 2, 4, 8};
    return sizes[encoding & 7];
}

static struct saved_register *register_in(struct row *row, uint64_t number) {
    switch (number) {
    case REGISTER_BP:
        return &row->bp;
    case REGISTER_SP:
        return &row->sp;
    case REGISTER_RETURN:
        return &row->return_address;
    default:
        return NULL;
    }
}

static void set_register(struct program *program, uint64_t number, enum place place, int64_t offset) {
    struct saved_register *saved = register_in(&program->row, number);
    if (saved)
        *saved = (struct saved_register){place, offset};
}

static void restore_register(struct program *program, uint64_t number) {
    const struct saved_register *initial = register_in(&program->initial, number);
    if (initial)
        set_register(program, number, initial->place, initial->offset);
}

static enum frame_base base_for(uint64_t number) {
    if (number == REGISTER_SP)
        return BASE_SP;
    if (number == REGISTER_BP)
        return BASE_BP;
    return BASE_UNUSUAL;
}

/* Skips an expression, and says whether it is `bp + offset`, followed by a load if `loads`. */
static bool read_bp_expression(struct program *program, bool loads, int64_t *offset) {
    uint64_t size = read_leb(&program->at, false);
    const uint8_t *at = program->at;
    program->at += size;
    if (size < 2 || *at++ != OP_BREG_BP)
        return false;
    *offset = (int64_t)read_leb(&at, true);
    if (loads)
        return at + 1 == program->at && *at == OP_DEREF;
    return at == program->at;
}

static bool run_register_instruction(struct program *program, uint8_t code) {
    uint64_t number = read_leb(&program->at, false);
    int64_t offset = 0;
    switch (code) {
    case CFA_OFFSET_EXTENDED:
    case CFA_OFFSET_SIGNED:
        set_register(program, number, FROM_BASE, read_factored(program, code == CFA_OFFSET_SIGNED));
        return true;
    case CFA_RESTORE_EXTENDED:
        restore_register(program, number);
        return true;
    case CFA_UNDEFINED:
    case CFA_SAME_VALUE:
        set_register(program, number, code == CFA_UNDEFINED ? UNDEFINED : SAME, 0);
        return true;
    case CFA_REGISTER:
        read_leb(&program->at, false);
        set_register(program, number, ELSEWHERE, 0);
        return true;
    case CFA_EXPRESSION: {
        enum place place = read_bp_expression(program, false, &offset) ? FROM_BP : ELSEWHERE;
        set_register(program, number, place, offset);
        return true;
    }
    case CFA_DEF:
    case CFA_DEF_SIGNED:
        program->row.offset = code == CFA_DEF ? (int64_t)read_leb(&program->at, false) : read_factored(program, true);
        program->row.base = base_for(number);
        return true;
    case CFA_DEF_REGISTER:
        program->row.base = program->row.base == BASE_AT_BP ? BASE_UNUSUAL : base_for(number);
        return true;
    default:
        return code == CFA_ARGS_SIZE;
    }
}

static bool run_instruction(struct program *program) {
    uint8_t code = *program->at++;
    uint8_t operand = code & SHORT_OPERAND_MASK;
    if (code & SHORT_CODE_MASK)
        code &= SHORT_CODE_MASK;
    switch (code) {
    case CFA_NOP:
        return true;
    case CFA_ADVANCE:
        program->location += operand * program->code_factor;
        return true;
    case CFA_ADVANCE_1:
        program->location += read_fixed(&program->at, 1) * program->code_factor;
        return true;
    case CFA_ADVANCE_2:
        program->location += read_fixed(&program->at, 2) * program->code_factor;
        return true;
    case CFA_ADVANCE_4:
        program->location += read_fixed(&program->at, 4) * program->code_factor;
        return true;
    case CFA_OFFSET:
        set_register(program, operand, FROM_BASE, read_factored(program, false));
        return true;
    case CFA_RESTORE:
        restore_register(program, operand);
        return true;
    case CFA_REMEMBER_STATE:
        if (program->remembered_count == MAX_REMEMBERED)
            return false;
        program->remembered[program->remembered_count++] = program->row;
        return true;
    case CFA_RESTORE_STATE:
        if (!program->remembered_count)
            return false;
        program->row = program->remembered[--program->remembered_count];
        return true;
    case CFA_DEF_OFFSET:
    case CFA_DEF_OFFSET_SIGNED:
        program->row.offset =
            code == CFA_DEF_OFFSET ? (int64_t)read_leb(&program->at, false) : read_factored(program, true);
        return program->row.base != BASE_AT_BP;
    case CFA_DEF_EXPRESSION:
        program->row.base = read_bp_expression(program, true, &program->row.offset) ? BASE_AT_BP : BASE_UNUSUAL;
        return true;
    default:
        return run_register_instruction(program, code);
    }
}

static bool run(struct program *program, const uint8_t *entry, uintptr_t return_address) {
    uint64_t length = read_fixed(&entry, 4);
    while (program->at < entry + length && program->location < return_address)
        if (!run_instruction(program))
            return false;
    return true;
}

/* Leaves `program` at the first instruction, and gives the size of its entries' addresses, or 0 if it is unusual. */
static size_t read_common_entry(struct program *program, const uint8_t *entry) {
    enum { VERSION_AT = 8, AUGMENTATION_AT = 9 };
    const char *augmentation = (const char *)entry + AUGMENTATION_AT;
    if (entry[VERSION_AT] != 1 || augmentation[0] != 'z')
        return 0;
    const uint8_t *at = (const uint8_t *)augmentation + strlen(augmentation) + 1;
    program->code_factor = read_leb(&at, false);
    program->data_factor = (int64_t)read_leb(&at, true);
    if (*at++ != REGISTER_RETURN)
        return 0;
    uint64_t size = read_leb(&at, false);
    program->at = at + size;
    size_t address_size = sizeof(void *);
    for (const char *letter = augmentation + 1; *letter; letter++) {
        if (*letter == 'R')
            address_size = pointer_size(*at++);
        else if (*letter == 'L')
            at++;
        else if (*letter == 'S')
            program->is_signal_frame = true;
        else if (*letter == 'P' && pointer_size(*at))
            at += 1 + pointer_size(*at);
        else
            return 0;
    }
    return address_size;
}

/* Whether a frame_rule can say all that this row does. */
static bool is_usual(const struct row *row) {
    bool returns_as_called = row->return_address.place == FROM_BASE && row->return_address.offset == -8;
    bool can_find_bp = row->bp.place == SAME || row->bp.place == FROM_BASE || row->bp.place == FROM_BP;
    bool offsets_fit = row->offset == (int32_t)row->offset && row->bp.offset == (int16_t)row->bp.offset;
    return returns_as_called && row->sp.place == SAME && can_find_bp && offsets_fit;
}

static struct frame_rule rule_from(const struct row *row) {
    if (row->return_address.place == UNDEFINED)
        return (struct frame_rule){.base = BASE_NONE};
    struct frame_rule rule = {
        .base = is_usual(row) ? row->base : BASE_UNUSUAL,
        .offset = (int32_t)row->offset,
        .bp = BP_UNCHANGED,
        .bp_offset = (int16_t)row->bp.offset,
    };
    if (row->bp.place == FROM_BASE)
        rule.bp = BP_FROM_BASE;
    else if (row->bp.place == FROM_BP)
        rule.bp = BP_FROM_BP;
    return rule;
}

struct frame_rule cfi_rule_for(uintptr_t return_address) {
    const struct frame_rule unusual = {.base = BASE_UNUSUAL};
    struct eh_bases bases;
    const uint8_t *entry = find_fde((void *)(return_address - 1), &bases);
    if (!entry)
        return (struct frame_rule){.base = BASE_NONE};

    const uint8_t *at = entry + 4;
    const uint8_t *common = entry + 4 - (int32_t)read_fixed(&at, 4);
    struct program program = {.row.base = BASE_UNUSUAL};
    size_t address_size = read_common_entry(&program, common);
    if (program.is_signal_frame)
        return (struct frame_rule){.base = BASE_SIGNAL};
    if (!address_size || !run(&program, common, return_address))
        return unusual;

    at += 2 * address_size;
    uint64_t augmentation_size = read_leb(&at, false);
    program.at = at + augmentation_size;
    program.initial = program.row;
    program.location = (uintptr_t)bases.function;
    return run(&program, entry, return_address) ? rule_from(&program.row) : unusual;
}
