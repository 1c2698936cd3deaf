#include "base/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "base/numbers.h"

/* So that three digits show, also once the value is rounded. */
static int decimals_for(double value) {
    if (value < 9.995)
        return 2;
    if (value < 99.95)
        return 1;
    return 0;
}

struct label units_bytes(uint64_t bytes) {
    static const char *const names[] = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    struct label label;
    if (bytes < KIB) {
        snprintf(label.text, sizeof label.text, "%" PRIu64 " B", bytes);
        return label;
    }
    double value = (double)bytes / 1024;
    size_t unit = 0;
    for (; value >= 1023.5 && unit + 1 < COUNT_OF(names); unit++)
        value /= 1024;
    snprintf(label.text, sizeof label.text, "%.*f %s", decimals_for(value), value, names[unit]);
    return label;
}

struct label units_duration(int64_t time_ns) {
    static const struct {
        double from_ns, unit_ns;
        int decimals;
        const char *name;
    } scales[] = {{7200e9, 3600e9, 2, "h"}, {600e9, 60e9, 1, "min"}, {1e9, 1e9, 3, "s"},
                  {1e6, 1e6, 2, "ms"},      {1e3, 1e3, 1, "µs"},     {0, 1, 0, "ns"}};
    double value = (double)time_ns;
    double magnitude = value < 0 ? -value : value;
    size_t at = 0;
    while (magnitude < scales[at].from_ns)
        at++;
    struct label label;
    snprintf(label.text, sizeof label.text, "%.*f %s", scales[at].decimals, value / scales[at].unit_ns,
             scales[at].name);
    return label;
}

struct label units_count(uint64_t count) {
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    struct label label = {{0}};
    for (int from = 0, to = 0; from < length; from++) {
        if (from && (length - from) % 3 == 0)
            label.text[to++] = ',';
        label.text[to++] = digits[from];
    }
    return label;
}

struct label units_percent(uint64_t part, uint64_t whole) {
    double percent = whole ? 100.0 * (double)part / (double)whole : 0;
    if (percent > 99 && part < whole)
        return (struct label){"99%"};
    if (part && percent <= 0.5)
        return (struct label){"<1%"};
    struct label label;
    snprintf(label.text, sizeof label.text, "%.0f%%", percent);
    return label;
}

/* What follows the number in a size: nothing, `B`, or a prefix with `B`, `iB`, `i` or nothing. 0 for anything else. */
static long double bytes_in_unit(const char *unit) {
    static const char prefixes[] = "kmgtp";
    if (!*unit || strcasecmp(unit, "b") == 0)
        return 1;
    const char *prefix = strchr(prefixes, tolower((unsigned char)*unit)), *rest = unit + 1;
    bool is_decimal = strcasecmp(rest, "b") == 0;
    bool is_binary = !*rest || strcasecmp(rest, "i") == 0 || strcasecmp(rest, "ib") == 0;
    if (!prefix || !(is_decimal || is_binary))
        return 0;
    long double bytes = 1;
    for (const char *at = prefixes; at <= prefix; at++)
        bytes *= is_decimal ? 1000 : 1024;
    return bytes;
}

bool units_parse_bytes(const char *text, uint64_t *bytes) {
    /* The digits are read as a whole number and divided last, so that `0.1kB` is exactly 100. */
    long double value = 0, divisor = 1;
    bool has_digits = false, is_past_point = false;
    for (text += strspn(text, " "); isdigit((unsigned char)*text) || (*text == '.' && !is_past_point); text++) {
        if (*text == '.') {
            is_past_point = true;
            continue;
        }
        has_digits = true;
        value = value * 10 + (*text - '0');
        if (is_past_point)
            divisor *= 10;
    }
    long double unit_bytes = bytes_in_unit(text + strspn(text, " "));
    if (!has_digits || unit_bytes == 0)
        return false;
    value *= unit_bytes;
    value /= divisor;
    if (!(value < (long double)INT64_MAX))
        return false;
    *bytes = (uint64_t)value;
    return true;
}

bool units_parse_count(const char *text, uint64_t *count) {
    *count = 0;
    if (!isdigit((unsigned char)*text))
        return false;
    for (; *text; text++) {
        bool separates_thousands = (*text == ',' || *text == '_') && strspn(text + 1, "0123456789") == 3;
        if (separates_thousands)
            continue;
        if (!isdigit((unsigned char)*text) || *count > INT64_MAX / 10)
            return false;
        *count = *count * 10 + (uint64_t)(*text - '0');
    }
    return true;
}

bool units_parse_duration(const char *text, int64_t *time_ns) {
    static const struct {
        const char *name;
        long double ns;
    } units[] = {{"", 1e9}, {"s", 1e9},  {"ms", 1e6},   {"us", 1e3},  {"µs", 1e3},
                 {"ns", 1}, {"m", 60e9}, {"min", 60e9}, {"h", 3600e9}};
    char *rest;
    long double value = strtold(text, &rest);
    if (rest == text)
        return false;
    const char *unit = rest + strspn(rest, " ");
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        long double ns = value * units[i].ns;
        if (strcasecmp(unit, units[i].name) == 0 && ns >= 0 && ns < 4e18) {
            *time_ns = (int64_t)(ns + 0.5);
            return true;
        }
    }
    return false;
}
