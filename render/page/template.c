#include "render/page/template.h"

#include <string.h>

EMBED(template_head, "render/viewer/head.html");

struct tag {
    char sign; /* '#', '&', '>' or 0 */
    const char *key;
    size_t key_length;
    const char *after;
};

static struct tag read_tag(const char *open) {
    struct tag tag = {.key = open + strlen("{{")};
    if (strchr("#&>", *tag.key))
        tag.sign = *tag.key++;
    tag.key_length = strcspn(tag.key, "}");
    tag.after = tag.key + tag.key_length + strlen("}}");
    return tag;
}

static void fill_part(struct buffer *out, const char *at, const char *end, const json_t *values);

/* Gives what follows the closing tag. */
static const char *fill_list(struct buffer *out, struct tag tag, const json_t *list) {
    char *closing = xformat("{{/%.*s}}", (int)tag.key_length, tag.key);
    const char *part_end = strstr(tag.after, closing);
    for (size_t i = 0; i < json_array_size(list); i++)
        fill_part(out, tag.after, part_end, json_array_get(list, i));
    const char *rest = part_end + strlen(closing);
    free(closing);
    return rest;
}

static void fill_part(struct buffer *out, const char *at, const char *end, const json_t *values) {
    const char *open;
    while ((open = memmem(at, (size_t)(end - at), "{{", 2))) {
        buffer_add(out, at, (size_t)(open - at));
        struct tag tag = read_tag(open);
        const json_t *value = json_object_getn(values, tag.key, tag.key_length);
        at = tag.after;
        if (tag.sign == '#')
            at = fill_list(out, tag, value);
        else if (tag.sign == '>')
            template_fill(out, template_head, values);
        else if (json_is_integer(value))
            buffer_format(out, "%lld", json_integer_value(value));
        else if (json_is_string(value) && tag.sign == '&')
            buffer_text(out, json_string_value(value));
        else if (json_is_string(value))
            buffer_markup(out, json_string_value(value));
    }
    buffer_add(out, at, (size_t)(end - at));
}

void template_fill(struct buffer *out, const char *template, const json_t *values) {
    fill_part(out, template, template + strlen(template), values);
}
