#include "render/charts/palette.h"

/* Okabe and Ito's colours, then two of Paul Tol's: told apart with any common colour blindness. */
enum {
    BLUE = 0x0072b2,
    ORANGE = 0xe69f00,
    GREEN = 0x009e73,
    PINK = 0xcc79a7,
    SKY = 0x56b4e9,
    VERMILION = 0xd55e00,
    YELLOW = 0xe8d93a,
    INDIGO = 0x6f5fc0,
    WINE = 0xa03368,
};

/* Memory with no name is slate, so that it never looks like a line of code or a part of a model. */
enum { SLATE = 0x7d8b99, LIGHT_SLATE = 0xa9b8c6, DARK_SLATE = 0x566573, GREEN_SLATE = 0x93a8a3, SAND = 0xcfc9c0 };

uint32_t palette_role(enum category category) {
    static const uint32_t colors[CATEGORIES] = {
        [CATEGORY_UNKNOWN] = LIGHT_SLATE,   [CATEGORY_PARAMETERS] = BLUE,    [CATEGORY_OPTIMIZER_STATE] = INDIGO,
        [CATEGORY_GRADIENTS] = PINK,        [CATEGORY_ACTIVATIONS] = ORANGE, [CATEGORY_TEMPORARIES] = GREEN,
        [CATEGORY_OUTSIDE] = DARK_SLATE,    [CATEGORY_BUFFERS] = SAND,       [CATEGORY_INPUTS] = YELLOW,
        [CATEGORY_AUTOCAST] = SKY,          [CATEGORY_KV_CACHE] = VERMILION, [CATEGORY_COMMUNICATION] = WINE,
        [CATEGORY_WORKSPACES] = GREEN_SLATE};
    return colors[category];
}

uint32_t palette_band(const struct bands *bands, size_t band) {
    static const uint32_t colors[MOST_COLORED] = {BLUE, ORANGE, GREEN, PINK, SKY, VERMILION, YELLOW, INDIGO, WINE};
    static const uint32_t slates[] = {SLATE, LIGHT_SLATE, DARK_SLATE, GREEN_SLATE};
    if (band >= bands->count || bands->items[band].key == KEY_OF_OTHERS)
        return SAND;
    if (bands->by == COLORING_ROLE)
        return palette_role(bands->items[band].key);
    size_t alike = 0;
    for (size_t i = 0; i < band; i++)
        if (bands->items[i].is_nameless == bands->items[band].is_nameless)
            alike++;
    return bands->items[band].is_nameless ? slates[alike % COUNT_OF(slates)] : colors[alike];
}

uint32_t palette_phase(enum phase phase) {
    static const uint32_t colors[PHASES] = {
        [PHASE_FORWARD] = 0xf3d391, [PHASE_BACKWARD] = 0xe8bfd6, [PHASE_OPTIMIZER] = 0xc3bce8};
    return colors[phase];
}
