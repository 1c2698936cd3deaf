#include "export/pickler.h"

#include "format/pickle.h"

enum { PROTOCOL = 4 };

static void put_opcode(struct pickler *pickler, enum pickle_opcode opcode) {
    vec_push(&pickler->bytes, (char)opcode);
}

/* Low byte first. */
static void put_operand(struct pickler *pickler, uint64_t operand, size_t size) {
    for (size_t i = 0; i < size; i++)
        vec_push(&pickler->bytes, (char)(operand >> (8 * i)));
}

void pickler_begin(struct pickler *pickler) {
    *pickler = (struct pickler){0};
    put_opcode(pickler, OP_PROTOCOL);
    put_operand(pickler, PROTOCOL, 1);
}

void pickler_end(struct pickler *pickler) {
    put_opcode(pickler, OP_STOP);
}

void pickler_free(struct pickler *pickler) {
    vec_free(&pickler->bytes);
    map_free(&pickler->shared);
}

void pickler_number(struct pickler *pickler, uint64_t number) {
    if (number <= UINT8_MAX) {
        put_opcode(pickler, OP_INT1);
        put_operand(pickler, number, 1);
    } else if (number <= INT32_MAX) {
        put_opcode(pickler, OP_INT4);
        put_operand(pickler, number, 4);
    } else {
        /* With its top bit set, a number needs a ninth byte of zero to stay positive. */
        bool needs_sign_byte = number > INT64_MAX;
        put_opcode(pickler, OP_LONG1);
        put_operand(pickler, needs_sign_byte ? 9 : 8, 1);
        put_operand(pickler, number, 8);
        if (needs_sign_byte)
            put_operand(pickler, 0, 1);
    }
}

void pickler_truth(struct pickler *pickler, bool truth) {
    put_opcode(pickler, truth ? OP_TRUE : OP_FALSE);
}

bool pickler_refer(struct pickler *pickler, uint64_t key) {
    uint64_t known = map_get(&pickler->shared, key);
    if (!known)
        return false;
    uint64_t index = known - 1;
    if (index <= UINT8_MAX) {
        put_opcode(pickler, OP_GET1);
        put_operand(pickler, index, 1);
    } else {
        put_opcode(pickler, OP_GET4);
        put_operand(pickler, index, 4);
    }
    return true;
}

void pickler_share(struct pickler *pickler, uint64_t key) {
    put_opcode(pickler, OP_MEMOIZE);
    map_put(&pickler->shared, key, pickler->shared.count + 1);
}

void pickler_unshared_text(struct pickler *pickler, const char *text) {
    put_opcode(pickler, OP_TEXT4);
    put_operand(pickler, strlen(text), 4);
    buffer_text(&pickler->bytes, text);
}

void pickler_text(struct pickler *pickler, const char *text) {
    /* The top bit keeps the keys of texts apart from the caller's. */
    uint64_t key = hash_bytes(text, strlen(text)) | UINT64_C(1) << 63;
    if (pickler_refer(pickler, key))
        return;
    pickler_unshared_text(pickler, text);
    pickler_share(pickler, key);
}

void pickler_pair(struct pickler *pickler, uint64_t first, uint64_t second) {
    pickler_number(pickler, first);
    pickler_number(pickler, second);
    put_opcode(pickler, OP_TUPLE2);
}

void pickler_open_list(struct pickler *pickler) {
    put_opcode(pickler, OP_EMPTY_LIST);
    put_opcode(pickler, OP_MARK);
}

void pickler_close_list(struct pickler *pickler) {
    put_opcode(pickler, OP_APPENDS);
}

void pickler_flush_list(struct pickler *pickler) {
    put_opcode(pickler, OP_APPENDS);
    put_opcode(pickler, OP_MARK);
}

void pickler_open_dict(struct pickler *pickler) {
    put_opcode(pickler, OP_EMPTY_DICT);
    put_opcode(pickler, OP_MARK);
}

void pickler_close_dict(struct pickler *pickler) {
    put_opcode(pickler, OP_SET_ITEMS);
}
