/* Sizes, times and counts as people read and type them. The viewer's units.js repeats most of this, and
 * tests/fixtures/units.json holds both to the same cases. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Returned by value, so that `units_bytes(n).text` can be passed straight to printf. */
struct label {
    char text[40];
};

struct label units_bytes(uint64_t bytes);     /* 6.53 GiB */
struct label units_duration(int64_t time_ns); /* 1.204 s */
struct label units_count(uint64_t count);     /* 250,000 */
struct label units_percent(uint64_t part, uint64_t whole);
static inline const char *units_plural(uint64_t count) {
    return count == 1 ? "" : "s";
}

/* `8GiB`, `512M` and `1.5g` are powers of 1024; `8 GB` is a power of 1000. */
bool units_parse_bytes(const char *text, uint64_t *bytes);
/* Digits, perhaps grouped in threes by commas or underscores. */
bool units_parse_count(const char *text, uint64_t *count);
/* `1.5s`, `200 ms`, `30us`, `2min`; a bare number is seconds. */
bool units_parse_duration(const char *text, int64_t *time_ns);
