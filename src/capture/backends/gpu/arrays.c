#include "capture/backends/gpu/arrays.h"

#include "base/memory.h"
#include "base/numbers.h"

uint64_t gpu_texel_bits(unsigned format, unsigned channels) {
    /* Bits for each channel, or with `whole` for each texel. */
    static const struct {
        uint8_t first, last, bits;
        bool whole;
    } formats[] = {
        {0x01, 0x01, 8},        {0x08, 0x08, 8},        {0xc0, 0xc2, 8},        {0xc6, 0xc8, 8},
        {0x02, 0x02, 16},       {0x09, 0x09, 16},       {0x10, 0x10, 16},       {0xc3, 0xc5, 16},
        {0xc9, 0xcb, 16},       {0x03, 0x03, 32},       {0x0a, 0x0a, 32},       {0x20, 0x20, 32},
        {0x91, 0x92, 4, true},  {0x97, 0x98, 4, true},  {0x93, 0x9e, 8, true}, /* block-compressed */
        {0xb0, 0xb0, 12, true}, {0x9f, 0xa1, 24, true}, {0xa2, 0xa2, 16, true}, {0xa5, 0xa5, 16, true}, /* video */
        {0xb2, 0xb2, 24, true}, {0xb4, 0xb4, 24, true}, {0xb3, 0xb5, 48, true}, {0xb1, 0xb1, 64, true},
    };
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (format >= formats[i].first && format <= formats[i].last)
            return (uint64_t)formats[i].bits * (formats[i].whole ? 1 : channels);
    return 32; /* the other video and packed formats */
}

uint64_t gpu_array_bytes(uint64_t texel_bits, uint64_t width, uint64_t height, uint64_t depth, unsigned levels,
                         bool is_layered) {
    uint64_t texels = 0;
    for (unsigned level = 0; level < GREATER(levels, 1) && level < 64; level++) {
        uint64_t layers = is_layered ? depth : depth >> level;
        texels += GREATER(width >> level, 1) * GREATER(height >> level, 1) * GREATER(layers, 1);
        if ((width | height | (is_layered ? 0 : depth)) >> level <= 1)
            break;
    }
    return texels * texel_bits / 8;
}
