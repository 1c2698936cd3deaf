/* A tensor's shape and type of element, in few enough bytes to keep for each block. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { SHAPE_BYTES = 17, SHAPE_MAX_SIZES = SHAPE_BYTES - 1 };

/* One more than the number of sizes, and then each size as an unsigned LEB128. A zeroed one is unknown. */
struct shape {
    uint8_t bytes[SHAPE_BYTES];
};

/* Unknown if a size is negative, or if they do not fit. */
struct shape shape_pack(const int64_t *sizes, size_t count);
/* False for one that is unknown or damaged. */
bool shape_unpack(const struct shape *shape, uint64_t sizes[SHAPE_MAX_SIZES], size_t *count);

static inline bool shape_is_known(const struct shape *shape) {
    return shape->bytes[0] != 0;
}

/* Types are numbered as PyTorch's ScalarType is, plus one, so that 0 is unknown. These give NULL or 0 for that. */
const char *element_type_name(unsigned type);
unsigned element_type_bytes(unsigned type);
unsigned element_type_named(const char *name);
