#include "analysis/fit/law.h"

#include <math.h>

#include "analysis/replay/allocator.h"

/* Halos, padding and special tokens add or take no more than this. */
enum { MOST_SHIFT = 8, BLOCK_ROUNDING_BYTES = 512, PLATEAU_LENGTH = 16 };

double law_at(const struct law *law, double value) {
    double size = 0;
    for (int power = LAW_TERMS - 1; power >= 0; power--)
        size = size * value + law->terms[power];
    return law->plateau > 0 ? fmin(size, fmax(law->plateau, size / PLATEAU_LENGTH)) : size;
}

uint64_t law_bytes_at(const struct law *law, uint64_t value) {
    return (uint64_t)(fmin(fmax(law_at(law, (double)value), 1), (double)LAW_MOST_BYTES) + 0.5);
}

int law_degree(const struct law *law) {
    int degree = LAW_TERMS - 1;
    while (degree && law->terms[degree] == 0)
        degree--;
    return degree;
}

struct law law_of_power(struct law_point point, int power) {
    struct law law = {0};
    law.terms[power] = (double)point.size / pow((double)point.value, power);
    return law;
}

bool law_product(const struct law *one, const struct law *other, struct law *product) {
    int one_degree = law_degree(one), other_degree = law_degree(other);
    if (one_degree + other_degree >= LAW_TERMS)
        return false;
    struct law result = {0};
    for (int i = 0; i <= one_degree; i++)
        for (int j = 0; j <= other_degree; j++)
            result.terms[i + j] += one->terms[i] * other->terms[j];
    *product = result;
    return true;
}

/* A large block takes in the rest of its hole, where that is too small to split off. */
static double most_rounding(uint64_t size) {
    if (size <= ALLOCATOR_MOST_SMALL_BLOCK)
        return BLOCK_ROUNDING_BYTES - 1;
    return fmin((double)ALLOCATOR_MOST_SMALL_BLOCK, (double)size / 4);
}

bool law_sizes_agree(uint64_t known_size, double factor, uint64_t size, bool are_rounded) {
    double excess = (double)size - (double)known_size * factor;
    if (!are_rounded)
        return fabs(excess) <= (double)size * 1e-12;
    return excess <= most_rounding(size) && -excess <= most_rounding(known_size) * factor;
}

static bool meets_all(const struct law *law, const struct law_point *points, size_t count, bool are_rounded) {
    double first = law_at(law, (double)points[0].value);
    for (size_t i = 1; i < count; i++)
        if (!law_sizes_agree(points[0].size, law_at(law, (double)points[i].value) / first, points[i].size, are_rounded))
            return false;
    return true;
}

static bool find_power(const struct law_point *points, size_t count, bool are_rounded, struct law *law) {
    for (int power = 0; power < LAW_TERMS; power++) {
        *law = law_of_power(points[0], power);
        if (!meets_all(law, points, count, are_rounded))
            continue;
        /* Sizes are only ever rounded up, so the least is the nearest to what was asked for. */
        for (size_t i = 1; are_rounded && i < count; i++)
            law->terms[power] = fmin(law->terms[power], law_of_power(points[i], power).terms[power]);
        return true;
    }
    return false;
}

/* A shift that is large beside the values would meet any points. */
static int most_shift(uint64_t one, uint64_t other) {
    uint64_t least = LESSER(one, other);
    return (int)LESSER(least / 4, MOST_SHIFT);
}

static bool find_shifted_power(const struct law_point *points, size_t count, struct law *law) {
    int most = most_shift(points[0].value, points[1].value);
    for (int shift = -most; shift <= most; shift++) {
        double base = (double)points[0].value + shift;
        struct law factor = {{shift / base, 1 / base}};
        *law = law_of_power(points[0], 0);
        while (law_product(law, &factor, law))
            if (meets_all(law, points, count, false))
                return true;
    }
    return false;
}

/* The law with only these two powers that goes through the first two points. */
static struct law mix_of(const struct law_point *points, int lower, int higher) {
    double ratio = (double)points[1].value / (double)points[0].value;
    double higher_part = ((double)points[1].size - (double)points[0].size * pow(ratio, lower)) /
                         (pow(ratio, higher) - pow(ratio, lower));
    struct law law = {0};
    law.terms[higher] = higher_part / pow((double)points[0].value, higher);
    law.terms[lower] = ((double)points[0].size - higher_part) / pow((double)points[0].value, lower);
    return law;
}

/* Two powers always meet two points, so only a third shows anything. */
static bool find_mix(const struct law_point *points, size_t count, struct law *law) {
    for (int higher = 1; count > 2 && higher < LAW_TERMS; higher++) {
        for (int lower = 0; lower < higher; lower++) {
            *law = mix_of(points, lower, higher);
            if (law->terms[higher] > 0 && meets_all(law, points, count, false))
                return true;
        }
    }
    return false;
}

bool law_exact(const struct law_point *points, size_t count, bool are_rounded, struct law *law) {
    return find_power(points, count, are_rounded, law) || find_shifted_power(points, count, law) ||
           find_mix(points, count, law);
}

bool law_exact_dimension(const struct law_point *points, size_t count, struct law *law) {
    if (law_exact(points, count, false, law))
        return true;
    int most = most_shift(points[0].size, points[1].size);
    for (int power = 1; power < LAW_TERMS; power++) {
        *law = mix_of(points, 0, power);
        double extra = law->terms[0];
        if (fabs(extra) < most + 0.5 && fabs(extra - round(extra)) < 1e-6 && meets_all(law, points, count, false))
            return true;
    }
    return false;
}

struct law law_between_powers(const struct law_point *points, struct law *rival) {
    double exponent =
        log((double)points[1].size / (double)points[0].size) / log((double)points[1].value / (double)points[0].value);
    /* What shrinks cannot go on doing so. It stays as it is, or comes back to the larger of its sizes. */
    if (exponent < 0) {
        *rival = (struct law){{(double)GREATER(points[0].size, points[1].size)}};
        return law_of_power(points[0], 0);
    }
    /* A jump that no power explains is a change of method, which says nothing of what follows. */
    if (exponent > LAW_TERMS - 1) {
        *rival = law_of_power(points[0], 0);
        return law_of_power(points[0], 1);
    }
    int lower = LESSER((int)exponent, LAW_TERMS - 2);
    *rival = law_of_power(points[0], (int)lround(exponent));
    return mix_of(points, lower, lower + 1);
}
