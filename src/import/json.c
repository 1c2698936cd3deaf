#include "import/json.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

enum { MAX_DEPTH = 200 };

void json_fail(struct json *json) {
    json->ran_out |= !json->failed && json->at >= json->end;
    json->failed = true;
}

static void forgive(struct json *json, const char *flaw, const char *at) {
    if (!json->flaw) {
        json->flaw = flaw;
        json->flaw_at = at;
    }
}

/* Eight bytes at a time, up to a quote, a backslash, or anything that is not printable ASCII. */
static const char *skip_plain(const char *at) {
    const uint64_t ones = UINT64_C(0x0101010101010101);
    for (;; at += 8) {
        uint64_t word;
        memcpy(&word, at, sizeof word);
        uint64_t special =
            (((word ^ ones * '"') - ones) | ((word ^ ones * '\\') - ones) | (word - ones * ' ') | word) & ones * 0x80;
        if (special)
            return at + __builtin_ctzll(special) / 8;
    }
}

/* Whether what follows a quote could follow a value in an object: its end, or another key. */
static bool looks_like_end(const char *after, const char *end) {
    struct json rest = {.at = after, .end = end};
    if (json_accept(&rest, '}'))
        return strchr(",}]", json_peek(&rest));
    if (!json_accept(&rest, ',') || !json_accept(&rest, '"'))
        return false;
    rest.at += strcspn(rest.at, "\"\n");
    return json_accept(&rest, '"') && json_accept(&rest, ':');
}

static struct slice scan_string(struct json *json, bool guesses_end) {
    const char *start = ++json->at, *at = start;
    for (; (at = skip_plain(at)) < json->end; at++) {
        if (*at == '"' && (!guesses_end || looks_like_end(at + 1, json->end))) {
            json->at = at + 1;
            return (struct slice){start, (size_t)(at - start)};
        }
        size_t size = text_character_size(at, (size_t)(json->end - at));
        if (*at == '"')
            forgive(json, "a quote that is not escaped", at);
        else if (*at == '\\')
            at += !guesses_end || at[1] != '"' || !looks_like_end(at + 2, json->end);
        else if ((unsigned char)*at < ' ')
            forgive(json, "a control character", at);
        else if (!size)
            forgive(json, "a byte that is not UTF-8", at);
        else
            at += size - 1;
    }
    json->at = json->end;
    json_fail(json);
    return (struct slice){start, 0};
}

static bool next_in(struct json *json, char closer) {
    if (json->failed || json_accept(json, closer))
        return false;
    /* The first member has no comma before it, and Kineto has left one after the last. */
    const char *before = json->at - 1;
    while (isspace((unsigned char)*before))
        before--;
    if (*before != '{' && *before != '[' && !json_accept(json, ','))
        json_fail(json);
    return !json->failed && !json_accept(json, closer);
}

bool json_member(struct json *json, struct slice *key) {
    if (!next_in(json, '}'))
        return false;
    if (json_peek(json) == '"')
        *key = scan_string(json, false);
    else
        json_fail(json);
    if (!json->failed && !json_accept(json, ':'))
        json_fail(json);
    return !json->failed;
}

bool json_item(struct json *json) {
    return next_in(json, ']');
}

static struct slice scan_word(struct json *json, bool in_object) {
    const char *start = json->at, *at = start;
    while ((*at >= '0' && *at <= '9') || *at == '.' || *at == '-' || *at == '+' ||
           ((*at | 0x20) >= 'a' && (*at | 0x20) <= 'z'))
        at++;
    json->at = at;
    if (at >= json->end || (at == start && !(in_object && (*at == ',' || *at == '}'))))
        json_fail(json);
    else if (at == start)
        forgive(json, "a missing value", at);
    return (struct slice){start, (size_t)(at - start)};
}

static struct slice scan_value(struct json *json, bool in_object, int depth) {
    char first = json_peek(json);
    if (first == '"')
        return scan_string(json, in_object && json->guesses_ends);
    if (first != '{' && first != '[')
        return scan_word(json, in_object);
    const char *start = json->at++;
    if (depth > MAX_DEPTH)
        json_fail(json);
    for (struct slice key; first == '{' ? json_member(json, &key) : json_item(json);)
        scan_value(json, first == '{', depth + 1);
    return (struct slice){start, (size_t)(json->at - start)};
}

struct slice json_value(struct json *json) {
    return scan_value(json, true, 0);
}

static bool read_hex(const char *at, const char *end, uint32_t *code) {
    *code = 0;
    for (int i = 0; i < 4; i++) {
        if (at + i >= end || !isxdigit((unsigned char)at[i]))
            return false;
        *code = *code * 16 + (uint32_t)(at[i] <= '9' ? at[i] - '0' : (at[i] | 0x20) - 'a' + 10);
    }
    return true;
}

struct slice json_unescape(struct json *json, struct slice raw, struct buffer *scratch) {
    static const char escapes[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    if (!memchr(raw.text, '\\', raw.size))
        return raw;
    scratch->count = 0;
    for (const char *at = raw.text, *end = at + raw.size; at < end; at++) {
        const char *escape = at + 1 < end && at[1] ? strchr(escapes, at[1]) : NULL;
        uint32_t code, low;
        if (*at != '\\') {
            vec_push(scratch, *at);
        } else if (escape) {
            vec_push(scratch, meanings[escape - escapes]);
            at++;
        } else if (at[1] == 'u' && read_hex(at + 2, end, &code)) {
            at += 5;
            if (code >> 10 == 0x36 && at[1] == '\\' && at[2] == 'u' && read_hex(at + 3, end, &low) &&
                low >> 10 == 0x37) {
                code = 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff));
                at += 6;
            }
            char bytes[4];
            buffer_add(scratch, bytes, text_encode(code, bytes));
        } else {
            /* Then none of its backslashes is an escape: this is a Windows path, written as it was. */
            forgive(json, "a backslash that is not escaped", at);
            return raw;
        }
    }
    return (struct slice){scratch->items, scratch->count};
}

bool json_number(struct slice slice, int scale, int64_t *number) {
    const char *at = slice.text, *end = at + slice.size, *digits_end;
    bool negative = at < end && *at == '-';
    at += negative;
    int whole_digits = -1;
    for (digits_end = at;
         digits_end < end && ((*digits_end >= '0' && *digits_end <= '9') || (*digits_end == '.' && whole_digits < 0));
         digits_end++)
        whole_digits = *digits_end == '.' ? (int)(digits_end - at) : whole_digits;
    int64_t exponent = 0;
    if (digits_end == at || slice.size > 400 ||
        (digits_end < end && ((*digits_end | 0x20) != 'e' || end - digits_end > 5 ||
                              !json_number((struct slice){digits_end + 1 + (digits_end[1] == '+'),
                                                          (size_t)(end - digits_end - 1 - (digits_end[1] == '+'))},
                                           0, &exponent))))
        return false;
    int64_t wanted = (whole_digits < 0 ? digits_end - at : whole_digits) + scale + exponent;
    uint64_t value = 0;
    for (; at < digits_end && (wanted > 0 || *at == '.'); at++)
        if (*at != '.' && wanted--)
            value = value * 10 + (uint64_t)(*at - '0');
    value += !wanted && at < digits_end && *at >= '5';
    if (wanted > 20)
        return false;
    for (; wanted > 0; wanted--)
        value *= 10;
    *number = (int64_t)(negative ? -value : value);
    return true;
}
