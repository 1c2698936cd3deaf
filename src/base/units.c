#include "base/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "base/numbers.h"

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
    snprintf(label.text, sizeof label.text, "%.*f %s", value < 9.995 ? 2 : value < 99.95 ? 1 : 0, value, names[unit]);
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
    size_t at = 0;
    while ((value < 0 ? -value : value) < scales[at].from_ns)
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
    struct label label = {"<1%"};
    if (percent > 99 && part < whole)
        return (struct label){"99%"};
    if (!part || percent >= 0.5)
        snprintf(label.text, sizeof label.text, "%.0f%%", percent);
    return label;
}

bool units_parse_bytes(const char *text, uint64_t *bytes) {
    long double value = 0, divisor = 1;
    size_t digits = 0;
    text += strspn(text, " ");
    for (bool fraction = false; isdigit((unsigned char)*text) || (*text == '.' && !fraction); text++) {
        if (*text == '.') {
            fraction = true;
            continue;
        }
        value = value * 10 + (*text - '0');
        divisor *= fraction ? 10 : 1;
        digits++;
    }
    text += strspn(text, " ");
    static const char prefixes[] = "kmgtp";
    const char *prefix = *text ? strchr(prefixes, tolower((unsigned char)*text)) : NULL;
    text += prefix != NULL;
    bool decimal = strcasecmp(text, "b") == 0;
    if (!digits || !(decimal || !*text || (prefix && (strcasecmp(text, "ib") == 0 || strcasecmp(text, "i") == 0))))
        return false;
    for (const char *at = prefixes; prefix && at <= prefix; at++)
        value *= decimal ? 1000 : 1024;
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
        if ((*text == ',' || *text == '_') && strspn(text + 1, "0123456789") == 3)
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
    for (size_t i = 0; rest > text && i < COUNT_OF(units); i++) {
        if (strcasecmp(rest + strspn(rest, " "), units[i].name) == 0 && value >= 0 && value * units[i].ns < 4e18) {
            *time_ns = (int64_t)(value * units[i].ns + 0.5);
            return true;
        }
    }
    return false;
}
