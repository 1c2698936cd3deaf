/* The size of an array, from its shape. The driver adds padding that it does not disclose. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* All levels of a mipmapped array; `is_layered` keeps the depth from halving. */
uint64_t gpu_array_bytes(uint64_t texel_bits, uint64_t width, uint64_t height, uint64_t depth, unsigned levels,
                         bool is_layered);
/* For the formats that the two vendors number alike. */
uint64_t gpu_texel_bits(unsigned format, unsigned channels);
