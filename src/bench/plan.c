#include "bench/plan.h"

#include <ctype.h>
#include <strings.h>

#include "base/numbers.h"
#include "base/text.h"
#include "base/words.h"
#include "bench/shapes.h"
#include "share/link.h"

enum { MOST_BENCHMARKS = 10000 };

struct parameter {
    const char *key;
    const yaml_node_t *values; /* one, or a list */
};

struct reader {
    struct bench_plan *plan;
    struct yaml_file *file;
    const yaml_node_t *mode;     /* the value of benchmark_mode, or NULL */
    struct words recipes;        /* all but the baseline */
    VEC(struct parameter) swept; /* of the entry that is being read */
};

static const char *const common_keys[] = {"name",    "command",         "matrix_shapes",          "range", "warmup",
                                          "repeats", "enable_profiler", "enable_memory_profiler", NULL};
static const char *const model_keys[] = {
    "model_type", "high_precision_dtype", "device", "use_torch_compile", "torch_compile_mode", "compile", NULL};

static const char *kept(struct reader *reader, const char *text) {
    return arena_format(&reader->plan->arena, "%s", text);
}

static void leave_out(struct reader *reader, const yaml_node_t *node, const char *what, const char *reason) {
    vec_push(&reader->plan->remarks,
             arena_format(&reader->plan->arena, "%s:%zu: `%.*s` is left out: %s", reader->file->path,
                          node->start_mark.line + 1, (int)text_printable_size(what, strlen(what)), what, reason));
}

/* The letters of every script stay, since none has a meaning to a file system or a shell. */
static const char *file_name_of(const char *name, struct arena *arena) {
    char *safe = arena_copy(arena, name, strlen(name));
    for (char *at = safe; *at; at++)
        if (isascii(*at) && !isalnum((unsigned char)*at) && *at != '.' && *at != '_')
            *at = '-';
    return safe;
}

static bool add_benchmark(struct reader *reader, const yaml_node_t *entry, struct benchmark each) {
    if (text_printable_size(each.name, strlen(each.name)) < strlen(each.name))
        return node_wrong(reader->file, entry, "the values in a list go into the name, so each must be one line");
    each.file_name = file_name_of(each.name, &reader->plan->arena);
    vec_each (other, &reader->plan->benchmarks)
        if (other->m == each.m && other->k == each.k && other->n == each.n && text_is(other->file_name, each.file_name))
            return node_wrong(reader->file, entry,
                              "`%s` has the same name and shape twice, and would overwrite its own files",
                              each.file_name);
    if (reader->plan->benchmarks.count >= MOST_BENCHMARKS)
        return node_wrong(reader->file, entry, "more than %d benchmarks", MOST_BENCHMARKS);
    vec_push(&reader->plan->benchmarks, each);
    return true;
}

/* ---- An entry with a command ---- */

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
        const char *value = node_text(parameter->values);
        size_t count = node_item_count(parameter->values);
        if (count) {
            value = node_text(node_item(reader->file, parameter->values, combination % count));
            combination /= count;
            each->name = arena_format(arena, "%s_%s", each->name, value);
        }
        vec_each (word, words)
            *word = link_fill(*word, parameter->key, value, arena);
    }
}

static bool read_command(struct reader *reader, const yaml_node_t *command, size_t combination,
                         struct benchmark *each) {
    struct arena *arena = &reader->plan->arena;
    struct words words = {0};
    bool quotes_are_closed = words_split(node_text(command), &words, arena);
    fill_parameters(reader, combination, &words, each);
    vec_each (word, &words)
        *word = filled(reader, *word, each);
    vec_push(&words, NULL);
    each->command = arena_copy(arena, words.items, words.count * sizeof *words.items);
    vec_free(&words);
    if (!quotes_are_closed)
        return node_wrong(reader->file, command, "a quote is not closed");
    if (!each->command[0])
        return node_wrong(reader->file, command, "the command must be one text, as in ./app {m} {k} {n}");
    return true;
}

/* Any key of an entry that memprof does not know is a parameter. It must be in the command, or it may be a slip. */
static bool read_parameters(struct reader *reader, const yaml_node_t *entry, const char *command) {
    struct yaml_file *file = reader->file;
    reader->swept.count = 0;
    for (size_t i = 0; i < node_pair_count(entry); i++) {
        const yaml_node_t *key = node_key(file, entry, i), *values = node_value(file, entry, i);
        const char *name = node_text(key);
        if (text_is_any(name, common_keys))
            continue;
        struct parameter parameter = {arena_format(&reader->plan->arena, "{%s}", name), values};
        bool is_used = strstr(command, parameter.key) != NULL;
        if (!is_used && text_is_any(name, model_keys))
            leave_out(reader, key, name, "the command has no place for it");
        else if (!is_used)
            return node_wrong(file, key, "there is no key `%s` here, and the command has no {%s}", name, name);
        else if (!node_item_count(values) && values->type != YAML_SCALAR_NODE)
            return node_wrong(file, values, "a parameter is a value, or a list of values");
        else
            vec_push(&reader->swept, parameter);
    }
    return true;
}

static bool add_commands(struct reader *reader, const yaml_node_t *entry, const struct benchmark *shaped) {
    size_t combinations = 1;
    vec_each (parameter, &reader->swept)
        combinations = LESSER(combinations * GREATER(node_item_count(parameter->values), 1), MOST_BENCHMARKS + 1);
    const yaml_node_t *command = node_member(reader->file, entry, "command");
    for (size_t i = 0; i < combinations; i++) {
        struct benchmark each = *shaped;
        if (!read_command(reader, command, i, &each) || !add_benchmark(reader, entry, each))
            return false;
    }
    return true;
}

static bool read_command_entry(struct reader *reader, const yaml_node_t *entry, const yaml_node_t *command) {
    if (!node_member(reader->file, entry, "name"))
        return node_wrong(reader->file, entry, "a benchmark with a command needs a name");
    if (reader->recipes.count)
        leave_out(reader, command, "quantization_config_recipe_names", "a command of your own cannot be quantized");
    return read_parameters(reader, entry, node_text(command));
}

/* ---- An entry with a built-in model ---- */

/* Leaves `text` alone if the key is missing or has no value. */
static bool read_text(struct reader *reader, const yaml_node_t *entry, const char *key, const char **text) {
    const yaml_node_t *node = node_member(reader->file, entry, key);
    if (node_is_null(node))
        return true;
    if (!node_read_line(reader->file, node, text))
        return false;
    *text = kept(reader, *text);
    return true;
}

/* torchao has had a switch beside the mode, then the mode alone, and in its README one key for both. */
static bool read_compile_mode(struct reader *reader, const yaml_node_t *entry, struct model *model) {
    const char *mode = NULL;
    if (!read_text(reader, entry, "compile", &mode) || !read_text(reader, entry, "torch_compile_mode", &mode))
        return false;
    bool compiles = mode && strcasecmp(mode, "false") != 0;
    bool names_mode = compiles && strcasecmp(mode, "true") != 0;
    if (!node_read_switch(reader->file, node_member(reader->file, entry, "use_torch_compile"), &compiles))
        return false;
    if (compiles)
        model->compile_mode = names_mode ? mode : "default";
    return true;
}

/* The defaults are torchao's. So is passing over an unknown key. */
static bool read_model_entry(struct reader *reader, const yaml_node_t *entry, struct model *model) {
    if (!node_is_null(reader->mode) && !text_is(node_text(reader->mode), "inference"))
        return node_wrong(reader->file, reader->mode,
                          "the built-in models, like torchao's, have only the benchmark_mode `inference`");
    for (size_t i = 0; i < node_pair_count(entry); i++) {
        const yaml_node_t *key = node_key(reader->file, entry, i);
        if (!text_is_any(node_text(key), common_keys) && !text_is_any(node_text(key), model_keys))
            leave_out(reader, key, node_text(key), "a benchmark with no command has no such key");
    }
    *model = (struct model){.type = "linear", .dtype = "torch.bfloat16", .device = "cpu"};
    return read_text(reader, entry, "model_type", &model->type) &&
           read_text(reader, entry, "high_precision_dtype", &model->dtype) &&
           read_text(reader, entry, "device", &model->device) && read_compile_mode(reader, entry, model);
}

/* The model is always timed unquantized too, for comparison. */
static bool add_models(struct reader *reader, const yaml_node_t *entry, const struct benchmark *baseline) {
    if (!add_benchmark(reader, entry, *baseline))
        return false;
    vec_each (recipe, &reader->recipes) {
        struct benchmark each = *baseline;
        each.name = arena_format(&reader->plan->arena, "%s_%s", baseline->name, *recipe);
        each.model.recipe = *recipe;
        if (!add_benchmark(reader, entry, each))
            return false;
    }
    return true;
}

/* ---- Any entry, and the file ---- */

static bool read_settings(struct reader *reader, const yaml_node_t *entry, struct benchmark *each) {
    struct yaml_file *file = reader->file;
    if (!node_read_line(file, node_member(file, entry, "name"), &each->name))
        return false;
    each->name = kept(reader, each->name);
    if (!read_text(reader, entry, "range", &each->range))
        return false;
    if (!node_read_count(file, node_member(file, entry, "warmup"), &each->warmup))
        return false;
    if (!node_read_count(file, node_member(file, entry, "repeats"), &each->repeats))
        return false;
    if (!each->repeats)
        return node_wrong(file, entry, "repeats must be at least 1");
    if (!node_read_switch(file, node_member(file, entry, "enable_profiler"), &each->wants_trace))
        return false;
    return node_read_switch(file, node_member(file, entry, "enable_memory_profiler"), &each->wants_memory);
}

static bool read_entry(struct reader *reader, const yaml_node_t *entry) {
    const yaml_node_t *list = node_member(reader->file, entry, "matrix_shapes");
    const yaml_node_t *command = node_member(reader->file, entry, "command");
    if (!list)
        return node_wrong(reader->file, entry, "a benchmark needs matrix_shapes");
    struct benchmark each = {.range = "benchmark", .warmup = 3, .repeats = 10};
    bool read = command ? read_command_entry(reader, entry, command) : read_model_entry(reader, entry, &each.model);
    /* Only a built-in model may lack a name of its own. */
    each.name = each.model.type;
    if (!read || !read_settings(reader, entry, &each))
        return false;
    struct shapes shapes = {0};
    read = shapes_read(reader->file, list, &shapes);
    for (size_t i = 0; read && i < shapes.count; i++) {
        each.m = shapes.items[i].m;
        each.k = shapes.items[i].k;
        each.n = shapes.items[i].n;
        read = command ? add_commands(reader, entry, &each) : add_models(reader, entry, &each);
    }
    vec_free(&shapes);
    return read;
}

static bool has_word(const struct words *words, const char *word) {
    vec_each (each, words)
        if (text_is(*each, word))
            return true;
    return false;
}

/* Adds each name once, and none for the baseline. A list whose items are all commented out has no value. */
static bool read_recipes(struct reader *reader, const yaml_node_t *list, struct words *recipes) {
    if (!node_is_null(list) && list->type != YAML_SEQUENCE_NODE)
        return node_wrong(reader->file, list, "expected a list of recipes");
    for (size_t i = 0; i < node_item_count(list); i++) {
        const yaml_node_t *item = node_item(reader->file, list, i);
        const char *recipe = "baseline";
        if (!node_is_null(item) && !node_read_line(reader->file, item, &recipe))
            return false;
        if (!text_is(recipe, "baseline") && !has_word(recipes, recipe))
            vec_push(recipes, kept(reader, recipe));
    }
    return true;
}

static bool read_sparsity(struct reader *reader, const yaml_node_t *list) {
    struct words recipes = {0};
    bool read = read_recipes(reader, list, &recipes);
    vec_each (recipe, &recipes)
        leave_out(reader, list, *recipe, "memprof has no recipes for sparsity");
    vec_free(&recipes);
    return read;
}

static bool read_root(struct reader *reader, const yaml_node_t *root) {
    static const char *const keys[] = {"model_params",
                                       "output_dir",
                                       "benchmark_mode",
                                       "quantization_config_recipe_names",
                                       "sparsity_config_recipe_names",
                                       NULL};
    struct yaml_file *file = reader->file;
    const yaml_node_t *list = node_member(file, root, "model_params");
    if (!node_has_only(file, root, keys))
        return false;
    if (!node_item_count(list) && !node_pair_count(list))
        return fail(file->error, "%s:1: there must be a list of benchmarks under model_params", file->path);
    reader->mode = node_member(file, root, "benchmark_mode");
    reader->plan->output_dir = "results";
    if (!read_text(reader, root, "output_dir", &reader->plan->output_dir) ||
        !read_recipes(reader, node_member(file, root, "quantization_config_recipe_names"), &reader->recipes) ||
        !read_sparsity(reader, node_member(file, root, "sparsity_config_recipe_names")))
        return false;
    /* The example in torchao's README has one entry, and no list around it. */
    if (node_pair_count(list))
        return read_entry(reader, list);
    for (size_t i = 0; i < node_item_count(list); i++)
        if (!read_entry(reader, node_item(file, list, i)))
            return false;
    return true;
}

bool bench_plan_read(struct bench_plan *plan, const char *path, struct error *error) {
    struct yaml_file file;
    if (!nodes_load(&file, path, error))
        return false;
    struct reader reader = {.plan = plan, .file = &file};
    bool read = read_root(&reader, yaml_document_get_root_node(&file.document));
    vec_free(&reader.swept);
    vec_free(&reader.recipes);
    nodes_free(&file);
    return read;
}

void bench_plan_free(struct bench_plan *plan) {
    vec_free(&plan->benchmarks);
    vec_free(&plan->remarks);
    arena_free(&plan->arena);
}
