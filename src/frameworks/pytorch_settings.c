#include "frameworks/pytorch_settings.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"

static bool apply(struct allocator_settings *settings, const char *key, const char *value, struct error *error) {
    uint64_t number = 0;
    bool is_number = units_parse_count(value, &number);
    if (text_is(key, "expandable_segments")) {
        settings->expandable = strcasecmp(value, "true") == 0;
        return settings->expandable || strcasecmp(value, "false") == 0 ||
               fail(error, "expandable_segments takes True or False, not `%s`", value);
    }
    if (text_is(key, "max_split_size_mb")) {
        settings->max_split_bytes = number * MIB;
        return (is_number && number >= 20 && number < GIB) ||
               fail(error, "max_split_size_mb takes a whole number from 20 up, not `%s`", value);
    }
    if (text_is(key, "roundup_power2_divisions")) {
        settings->divisions = number;
        return (is_number && number <= 1024 && !(number & (number - 1))) ||
               fail(error, "roundup_power2_divisions takes one power of two, up to 1024, not `%s`", value);
    }
    return fail(error,
                "the model has expandable_segments, max_split_size_mb and roundup_power2_divisions, but not `%s`", key);
}

bool allocator_settings_parse(struct allocator_settings *settings, const char *text, struct error *error) {
    for (text += strspn(text, ", "); *text; text += strspn(text, ", ")) {
        char key[64], value[64];
        int size = 0;
        if (sscanf(text, "%63[^:=, ] %*[:=] %63[^, ]%n", key, value, &size) != 2)
            return fail(error, "a setting is written as in expandable_segments:True, not `%s`", text);
        if (!apply(settings, key, value, error))
            return false;
        text += size;
    }
    return true;
}
