/* Scans JSON text in memory, forgiving what Kineto has been known to write. Jansson cannot serve here: it needs the
 * whole document in memory, refuses all of it for one bad byte, and reads times as doubles, losing nanoseconds.
 * The text must be followed by zero bytes, as an input's is. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

struct json {
    const char *at, *end;
    bool failed;
    bool ran_out;      /* it failed at the end of the text, so more text may help */
    bool guesses_ends; /* a quote ends a string only if what follows looks right */
    const char *flaw;  /* the first that was forgiven */
    const char *flaw_at;
};

/* Text as it stands in the file. */
struct slice {
    const char *text;
    size_t size;
};

#define slice_is(slice, literal)                                                                                       \
    ((slice).size == sizeof(literal) - 1 && memcmp((slice).text, literal, sizeof(literal) - 1) == 0)

/* Passes white space, and gives the next byte without passing it. */
static inline char json_peek(struct json *json) {
    while (*json->at == ' ' || *json->at == '\n' || *json->at == '\r' || *json->at == '\t')
        json->at++;
    return *json->at;
}

/* Passes the next byte if it is the wanted one. */
static inline bool json_accept(struct json *json, char wanted) {
    if (json_peek(json) != wanted)
        return false;
    json->at++;
    return true;
}

void json_fail(struct json *json);

/* The next key of an object whose opening brace has been passed; false at its closing one, and on failure. */
bool json_member(struct json *json, struct slice *key);
/* The same for an array: whether a value follows. */
bool json_item(struct json *json);

/* Any value, whole. A string's slice is without its quotes. */
struct slice json_value(struct json *json);
/* A string's text with its escapes undone, in `scratch` if there were any. */
struct slice json_unescape(struct json *json, struct slice raw, struct buffer *scratch);

/* A decimal number times 10^`scale`, rounded. Beyond 64 bits it wraps, so that large addresses come through. */
bool json_number(struct slice slice, int scale, int64_t *number);
