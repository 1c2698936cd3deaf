#include "cli/bench_plan.h"

#include <errno.h>
#include <strings.h>
#include <yaml.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/link.h"

enum { MOST_BENCHMARKS = 10000 };

struct reader {
    struct bench_plan *plan;
    yaml_document_t document;
    const char *path;
    struct error *error;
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
    const yaml_node_t *sweep = member(reader, entry, "sweep"), *command = member(reader, entry, "command");
    struct words words = {0};
    bool is_sound = cli_split(text_of(command), &words, arena) || wrong(reader, command, "a quote is not closed");
    for (size_t i = 0; i < pairs_in(sweep); i++) {
        const yaml_node_t *values = node_at(reader, sweep->data.mapping.pairs.start[i].value);
        size_t count = length_of(values) ? length_of(values) : 1;
        const char *value = text_of(length_of(values) ? item_of(reader, values, combination % count) : values);
        const char *key = arena_format(arena, "{%s}", text_of(node_at(reader, sweep->data.mapping.pairs.start[i].key)));
        combination /= count;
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

static bool read_shape(struct reader *reader, const yaml_node_t *entry, const yaml_node_t *shape,
                       struct benchmark each) {
    if (length_of(shape) != 3)
        return wrong(reader, shape, "a shape is three numbers, [m, k, n]");
    if (!read_count(reader, item_of(reader, shape, 0), &each.m) ||
        !read_count(reader, item_of(reader, shape, 1), &each.k) ||
        !read_count(reader, item_of(reader, shape, 2), &each.n))
        return false;
    const yaml_node_t *sweep = member(reader, entry, "sweep");
    size_t combinations = 1;
    for (size_t i = 0; i < pairs_in(sweep) && combinations <= MOST_BENCHMARKS; i++) {
        size_t count = length_of(node_at(reader, sweep->data.mapping.pairs.start[i].value));
        combinations *= count ? count : 1;
    }
    bool added = true;
    for (size_t i = 0; added && i < combinations; i++)
        added = add_benchmark(reader, entry, each, i);
    return added;
}

/* Each item is a shape, or a group with `shapes`, as in torchao's files. */
static bool read_shapes(struct reader *reader, const yaml_node_t *entry, const yaml_node_t *list,
                        struct benchmark each) {
    bool read = length_of(list) || wrong(reader, list, "matrix_shapes must be a list");
    for (size_t i = 0; read && i < length_of(list); i++) {
        const yaml_node_t *item = item_of(reader, list, i), *group = member(reader, item, "shapes");
        if (!group || !length_of(group))
            read = read_shape(reader, entry, item, each);
        for (size_t shape = 0; read && group && shape < length_of(group); shape++)
            read = read_shape(reader, entry, item_of(reader, group, shape), each);
    }
    return read;
}

static bool read_entry(struct reader *reader, const yaml_node_t *entry) {
    static const char *const keys[] = {
        "name",    "command",         "matrix_shapes",          "range", "sweep", "warmup",
        "repeats", "enable_profiler", "enable_memory_profiler", NULL};
    const yaml_node_t *name = member(reader, entry, "name"), *range = member(reader, entry, "range"),
                      *shapes = member(reader, entry, "matrix_shapes"), *sweep = member(reader, entry, "sweep");
    if (!has_only(reader, entry, keys))
        return false;
    if (!name || !*text_of(name) || !shapes || !member(reader, entry, "command"))
        return wrong(reader, entry, "a benchmark needs a name, a command and matrix_shapes");
    if (sweep && !pairs_in(sweep))
        return wrong(reader, sweep, "sweep maps each parameter to a list of values");
    struct benchmark each = {link_safe_name(text_of(name), &reader->plan->arena),
                             arena_format(&reader->plan->arena, "%s", range ? text_of(range) : "benchmark"),
                             .warmup = 3, .repeats = 10};
    return read_count(reader, member(reader, entry, "warmup"), &each.warmup) &&
           read_count(reader, member(reader, entry, "repeats"), &each.repeats) &&
           (each.repeats || wrong(reader, entry, "repeats must be at least 1")) &&
           read_switch(reader, member(reader, entry, "enable_profiler"), &each.wants_trace) &&
           read_switch(reader, member(reader, entry, "enable_memory_profiler"), &each.wants_memory) &&
           read_shapes(reader, entry, shapes, each);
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

bool bench_plan_read(struct bench_plan *plan, const char *path, struct error *error) {
    FILE *file = fopen(path, "re");
    if (!file)
        return fail(error, "%s: %s", path, strerror(errno));
    struct reader reader = {plan, .path = path, .error = error};
    yaml_parser_t parser;
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_file(&parser, file);
    bool read = yaml_parser_load(&parser, &reader.document);
    if (read) {
        read = read_root(&reader, yaml_document_get_root_node(&reader.document));
        yaml_document_delete(&reader.document);
    } else {
        error_set(error, "%s:%zu: this is not YAML: %s", path, parser.problem_mark.line + 1, parser.problem);
    }
    yaml_parser_delete(&parser);
    fclose(file);
    return read;
}

void bench_plan_free(struct bench_plan *plan) {
    vec_free(&plan->benchmarks);
    arena_free(&plan->arena);
}
