#include "export/pickler.h"

static void put(struct pickler *pickler, const char *opcodes, uint64_t operand, size_t size) {
    buffer_text(&pickler->bytes, opcodes);
    for (size_t i = 0; i < size; i++)
        vec_push(&pickler->bytes, (char)(i < 8 ? operand >> 8 * i : 0));
}

void pickler_begin(struct pickler *pickler) {
    *pickler = (struct pickler){0};
    put(pickler, "\x80", 4, 1);
}

void pickler_end(struct pickler *pickler) {
    put(pickler, ".", 0, 0);
}

void pickler_free(struct pickler *pickler) {
    vec_free(&pickler->bytes);
    map_free(&pickler->shared);
}

void pickler_number(struct pickler *pickler, uint64_t number) {
    if (number <= UINT8_MAX)
        put(pickler, "K", number, 1);
    else if (number <= INT32_MAX)
        put(pickler, "J", number, 4);
    else
        put(pickler, number <= INT64_MAX ? "\x8a\x08" : "\x8a\x09", number, number <= INT64_MAX ? 8 : 9);
}

void pickler_truth(struct pickler *pickler, bool truth) {
    put(pickler, truth ? "\x88" : "\x89", 0, 0);
}

bool pickler_refer(struct pickler *pickler, uint64_t key) {
    uint64_t place = map_get(&pickler->shared, key);
    if (place)
        put(pickler, place <= 256 ? "h" : "j", place - 1, place <= 256 ? 1 : 4);
    return place;
}

void pickler_share(struct pickler *pickler, uint64_t key) {
    put(pickler, "\x94", 0, 0);
    map_put(&pickler->shared, key, pickler->shared.count + 1);
}

void pickler_text(struct pickler *pickler, const char *text) {
    size_t length = strlen(text);
    uint64_t key = hash_bytes(text, length) | UINT64_C(1) << 63;
    if (pickler_refer(pickler, key))
        return;
    put(pickler, "X", length, 4);
    buffer_text(&pickler->bytes, text);
    pickler_share(pickler, key);
}

void pickler_pair(struct pickler *pickler, uint64_t first, uint64_t second) {
    pickler_number(pickler, first);
    pickler_number(pickler, second);
    put(pickler, "\x86", 0, 0);
}

void pickler_open_list(struct pickler *pickler) {
    put(pickler, "](", 0, 0);
}

void pickler_close_list(struct pickler *pickler) {
    put(pickler, "e", 0, 0);
}

void pickler_flush_list(struct pickler *pickler) {
    put(pickler, "e(", 0, 0);
}

void pickler_open_dict(struct pickler *pickler) {
    put(pickler, "}(", 0, 0);
}

void pickler_close_dict(struct pickler *pickler) {
    put(pickler, "u", 0, 0);
}
