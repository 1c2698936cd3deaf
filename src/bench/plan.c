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
    if (node->type != YAML_SEQUENCE_NODE)
        return 0;
    return (size_t)(node->data.sequence.items.top - node->data.sequence.items.start);
}

static size_t pairs_in(const yaml_node_t *node) {
    if (!node || node->type != YAML_MAPPING_NODE)
        return 0;
    return (size_t)(node->data.mapping.pairs.top - node->data.mapping.pairs.start);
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

/* This and read_switch leave the value alone if there is no node. */
static bool read_count(struct reader *reader, const yaml_node_t *node, uint64_t *count) {
    if (node && !units_parse_count(text_of(node), count))
        return wrong(reader, node, "expected a whole number, not `%s`", text_of(node));
    return true;
}

static bool read_switch(struct reader *reader, const yaml_node_t *node, bool *value) {
    static const struct {
        const char *word;
        bool value;
    } spellings[] = {{"false", false}, {"true", true}, {"no", false}, {"yes", true}, {"off", false}, {"on", true}};
    if (!node)
        return true;
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        if (strcasecmp(text_of(node), spellings[i].word) == 0) {
            *value = spellings[i].value;
            return true;
        }
    }
    return wrong(reader, node, "expected true or false, not `%s`", text_of(node));
}

static const char *filled(struct reader *reader, const char *word, const struct benchmark *each) {
    struct arena *arena = &reader->plan->arena;
    const char *const keys[] = {"{m}", "{k}", "{n}", "{warmup}", "{repeats}"};
    const uint64_t values[] = {each->m, each->k, each->n, each->warmup, each->repeats};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        word = link_fill(word, keys[i], arena_format(arena, "%llu", (unsigned long long)values[i]), arena);
    return word;
}

/* `combination` picks one value of each list: it is a number with a digit for each, the first list's being the lowest.
 * Those values also go into the benchmark's name. */
static void fill_parameters(struct reader *reader, size_t combination, struct words *words, struct benchmark *each) {
    struct arena *arena = &reader->plan->arena;
    vec_each (parameter, &reader->swept) {
        const yaml_node_t *values = node_at(reader, parameter->value);
        const char *value = text_of(values);
        size_t count = length_of(values);
        if (count) {
            value = text_of(item_of(reader, values, combination % count));
            combination /= count;
            each->name = arena_format(arena, "%s_%s", each->name, link_safe_name(value, arena));
        }
        const char *key = arena_format(arena, "{%s}", text_of(node_at(reader, parameter->key)));
        vec_each (word, words)
            *word = link_fill(*word, key, value, arena);
    }
}

static bool read_command(struct reader *reader, const yaml_node_t *command, size_t combination,
                         struct benchmark *each) {
    struct arena *arena = &reader->plan->arena;
    struct words words = {0};
    bool quotes_are_closed = words_split(text_of(command), &words, arena);
    fill_parameters(reader, combination, &words, each);
    vec_each (word, &words)
        *word = filled(reader, *word, each);
    vec_push(&words, NULL);
    each->command = arena_copy(arena, words.items, words.count * sizeof *words.items);
    vec_free(&words);
    if (!quotes_are_closed)
        return wrong(reader, command, "a quote is not closed");
    if (!each->command[0])
        return wrong(reader, command, "the command must be one text, as in ./app {m} {k} {n}");
    return true;
}

static bool add_benchmark(struct reader *reader, const yaml_node_t *entry, struct benchmark each, size_t combination) {
    if (!read_command(reader, member(reader, entry, "command"), combination, &each))
        return false;
    vec_each (other, &reader->plan->benchmarks)
        if (text_is(other->name, each.name) && other->m == each.m && other->k == each.k && other->n == each.n)
            return wrong(reader, entry, "`%s` has the same name and shape twice, and would overwrite its own files",
                         each.name);
    if (reader->plan->benchmarks.count >= MOST_BENCHMARKS)
        return wrong(reader, entry, "more than %d benchmarks", MOST_BENCHMARKS);
    vec_push(&reader->plan->benchmarks, each);
    return true;
}

static bool read_shape(struct reader *reader, const yaml_node_t *node, struct shapes *shapes) {
    uint64_t sides[3] = {0};
    if (length_of(node) != COUNT_OF(sides))
        return wrong(reader, node, "a shape is three numbers, [m, k, n]");
    for (size_t i = 0; i < COUNT_OF(sides); i++)
        if (!read_count(reader, item_of(reader, node, i), &sides[i]))
            return false;
    vec_push(shapes, (struct shape){.m = sides[0], .k = sides[1], .n = sides[2]});
    return true;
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
    if (shapes->count == before)
        return wrong(reader, node, "min_power is above max_power");
    return true;
}

/* An item is a shape, a group with `shapes` or a family, as in torchao's files. */
static bool read_shape_item(struct reader *reader, const yaml_node_t *item, struct shapes *shapes) {
    const yaml_node_t *group = member(reader, item, "shapes");
    if (group && length_of(group)) {
        for (size_t i = 0; i < length_of(group); i++)
            if (!read_shape(reader, item_of(reader, group, i), shapes))
                return false;
        return true;
    }
    const yaml_node_t *name = member(reader, item, "name");
    if (name)
        return read_family(reader, item, text_of(name), shapes);
    return read_shape(reader, item, shapes);
}

static bool read_shapes(struct reader *reader, const yaml_node_t *list, struct shapes *shapes) {
    if (!length_of(list))
        return wrong(reader, list, "matrix_shapes must be a list");
    for (size_t i = 0; i < length_of(list); i++) {
        const yaml_node_t *item = item_of(reader, list, i);
        if (!read_shape_item(reader, item, shapes))
            return false;
        if (shapes->count > MOST_BENCHMARKS)
            return wrong(reader, item, "more than %d shapes", MOST_BENCHMARKS);
    }
    return true;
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

static bool read_settings(struct reader *reader, const yaml_node_t *entry, struct benchmark *each) {
    if (!read_count(reader, member(reader, entry, "warmup"), &each->warmup))
        return false;
    if (!read_count(reader, member(reader, entry, "repeats"), &each->repeats))
        return false;
    if (!each->repeats)
        return wrong(reader, entry, "repeats must be at least 1");
    if (!read_switch(reader, member(reader, entry, "enable_profiler"), &each->wants_trace))
        return false;
    return read_switch(reader, member(reader, entry, "enable_memory_profiler"), &each->wants_memory);
}

static bool read_entry(struct reader *reader, const yaml_node_t *entry) {
    const yaml_node_t *name = member(reader, entry, "name");
    const yaml_node_t *range = member(reader, entry, "range");
    const yaml_node_t *list = member(reader, entry, "matrix_shapes");
    const yaml_node_t *command = member(reader, entry, "command");
    if (!name || !*text_of(name) || !list || !command)
        return wrong(reader, entry, "a benchmark needs a name, a command and matrix_shapes");
    struct benchmark each = {.name = link_safe_name(text_of(name), &reader->plan->arena),
                             .range = arena_format(&reader->plan->arena, "%s", range ? text_of(range) : "benchmark"),
                             .warmup = 3,
                             .repeats = 10};
    size_t combinations = 1;
    if (!read_parameters(reader, entry, text_of(command), &combinations) || !read_settings(reader, entry, &each))
        return false;
    struct shapes shapes = {0};
    bool read = read_shapes(reader, list, &shapes);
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
    for (size_t i = 0; i < length_of(list); i++)
        if (!read_entry(reader, item_of(reader, list, i)))
            return false;
    return true;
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
        return fail(reader->error, "%s: this is nested past the limit of %d levels", reader->path, MOST_DEPTH);
    return true;
}

static bool read_text(struct reader *reader, const struct buffer *text) {
    yaml_parser_t parser;
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, (const unsigned char *)text->items, text->count);
    bool read;
    if (!yaml_parser_load(&parser, &reader->document)) {
        read = not_yaml(reader, &parser);
    } else {
        read = read_root(reader, yaml_document_get_root_node(&reader->document));
        vec_free(&reader->swept);
        yaml_document_delete(&reader->document);
    }
    yaml_parser_delete(&parser);
    return read;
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

bool bench_plan_read(struct bench_plan *plan, const char *path, struct error *error) {
    struct reader reader = {.plan = plan, .path = path, .error = error};
    struct buffer text = {0};
    bool read = load_text(path, &text, error) && is_shallow(&reader, &text) && read_text(&reader, &text);
    vec_free(&text);
    return read;
}

void bench_plan_free(struct bench_plan *plan) {
    vec_free(&plan->benchmarks);
    arena_free(&plan->arena);
}
