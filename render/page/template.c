#include "render/page/template.h"

#include <string.h>

static void fill_part(struct buffer *out, const char *at, const char *end, const json_t *values) {
    for (const char *open; (open = memmem(at, (size_t)(end - at), "{{", 2));) {
        buffer_add(out, at, (size_t)(open - at));
        const char *key = open + 2 + (open[2] == '#' || open[2] == '&');
        size_t key_length = strcspn(key, "}");
        const json_t *value = json_object_getn(values, key, key_length);
        at = key + key_length + 2;
        if (open[2] == '#') {
            char *closing = xformat("{{/%.*s}}", (int)key_length, key);
            const char *part_end = strstr(at, closing);
            for (size_t i = 0; i < json_array_size(value); i++)
                fill_part(out, at, part_end, json_array_get(value, i));
            at = part_end + strlen(closing);
            free(closing);
        } else if (json_is_integer(value)) {
            buffer_format(out, "%lld", json_integer_value(value));
        } else if (json_is_string(value)) {
            (open[2] == '&' ? buffer_text : buffer_markup)(out, json_string_value(value));
        }
    }
    buffer_add(out, at, (size_t)(end - at));
}

void template_fill(struct buffer *out, const char *template, const json_t *values) {
    fill_part(out, template, template + strlen(template), values);
}
