#include "render/charts/palette.h"

uint32_t palette_band(const struct bands *bands, size_t band) {
    /* Okabe and Ito's colours, then two of Paul Tol's: told apart with any common colour blindness. */
    static const uint32_t colors[MAX_BANDS] = {0x0072b2, 0xe69f00, 0x009e73, 0xcc79a7, 0x56b4e9,
                                               0xd55e00, 0xe8d93a, 0x5e4fa2, 0x882255};
    /* Memory with no stack is slate, so that it never looks like a line of code. */
    static const uint32_t slates[] = {0x7d8b99, 0xa9b8c6, 0x566573, 0x93a8a3};
    if (band >= bands->count || bands->items[band].site == OTHER_SITES)
        return 0xcfc9c0;
    size_t alike = 0;
    for (size_t i = 0; i < band; i++)
        if (bands->items[i].has_no_stack == bands->items[band].has_no_stack)
            alike++;
    return bands->items[band].has_no_stack ? slates[alike % COUNT_OF(slates)] : colors[alike];
}
