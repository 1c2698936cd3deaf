#include "bench/plan.h"

#include <errno.h>
#include <strings.h>
#include <yaml.h>

#include "base/buffer.h"
#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"
#include "base/words.h"
#include "bench/shapes.h"
#include "share/link.h"

enum { MOST_BENCHMARKS = 10000, MOST_BYTES = 256 * 1024, MOST_DEPTH = 32 };

struct reader {
    struct bench_plan *plan;
    yaml_document_t document;
    const char *path;
    struct error *error;
    VEC(yaml_node_pair_t) swept; /* the parameters of the entry that is being read */
};

#define wrong(reader, node, format, ...)                                                                               \
    fail((reader)->error, "%s:%zu: " format, (reader)->path, (node)->start_mark.line + 1, ##__VA_ARGS__)

static const yaml_node_t *node_at(struct reader *reader, int index) {
    return yaml_document_get_node(&reader->document, index);
}

/* Empty for a list or a mapping. */
static const char *text_of(const yaml_node_t *node) {
    return node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value : "";
}

static size_t length_of(const yaml_node_t *node) {
    return node->type == YAML_SEQUENCE_NODE ? (size_t)(node->data.sequence.items.top - node->data.sequence.items.start)
                                            : 0;
}

static size_t pairs_in(const yaml_node_t *node) {
    return node && node->type == YAML_MAPPING_NODE
               ? (size_t)(node->data.mapping.pairs.top - node->data.mapping.pairs.start)
               : 0;
}

static const yaml_node_t *item_of(struct reader *reader, const yaml_node_t *node, size_t index) {
    return node_at(reader, node->data.sequence.items.start[index]);
}

static const yaml_node_t *member(struct reader *reader, const yaml_node_t *node, const char *key) {
    for (size_t i = 0; i < pairs_in(node); i++)
        if (text_is(text_of(node_at(reader, node->data.mapping.pairs.start[i].key)), key))
            return node_at(reader, node->data.mapping.pairs.start[i].value);
    return NULL;
}

static bool has_only(struct reader *reader, const yaml_node_t *node, const char *const *keys) {
    for (size_t i = 0; i < pairs_in(node); i++) {
        const yaml_node_t *key = node_at(reader, node->data.mapping.pairs.start[i].key);
        if (!text_is_any(text_of(key), keys))
            return wrong(reader, key, "there is no key `%s` here", text_of(key));
    }
    return true;
}

static bool read_count(struct reader *reader, const yaml_node_t *node, uint64_t *count) {
    return !node || units_parse_count(text_of(node), count) ||
           wrong(reader, node, "expected a whole number, not `%s`", text_of(node));
}

static bool read_switch(struct reader *reader, const yaml_node_t *node, bool *value) {
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on"};
    for (size_t i = 0; node && i < COUNT_OF(words); i++) {
        *value = i % 2;
        if (strcasecmp(text_of(node), words[i]) == 0)
            return true;
    }
    return !node || wrong(reader, node, "expected true or false, not `%s`", text_of(node));
}

static const char *filled(struct reader *reader, const char *word, const struct benchmark *each) {
    struct arena *arena = &reader->plan->arena;
    const char *const keys[] = {"{m}", "{k}", "{n}", "{warmup}", "{repeats}"};
    const uint64_t values[] = {each->m, each->k, each->n, each->warmup, each->repeats};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        word = link_fill(word, keys[i], arena_format(arena, "%llu", (unsigned long long)values[i]), arena);
    return word;
}

static bool add_benchmark(struct reader *reader, const yaml_node_t *entry, struct benchmark each, size_t combination) {
    struct arena *arena = &reader->plan->arena;
    const yaml_node_t *command = member(reader, entry, "command");
    struct words words = {0};
    bool is_sound = words_split(text_of(command), &words, arena) || wrong(reader, command, "a quote is not closed");
    vec_each (parameter, &reader->swept) {
        const yaml_node_t *values = node_at(reader, parameter->value);
        size_t count = length_of(values) ? length_of(values) : 1;
        const char *value = text_of(length_of(values) ? item_of(reader, values, combination % count) : values);
        const char *key = arena_format(arena, "{%s}", text_of(node_at(reader, parameter->key)));
        combination /= count;
        if (length_of(values))
            each.name = arena_format(arena, "%s_%s", each.name, link_safe_name(value, arena));
        vec_each (word, &words)
            *word = link_fill(*word, key, value, arena);
    }
    vec_each (word, &words)
        *word = filled(reader, *word, &each);
    is_sound =
        is_sound && (words.count || wrong(reader, command, "the command must be one text, as in ./app {m} {k} {n}"));
    vec_push(&words, NULL);
    each.command = arena_copy(arena, words.items, words.count * sizeof *words.items);
    vec_free(&words);
    vec_each (other, &reader->plan->benchmarks)
        if (text_is(other->name, each.name) && other->m == each.m && other->k == each.k && other->n == each.n)
            return wrong(reader, entry, "`%s` has the same name and shape twice, and would overwrite its own files",
                         each.name);
    vec_push(&reader->plan->benchmarks, each);
    return is_sound && (reader->plan->benchmarks.count <= MOST_BENCHMARKS ||
                        wrong(reader, entry, "more than %d benchmarks", MOST_BENCHMARKS));
}

static bool read_shape(struct reader *reader, const yaml_node_t *node, struct shapes *shapes) {
    struct shape shape = {0};
    if (length_of(node) != 3)
        return wrong(reader, node, "a shape is three numbers, [m, k, n]");
    bool read = read_count(reader, item_of(reader, node, 0), &shape.m) &&
                read_count(reader, item_of(reader, node, 1), &shape.k) &&
                read_count(reader, item_of(reader, node, 2), &shape.n);
    vec_push(shapes, shape);
    return read;
}

static bool read_family(struct reader *reader, const yaml_node_t *node, const char *name, struct shapes *shapes) {
    uint64_t least = USUAL_POWER, most = USUAL_POWER;
    if (!has_only(reader, node, (const char *const[]){"name", "min_power", "max_power", NULL}) ||
        !read_count(reader, member(reader, node, "min_power"), &least) ||
        !read_count(reader, member(reader, node, "max_power"), &most))
        return false;
    if ((least != USUAL_POWER && least > MOST_POWER) || (most != USUAL_POWER && most > MOST_POWER))
        return wrong(reader, node, "a power may be at most %d", MOST_POWER);
    size_t before = shapes->count;
    if (!shapes_add_family(shapes, name, least, most))
        return wrong(reader, node, "`%s` needs a list of shapes, or must be " SHAPE_FAMILIES, name);
    return shapes->count > before || wrong(reader, node, "min_power is above max_power");
}

/* Each item is a shape, a group with `shapes` or a family, as in torchao's files. */
static bool read_shapes(struct reader *reader, const yaml_node_t *list, struct shapes *shapes) {
    bool read = length_of(list) || wrong(reader, list, "matrix_shapes must be a list");
    for (size_t i = 0; read && i < length_of(list); i++) {
        const yaml_node_t *item = item_of(reader, list, i), *group = member(reader, item, "shapes"),
                          *name = member(reader, item, "name");
        if (!group || !length_of(group))
            read = name ? read_family(reader, item, text_of(name), shapes) : read_shape(reader, item, shapes);
        for (size_t shape = 0; read && group && shape < length_of(group); shape++)
            read = read_shape(reader, item_of(reader, group, shape), shapes);
        read =
            read && (shapes->count <= MOST_BENCHMARKS || wrong(reader, item, "more than %d shapes", MOST_BENCHMARKS));
    }
    return read;
}

/* Any key of an entry that memprof does not know is a parameter. It must be in the command, or it may be a slip. */
static bool read_parameters(struct reader *reader, const yaml_node_t *entry, const char *command,
                            size_t *combinations) {
    static const char *const keys[] = {"name",    "command",         "matrix_shapes",          "range", "warmup",
                                       "repeats", "enable_profiler", "enable_memory_profiler", NULL};
    reader->swept.count = 0;
    for (size_t i = 0; i < pairs_in(entry); i++) {
        yaml_node_pair_t pair = entry->data.mapping.pairs.start[i];
        const yaml_node_t *key = node_at(reader, pair.key), *values = node_at(reader, pair.value);
        if (text_is_any(text_of(key), keys))
            continue;
        if (!strstr(command, arena_format(&reader->plan->arena, "{%s}", text_of(key))))
            return wrong(reader, key, "there is no key `%s` here, and the command has no {%s}", text_of(key),
                         text_of(key));
        if (!length_of(values) && values->type != YAML_SCALAR_NODE)
            return wrong(reader, values, "a parameter is a value, or a list of values");
        *combinations = LESSER(*combinations * GREATER(length_of(values), 1), MOST_BENCHMARKS + 1);
        vec_push(&reader->swept, pair);
    }
    return true;
}

static bool read_entry(struct reader *reader, const yaml_node_t *entry) {
    const yaml_node_t *name = member(reader, entry, "name"), *range = member(reader, entry, "range"),
                      *list = member(reader, entry, "matrix_shapes"), *command = member(reader, entry, "command");
    if (!name || !*text_of(name) || !list || !command)
        return wrong(reader, entry, "a benchmark needs a name, a command and matrix_shapes");
    struct benchmark each = {link_safe_name(text_of(name), &reader->plan->arena),
                             arena_format(&reader->plan->arena, "%s", range ? text_of(range) : "benchmark"),
                             .warmup = 3, .repeats = 10};
    struct shapes shapes = {0};
    size_t combinations = 1;
    bool read = read_parameters(reader, entry, text_of(command), &combinations) &&
                read_count(reader, member(reader, entry, "warmup"), &each.warmup) &&
                read_count(reader, member(reader, entry, "repeats"), &each.repeats) &&
                (each.repeats || wrong(reader, entry, "repeats must be at least 1")) &&
                read_switch(reader, member(reader, entry, "enable_profiler"), &each.wants_trace) &&
                read_switch(reader, member(reader, entry, "enable_memory_profiler"), &each.wants_memory) &&
                read_shapes(reader, list, &shapes);
    vec_each (shape, &shapes) {
        each.m = shape->m;
        each.k = shape->k;
        each.n = shape->n;
        for (size_t i = 0; read && i < combinations; i++)
            read = add_benchmark(reader, entry, each, i);
    }
    vec_free(&shapes);
    return read;
}

static bool read_root(struct reader *reader, const yaml_node_t *root) {
    const yaml_node_t *list = member(reader, root, "model_params"), *folder = member(reader, root, "output_dir");
    if (!has_only(reader, root, (const char *const[]){"model_params", "output_dir", NULL}))
        return false;
    if (!list || !length_of(list))
        return fail(reader->error, "%s:1: there must be a list of benchmarks under model_params", reader->path);
    reader->plan->output_dir =
        arena_format(&reader->plan->arena, "%s", folder && *text_of(folder) ? text_of(folder) : "results");
    bool read = true;
    for (size_t i = 0; read && i < length_of(list); i++)
        read = read_entry(reader, item_of(reader, list, i));
    return read;
}

static bool not_yaml(struct reader *reader, const yaml_parser_t *parser) {
    return fail(
        reader->error, "%s:%zu: this is not YAML: %s%s", reader->path, parser->problem_mark.line + 1, parser->problem,
        parser->error == YAML_SCANNER_ERROR ? "; look for a tab, a no-break space, or a colon outside quotes" : "");
}

/* libyaml's time grows with the square of the depth, and it has no limit of its own. */
static bool is_shallow(struct reader *reader, const struct buffer *text) {
    yaml_parser_t parser;
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, (const unsigned char *)text->items, text->count);
    int depth = 0;
    for (yaml_event_t event; depth <= MOST_DEPTH && yaml_parser_parse(&parser, &event) && event.type;
         yaml_event_delete(&event))
        depth += (event.type == YAML_SEQUENCE_START_EVENT || event.type == YAML_MAPPING_START_EVENT) -
                 (event.type == YAML_SEQUENCE_END_EVENT || event.type == YAML_MAPPING_END_EVENT);
    yaml_parser_delete(&parser);
    return depth <= MOST_DEPTH ||
           fail(reader->error, "%s: this is nested past the limit of %d levels", reader->path, MOST_DEPTH);
}

static bool read_text(struct reader *reader, const struct buffer *text) {
    yaml_parser_t parser;
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, (const unsigned char *)text->items, text->count);
    bool read = yaml_parser_load(&parser, &reader->document) || not_yaml(reader, &parser);
    if (read) {
        read = read_root(reader, yaml_document_get_root_node(&reader->document));
        vec_free(&reader->swept);
        yaml_document_delete(&reader->document);
    }
    yaml_parser_delete(&parser);
    return read;
}

bool bench_plan_read(struct bench_plan *plan, const char *path, struct error *error) {
    FILE *file = fopen(path, "re");
    if (!file)
        return fail(error, "%s: %s", path, strerror(errno));
    struct reader reader = {plan, .path = path, .error = error};
    struct buffer text = {0};
    vec_reserve(&text, MOST_BYTES + 1);
    text.count = fread(text.items, 1, MOST_BYTES + 1, file);
    bool read = (!ferror(file) || fail(error, "%s: %s", path, strerror(errno))) &&
                (text.count <= MOST_BYTES ||
                 fail(error, "%s: this is past the limit of %s", path, units_bytes(MOST_BYTES).text)) &&
                is_shallow(&reader, &text) && read_text(&reader, &text);
    vec_free(&text);
    fclose(file);
    return read;
}

void bench_plan_free(struct bench_plan *plan) {
    vec_free(&plan->benchmarks);
    arena_free(&plan->arena);
}
