/* Questions about C strings. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

static inline bool text_is(const char *text, const char *other) {
    return strcmp(text, other) == 0;
}

static inline bool text_starts(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends(const char *text, const char *suffix);
/* The lists end with NULL, which this adds. */
#define TEXTS(...) ((const char *const[]){__VA_ARGS__, NULL})
bool text_is_any(const char *text, const char *const *others);
bool text_starts_any(const char *text, const char *const *prefixes);
bool text_has_any(const char *text, const char *const *parts);

/* What follows the last slash or backslash. */
const char *text_base_name(const char *path);

/* The length of the UTF-8 sequence that starts `text`, or 0 if it is not valid. */
size_t text_character_size(const char *text, size_t size);
/* Writes a code point as UTF-8, in at most four bytes, and gives their number. */
size_t text_encode(uint32_t code, char *bytes);
/* How many leading bytes are valid UTF-8 with no control character: safe in a terminal, XML and JSON. */
size_t text_printable_size(const char *text, size_t size);
