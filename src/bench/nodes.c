#include "bench/nodes.h"

#include <errno.h>
#include <strings.h>

#include "base/buffer.h"
#include "base/text.h"
#include "base/units.h"

enum { MOST_BYTES = 256 * 1024, MOST_DEPTH = 32 };

const char *node_text(const yaml_node_t *node) {
    return node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value : "";
}

bool node_is_null(const yaml_node_t *node) {
    static const char *const spellings[] = {"", "~", "null", "Null", "NULL", NULL};
    return !node || (node->type == YAML_SCALAR_NODE && text_is_any(node_text(node), spellings));
}

size_t node_item_count(const yaml_node_t *list) {
    if (!list || list->type != YAML_SEQUENCE_NODE)
        return 0;
    return (size_t)(list->data.sequence.items.top - list->data.sequence.items.start);
}

size_t node_pair_count(const yaml_node_t *mapping) {
    if (!mapping || mapping->type != YAML_MAPPING_NODE)
        return 0;
    return (size_t)(mapping->data.mapping.pairs.top - mapping->data.mapping.pairs.start);
}

const yaml_node_t *node_item(struct yaml_file *file, const yaml_node_t *list, size_t index) {
    return yaml_document_get_node(&file->document, list->data.sequence.items.start[index]);
}

const yaml_node_t *node_key(struct yaml_file *file, const yaml_node_t *mapping, size_t index) {
    return yaml_document_get_node(&file->document, mapping->data.mapping.pairs.start[index].key);
}

const yaml_node_t *node_value(struct yaml_file *file, const yaml_node_t *mapping, size_t index) {
    return yaml_document_get_node(&file->document, mapping->data.mapping.pairs.start[index].value);
}

const yaml_node_t *node_member(struct yaml_file *file, const yaml_node_t *mapping, const char *key) {
    for (size_t i = 0; i < node_pair_count(mapping); i++)
        if (text_is(node_text(node_key(file, mapping, i)), key))
            return node_value(file, mapping, i);
    return NULL;
}

bool node_has_only(struct yaml_file *file, const yaml_node_t *mapping, const char *const *keys) {
    for (size_t i = 0; i < node_pair_count(mapping); i++) {
        const yaml_node_t *key = node_key(file, mapping, i);
        if (!text_is_any(node_text(key), keys))
            return node_wrong(file, key, "there is no key `%s` here", node_text(key));
    }
    return true;
}

bool node_read_count(struct yaml_file *file, const yaml_node_t *node, uint64_t *count) {
    if (node && !units_parse_count(node_text(node), count))
        return node_wrong(file, node, "expected a whole number, not `%s`", node_text(node));
    return true;
}

bool node_read_switch(struct yaml_file *file, const yaml_node_t *node, bool *value) {
    static const struct {
        const char *word;
        bool value;
    } spellings[] = {{"false", false}, {"true", true}, {"no", false}, {"yes", true}, {"off", false}, {"on", true}};
    if (!node)
        return true;
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        if (strcasecmp(node_text(node), spellings[i].word) == 0) {
            *value = spellings[i].value;
            return true;
        }
    }
    return node_wrong(file, node, "expected true or false, not `%s`", node_text(node));
}

bool node_read_line(struct yaml_file *file, const yaml_node_t *node, const char **line) {
    if (!node)
        return true;
    const char *text = node_text(node);
    if (!*text || text_printable_size(text, strlen(text)) < strlen(text))
        return node_wrong(file, node, "expected one line of text");
    *line = text;
    return true;
}

static bool not_yaml(const struct yaml_file *file, const yaml_parser_t *parser) {
    return fail(
        file->error, "%s:%zu: this is not YAML: %s%s", file->path, parser->problem_mark.line + 1, parser->problem,
        parser->error == YAML_SCANNER_ERROR ? "; look for a tab, a no-break space, or a colon outside quotes" : "");
}

/* libyaml's time grows with the square of the depth, and it has no limit of its own. */
static bool is_shallow(const struct yaml_file *file, const struct buffer *text) {
    yaml_parser_t parser;
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, (const unsigned char *)text->items, text->count);
    int depth = 0;
    yaml_event_t event;
    while (depth <= MOST_DEPTH && yaml_parser_parse(&parser, &event) && event.type != YAML_NO_EVENT) {
        if (event.type == YAML_SEQUENCE_START_EVENT || event.type == YAML_MAPPING_START_EVENT)
            depth++;
        else if (event.type == YAML_SEQUENCE_END_EVENT || event.type == YAML_MAPPING_END_EVENT)
            depth--;
        yaml_event_delete(&event);
    }
    yaml_parser_delete(&parser);
    if (depth > MOST_DEPTH)
        return fail(file->error, "%s: this is nested past the limit of %d levels", file->path, MOST_DEPTH);
    return true;
}

static bool parse_text(struct yaml_file *file, const struct buffer *text) {
    yaml_parser_t parser;
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, (const unsigned char *)text->items, text->count);
    bool parsed = yaml_parser_load(&parser, &file->document);
    if (!parsed)
        not_yaml(file, &parser);
    yaml_parser_delete(&parser);
    return parsed;
}

static bool load_text(const char *path, struct buffer *text, struct error *error) {
    FILE *file = fopen(path, "re");
    if (!file)
        return fail(error, "%s: %s", path, strerror(errno));
    vec_reserve(text, MOST_BYTES + 1);
    text->count = fread(text->items, 1, MOST_BYTES + 1, file);
    int failure = ferror(file) ? errno : 0;
    fclose(file);
    if (failure)
        return fail(error, "%s: %s", path, strerror(failure));
    if (text->count > MOST_BYTES)
        return fail(error, "%s: this is past the limit of %s", path, units_bytes(MOST_BYTES).text);
    return true;
}

bool nodes_load(struct yaml_file *file, const char *path, struct error *error) {
    *file = (struct yaml_file){.path = path, .error = error};
    struct buffer text = {0};
    bool loaded = load_text(path, &text, error) && is_shallow(file, &text) && parse_text(file, &text);
    vec_free(&text);
    return loaded;
}

void nodes_free(struct yaml_file *file) {
    yaml_document_delete(&file->document);
}
