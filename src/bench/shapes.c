#include "bench/shapes.h"

#include "base/text.h"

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

bool shapes_add_family(struct shapes *shapes, const char *name, uint64_t least_power, uint64_t most_power) {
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
