#include "import/json.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

enum { MAX_DEPTH = 200 };

void json_fail(struct json *json) {
    if (!json->failed && json->at >= json->end)
        json->ran_out = true;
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
        /* Each of these sets the top bit of a byte that matches. A borrow can set later ones too, but never earlier. */
        uint64_t quotes = (word ^ (ones * '"')) - ones;
        uint64_t backslashes = (word ^ (ones * '\\')) - ones;
        uint64_t controls = word - ones * ' ';
        uint64_t special = (quotes | backslashes | controls | word) & (ones * 0x80);
        if (special)
            return at + __builtin_ctzll(special) / 8;
    }
}

/* Whether what follows a quote could follow a value in an object: its end, or another key. */
static bool looks_like_end(const char *after, const char *end) {
    struct json rest = {.at = after, .end = end};
    if (json_accept(&rest, '}'))
        return strchr(",}]", json_peek(&rest)) != NULL;
    if (!json_accept(&rest, ',') || !json_accept(&rest, '"'))
        return false;
    rest.at += strcspn(rest.at, "\"\n");
    return json_accept(&rest, '"') && json_accept(&rest, ':');
}

/* Passes one thing that skip_plain stopped at, other than the closing quote. */
static const char *skip_special(struct json *json, const char *at, bool guesses_end) {
    if (*at == '\\') {
        /* A Windows path that was not escaped may end with a backslash, just before the closing quote. */
        bool ends_string = guesses_end && at[1] == '"' && looks_like_end(at + 2, json->end);
        return ends_string ? at + 1 : at + 2;
    }
    size_t size = text_character_size(at, (size_t)(json->end - at));
    if (*at == '"')
        forgive(json, "a quote that is not escaped", at);
    else if ((unsigned char)*at < ' ')
        forgive(json, "a control character", at);
    else if (!size)
        forgive(json, "a byte that is not UTF-8", at);
    return size ? at + size : at + 1;
}

static struct slice scan_string(struct json *json, bool guesses_end) {
    const char *start = json->at + 1;
    const char *at = skip_plain(start);
    while (at < json->end) {
        if (*at == '"' && (!guesses_end || looks_like_end(at + 1, json->end))) {
            json->at = at + 1;
            return (struct slice){start, (size_t)(at - start)};
        }
        at = skip_plain(skip_special(json, at, guesses_end));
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

static bool is_digit(char byte) {
    return byte >= '0' && byte <= '9';
}

static bool is_letter(char byte) {
    return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z');
}

/* A number, or a word such as `true`. */
static struct slice scan_word(struct json *json, bool in_object) {
    const char *start = json->at, *at = start;
    while (is_digit(*at) || *at == '.' || *at == '-' || *at == '+' || is_letter(*at))
        at++;
    json->at = at;
    bool ends_member = in_object && (*at == ',' || *at == '}');
    if (at >= json->end || (at == start && !ends_member))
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
    if (first == '{') {
        struct slice key;
        while (json_member(json, &key))
            scan_value(json, true, depth + 1);
    } else {
        while (json_item(json))
            scan_value(json, false, depth + 1);
    }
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
        int digit = is_digit(at[i]) ? at[i] - '0' : tolower(at[i]) - 'a' + 10;
        *code = *code * 16 + (uint32_t)digit;
    }
    return true;
}

/* Reads an escape of four hex digits, or two that are a surrogate pair. Returns how many bytes that took, or 0. */
static size_t read_code_point(const char *at, const char *end, uint32_t *code) {
    if (at[1] != 'u' || !read_hex(at + 2, end, code))
        return 0;
    bool is_high_surrogate = *code >= 0xd800 && *code <= 0xdbff;
    if (!is_high_surrogate || at[6] != '\\' || at[7] != 'u')
        return 6;
    uint32_t low;
    if (!read_hex(at + 8, end, &low) || low < 0xdc00 || low > 0xdfff)
        return 6;
    *code = 0x10000 + ((*code - 0xd800) << 10) + (low - 0xdc00);
    return 12;
}

/* Adds what the escape at `at` stands for. Returns its length, or 0 if it is no escape. */
static size_t add_escape(struct buffer *out, const char *at, const char *end) {
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    const char *letter = at + 1 < end && at[1] ? strchr(letters, at[1]) : NULL;
    if (letter) {
        vec_push(out, meanings[letter - letters]);
        return 2;
    }
    uint32_t code;
    size_t length = read_code_point(at, end, &code);
    if (length) {
        char bytes[4];
        buffer_add(out, bytes, text_encode(code, bytes));
    }
    return length;
}

struct slice json_unescape(struct json *json, struct slice raw, struct buffer *scratch) {
    if (!memchr(raw.text, '\\', raw.size))
        return raw;
    scratch->count = 0;
    const char *at = raw.text, *end = raw.text + raw.size;
    while (at < end) {
        if (*at != '\\') {
            vec_push(scratch, *at);
            at++;
            continue;
        }
        size_t length = add_escape(scratch, at, end);
        if (!length) {
            /* Then none of its backslashes is an escape: this is a Windows path, written as it was. */
            forgive(json, "a backslash that is not escaped", at);
            return raw;
        }
        at += length;
    }
    return (struct slice){scratch->items, scratch->count};
}

/* `at` is at what should be the `e`. */
static bool read_exponent(const char *at, const char *end, int64_t *exponent) {
    if ((*at != 'e' && *at != 'E') || end - at > 5)
        return false;
    at++;
    if (at < end && *at == '+')
        at++;
    return json_number((struct slice){at, (size_t)(end - at)}, 0, exponent);
}

static const char *skip_digits(const char *at, const char *end) {
    while (at < end && is_digit(*at))
        at++;
    return at;
}

bool json_number(struct slice slice, int scale, int64_t *number) {
    const char *at = slice.text, *end = slice.text + slice.size;
    bool negative = at < end && *at == '-';
    if (negative)
        at++;
    const char *whole_end = skip_digits(at, end);
    const char *digits_end = whole_end;
    if (whole_end < end && *whole_end == '.')
        digits_end = skip_digits(whole_end + 1, end);
    if (digits_end == at || slice.size > 400)
        return false;
    int64_t exponent = 0;
    if (digits_end < end && !read_exponent(digits_end, end, &exponent))
        return false;

    /* How many digits the result has: those that are written, and then zeroes. */
    int64_t wanted = (whole_end - at) + scale + exponent;
    uint64_t value = 0;
    for (; at < digits_end && (wanted > 0 || *at == '.'); at++) {
        if (*at != '.') {
            value = value * 10 + (uint64_t)(*at - '0');
            wanted--;
        }
    }
    bool rounds_up = wanted == 0 && at < digits_end && *at >= '5';
    if (rounds_up)
        value++;
    if (wanted > 20)
        return false;
    for (; wanted > 0; wanted--)
        value *= 10;
    *number = (int64_t)(negative ? -value : value);
    return true;
}
