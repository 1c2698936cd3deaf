#include "bench/shapes.h"

#include "base/text.h"

#define SHAPE_FAMILIES                                                                                                 \
    "pow2, pow2_extended, small_sweep, sweep, llama, llama4, deepseek_v3_236b, deepseek_v3_671b, qwen3_32b or "        \
    "gemma3_27b"
/* Stands for the family's own default. */
#define USUAL_POWER UINT64_MAX
enum { MOST_POWER = 32, MOST_SHAPES = 10000 };

/* Each of these adds the shapes that have one value of `m`. `least` and `most` are the family's range of sides. */
static void add_cube(struct shapes *shapes, uint64_t side, uint64_t least, uint64_t most) {
    (void)least;
    (void)most;
    vec_push(shapes, (struct shape){side, side, side});
}

static void add_two_cubes(struct shapes *shapes, uint64_t side, uint64_t least, uint64_t most) {
    add_cube(shapes, side, least, most);
    add_cube(shapes, side + side / 2, least, most);
}

static void add_all(struct shapes *shapes, uint64_t m, uint64_t least, uint64_t most) {
    for (uint64_t k = least; k <= most; k *= 2)
        for (uint64_t n = least; n <= most; n *= 2)
            vec_push(shapes, (struct shape){m, k, n});
}

static void add_rising(struct shapes *shapes, uint64_t m, uint64_t least, uint64_t most) {
    (void)least;
    for (uint64_t k = m; k <= most; k *= 2)
        for (uint64_t n = k; n <= most; n *= 2)
            vec_push(shapes, (struct shape){m, k, n});
}

/* The weights of Llama 2 70B on one of eight GPUs, for `m` tokens. */
static void add_llama(struct shapes *shapes, uint64_t m, uint64_t least, uint64_t most) {
    static const uint64_t weights[][2] = {{8192, 1280}, {1024, 8192}, {8192, 7168}, {3584, 8192}};
    (void)least;
    (void)most;
    for (size_t i = 0; i < COUNT_OF(weights); i++)
        vec_push(shapes, (struct shape){m, weights[i][0], weights[i][1]});
}

/* Adds a family's shapes, from 2 to the first power up to 2 to the second. False if there is no such family. */
static bool add_family(struct shapes *shapes, const char *name, uint64_t least_power, uint64_t most_power) {
    static const struct family {
        const char *name;
        uint64_t least_power, most_power;
        void (*add)(struct shapes *shapes, uint64_t m, uint64_t least, uint64_t most);
    } families[] = {{"pow2", 10, 14, add_cube},
                    {"pow2_extended", 10, 14, add_two_cubes},
                    {"small_sweep", 10, 14, add_rising},
                    {"sweep", 8, 15, add_all},
                    {"llama", 14, 14, add_llama}};
    for (const struct family *family = families; family < families + COUNT_OF(families); family++) {
        if (!text_is(name, family->name))
            continue;
        uint64_t least = UINT64_C(1) << (least_power == USUAL_POWER ? family->least_power : least_power);
        uint64_t most = UINT64_C(1) << (most_power == USUAL_POWER ? family->most_power : most_power);
        for (uint64_t m = least; m <= most; m *= 2)
            family->add(shapes, m, least, most);
        return true;
    }
    return false;
}

/* Each of a model's weights, for two numbers of tokens. False if there is no such model. */
static bool add_model_family(struct shapes *shapes, const char *name) {
    static const uint64_t tokens[] = {16384, 128000};
    static const struct {
        const char *model;
        uint64_t k, n;
    } weights[] = {
        {"llama4", 8192, 5120},           {"llama4", 8192, 8192},           {"llama4", 8192, 1024},
        {"deepseek_v3_236b", 1536, 5120}, {"deepseek_v3_236b", 7168, 7168}, {"deepseek_v3_671b", 2048, 7168},
        {"deepseek_v3_671b", 7168, 7168}, {"qwen3_32b", 5120, 5120},        {"qwen3_32b", 5120, 640},
        {"gemma3_27b", 4096, 4096},       {"gemma3_27b", 4096, 1024},
    };
    size_t before = shapes->count;
    for (size_t t = 0; t < COUNT_OF(tokens); t++)
        for (size_t w = 0; w < COUNT_OF(weights); w++)
            if (text_is(name, weights[w].model))
                vec_push(shapes, (struct shape){tokens[t], weights[w].k, weights[w].n});
    return shapes->count > before;
}

static bool read_shape(struct yaml_file *file, const yaml_node_t *node, struct shapes *shapes) {
    uint64_t sides[3] = {0};
    if (node_item_count(node) != COUNT_OF(sides))
        return node_wrong(file, node, "a shape is three numbers, [m, k, n]");
    for (size_t i = 0; i < COUNT_OF(sides); i++)
        if (!node_read_count(file, node_item(file, node, i), &sides[i]))
            return false;
    vec_push(shapes, (struct shape){.m = sides[0], .k = sides[1], .n = sides[2]});
    return true;
}

static bool read_family(struct yaml_file *file, const yaml_node_t *node, const char *name, struct shapes *shapes) {
    uint64_t least = USUAL_POWER, most = USUAL_POWER;
    if (!node_has_only(file, node, (const char *const[]){"name", "min_power", "max_power", NULL}) ||
        !node_read_count(file, node_member(file, node, "min_power"), &least) ||
        !node_read_count(file, node_member(file, node, "max_power"), &most))
        return false;
    if ((least != USUAL_POWER && least > MOST_POWER) || (most != USUAL_POWER && most > MOST_POWER))
        return node_wrong(file, node, "a power may be at most %d", MOST_POWER);
    size_t before = shapes->count;
    if (!add_family(shapes, name, least, most) && !add_model_family(shapes, name))
        return node_wrong(file, node, "`%s` needs a list of shapes, or must be " SHAPE_FAMILIES, name);
    if (shapes->count == before)
        return node_wrong(file, node, "min_power is above max_power");
    return true;
}

/* An item is a shape, a group with `shapes` or a family, as in torchao's files. */
static bool read_shape_item(struct yaml_file *file, const yaml_node_t *item, struct shapes *shapes) {
    const yaml_node_t *group = node_member(file, item, "shapes");
    if (group && node_item_count(group)) {
        for (size_t i = 0; i < node_item_count(group); i++)
            if (!read_shape(file, node_item(file, group, i), shapes))
                return false;
        return true;
    }
    const yaml_node_t *name = node_member(file, item, "name");
    if (name)
        return read_family(file, item, node_text(name), shapes);
    return read_shape(file, item, shapes);
}

/* Families overlap: torchao's own file asks for both pow2 and pow2_extended. */
static void drop_repeats(struct shapes *shapes) {
    size_t kept = 0;
    vec_each (shape, shapes) {
        size_t same = 0;
        while (same < kept && memcmp(&shapes->items[same], shape, sizeof *shape) != 0)
            same++;
        if (same == kept)
            shapes->items[kept++] = *shape;
    }
    shapes->count = kept;
}

bool shapes_read(struct yaml_file *file, const yaml_node_t *list, struct shapes *shapes) {
    if (!node_item_count(list))
        return node_wrong(file, list, "matrix_shapes must be a list");
    for (size_t i = 0; i < node_item_count(list); i++) {
        const yaml_node_t *item = node_item(file, list, i);
        if (!read_shape_item(file, item, shapes))
            return false;
        if (shapes->count > MOST_SHAPES)
            return node_wrong(file, item, "more than %d shapes", MOST_SHAPES);
    }
    drop_repeats(shapes);
    return true;
}
