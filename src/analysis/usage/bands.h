/* The coloured bands of a picture: the few roles, modules, sites or streams that get a colour, and the rest. */
#pragma once

#include "analysis/usage/catalog.h"

enum coloring { COLORING_ROLE, COLORING_MODULE, COLORING_SITE, COLORING_STREAM, COLORINGS };
/* Ends with NULL. */
extern const char *const coloring_names[COLORINGS + 1];

/* NULL if the device can be coloured that way, and else why not. */
const char *coloring_obstacle(const struct catalog *catalog, enum coloring by);
/* By role where most of the peak has one, and else by site. */
enum coloring coloring_usual(const struct catalog *catalog);

/* Each role has a colour of its own. Of the other kinds, only so many get one. */
enum { MAX_BANDS = CATEGORIES, MOST_COLORED = 9 };
#define KEY_OF_OTHERS UINT32_MAX

/* They live as long as the subject's arena. */
struct bands {
    const struct catalog *catalog;
    enum coloring by;
    size_t count;
    struct band {
        uint32_t key; /* a category or a site, where the bands are of those; KEY_OF_OTHERS for the rest */
        const char *label;
        uint64_t peak_bytes;  /* if the peak's blocks are not known, only a site's is that of the peak */
        bool is_nameless;     /* memory with no stack, or in no module */
    } items[MAX_BANDS];       /* by share of the peak, the others last */
    uint8_t order[MAX_BANDS]; /* from the bottom up: the steadiest first, so that the rest keep their shape */
    uint8_t *of_row;          /* for each row of the catalog */
    uint8_t *of_site;         /* NULL unless they are by site */
};

struct bands bands_choose(const struct catalog *catalog, enum coloring by);

/* What one stack holds of one band. */
struct band_share {
    stack_id stack;
    uint8_t band;
    uint64_t bytes;
};

struct band_shares {
    struct band_share *items;
    size_t count;
};

/* Largest first. At NO_MOMENT there are none, unless the bands are by site or the peak's blocks were kept. */
struct band_shares bands_live(const struct bands *bands, size_t moment);

/* "stream 7". A number that is an address is written as one. */
const char *stream_label(uint64_t stream, struct arena *arena);
