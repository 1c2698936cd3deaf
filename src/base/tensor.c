#include "base/tensor.h"

#include "base/memory.h"
#include "base/text.h"

enum { DIGIT_BITS = 7, MORE_DIGITS = 1 << DIGIT_BITS };

struct shape shape_pack(const int64_t *sizes, size_t count) {
    struct shape shape = {.bytes = {(uint8_t)(count + 1)}};
    size_t used = 1;
    for (size_t i = 0; i < count; i++) {
        if (sizes[i] < 0)
            return (struct shape){0};
        uint64_t rest = (uint64_t)sizes[i];
        do {
            if (used == SHAPE_BYTES)
                return (struct shape){0};
            uint8_t digit = rest % MORE_DIGITS;
            rest >>= DIGIT_BITS;
            shape.bytes[used++] = rest ? digit | MORE_DIGITS : digit;
        } while (rest);
    }
    return shape;
}

bool shape_unpack(const struct shape *shape, uint64_t sizes[SHAPE_MAX_SIZES], size_t *count) {
    if (!shape_is_known(shape) || shape->bytes[0] - 1 > SHAPE_MAX_SIZES)
        return false;
    *count = shape->bytes[0] - 1U;
    size_t used = 1;
    for (size_t i = 0; i < *count; i++) {
        sizes[i] = 0;
        bool has_more = true;
        for (unsigned shift = 0; has_more; shift += DIGIT_BITS) {
            if (used == SHAPE_BYTES || shift >= 63)
                return false;
            uint8_t digit = shape->bytes[used++];
            sizes[i] |= (uint64_t)(digit % MORE_DIGITS) << shift;
            has_more = digit & MORE_DIGITS;
        }
    }
    return true;
}

/* PyTorch stores these numbers in its own files, so they do not change. */
static const struct {
    const char *name;
    uint8_t bytes;
} types[] = {
    {NULL, 0},
    {"uint8", 1},
    {"int8", 1},
    {"int16", 2},
    {"int32", 4},
    {"int64", 8},
    {"float16", 2},
    {"float32", 4},
    {"float64", 8},
    {"complex32", 4},
    {"complex64", 8},
    {"complex128", 16},
    {"bool", 1},
    {"qint8", 1},
    {"quint8", 1},
    {"qint32", 4},
    {"bfloat16", 2},
    {"quint4x2", 1},
    {"quint2x4", 1},
    {"bits1x8", 1},
    {"bits2x4", 1},
    {"bits4x2", 1},
    {"bits8", 1},
    {"bits16", 2},
    {"float8_e5m2", 1},
    {"float8_e4m3fn", 1},
    {"float8_e5m2fnuz", 1},
    {"float8_e4m3fnuz", 1},
    {"uint16", 2},
    {"uint32", 4},
    {"uint64", 8},
    {"uint1", 1},
    {"uint2", 1},
    {"uint3", 1},
    {"uint4", 1},
    {"uint5", 1},
    {"uint6", 1},
    {"uint7", 1},
    {"int1", 1},
    {"int2", 1},
    {"int3", 1},
    {"int4", 1},
    {"int5", 1},
    {"int6", 1},
    {"int7", 1},
    {"float8_e8m0fnu", 1},
    {"float4_e2m1fn_x2", 1},
};

const char *element_type_name(unsigned type) {
    return type < COUNT_OF(types) ? types[type].name : NULL;
}

unsigned element_type_bytes(unsigned type) {
    return type < COUNT_OF(types) ? types[type].bytes : 0;
}

unsigned element_type_named(const char *name) {
    for (unsigned type = 1; type < COUNT_OF(types); type++)
        if (text_is(types[type].name, name))
            return type;
    return 0;
}
