/* How one size follows a parameter, from its value in two runs or more. docs/fit.md gives the rules. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/numbers.h"

/* Attention over the patches of an image grows with the fourth power of its side. */
enum { LAW_TERMS = 5 };

/* No device has this much, and sums of such sizes do not overflow. */
#define LAW_MOST_BYTES (UINT64_C(1) << 50)

/* A polynomial in the parameter, from its constant term up. */
struct law {
    double terms[LAW_TERMS];
    double plateau; /* unless it is 0, the size stays here until the polynomial is 16 times this; see staging.h */
};

struct law_point {
    uint64_t value, size;
};

double law_at(const struct law *law, double value);
/* A whole number from 1 to LAW_MOST_BYTES. */
uint64_t law_bytes_at(const struct law *law, uint64_t value);
int law_degree(const struct law *law);

/* The power of the parameter that goes through this point. */
struct law law_of_power(struct law_point point, int power);
/* False if it has too high a degree. */
bool law_product(const struct law *one, const struct law *other, struct law *product);

/* Whether `size` is what a block of `known_size` becomes when it grows by `factor`. With `are_rounded`, both may have
 * been rounded up as PyTorch's allocator does. */
bool law_sizes_agree(uint64_t known_size, double factor, uint64_t size, bool are_rounded);

/* In the functions below there are at least two points, with different values. The law goes through the first. */

/* Finds a form so simple that it does not meet the points by chance: a power, or the power of a value that is a little
 * larger or smaller, as with a halo or a shifted label. With three points, also any straight line. */
bool law_exact(const struct law_point *points, size_t count, bool are_rounded, struct law *law);
/* The same for one dimension of a shape, which may also be a power with a few elements more or fewer. */
bool law_exact_dimension(const struct law_point *points, size_t count, struct law *law);
/* For any other points: the mix of two neighbouring powers that meets the first two. `rival` gets the nearest single
 * power, and so shows how far off the mix may be. */
struct law law_between_powers(const struct law_point *points, struct law *rival);
