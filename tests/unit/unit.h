/* cmocka, and a seeded source of randomness. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "tests/programs/apart.h"

#undef fail

#define TEST(name) static void name(__attribute__((unused)) void **state)

static inline uint64_t random_below(uint64_t *seed, uint64_t bound) {
    *seed = *seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (*seed >> 24) % bound;
}
