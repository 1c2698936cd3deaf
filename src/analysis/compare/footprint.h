/* All that a comparison needs of one device of one run, in a form that outlives the profile. */
#pragma once

#include "analysis/compare/shapes.h"
#include "analysis/usage/groups.h"

/* Lines and offsets move from build to build, and a build without -g has no files, so a site's key is kept in parts. */
struct footprint_site {
    const char *function; /* its key before any split, written with only the names of functions */
    const char *file;     /* of that function, without its folder; "" if unknown */
    const char *family;   /* the two together, for people */
    const char *calls;    /* its whole key, written with only the names of functions */
    const char *caller_file;
    uint64_t positions[4]; /* the lines or offsets of its places, from the outermost in */
    const char *label;
    uint64_t bytes; /* at the peak */
};

/* By their members, but for the label and the bytes. */
int footprint_site_order(const struct footprint_site *a, const struct footprint_site *b);

/* The sites are in the order of their members. */
struct footprint {
    uint64_t peak_bytes, peak_reserved_bytes;
    bool lacks_reserved;
    bool lacks_history; /* so its peaks are only what was in use when the file was saved */
    bool is_partial;    /* a whole run's peaks may be higher */
    struct footprint_site *items;
    size_t count;
    struct groups categories, modules; /* of the peak, in the order of their names; empty unless they were recorded */
    struct largest_tensor largest[CATEGORIES]; /* of the whole history; likewise */
    uint32_t kind;                             /* of its device */
    int32_t index;
    int64_t rank;           /* of its process; -1 if none */
    struct pause unix_time; /* when that ran; 0 and 0 if unknown */
};

/* It lives as long as `store`, in which the ranks of a job share their texts. */
struct footprint footprint_of(const struct profile *profile, const struct sites *sites, const struct device *device,
                              struct intern_table *store);
/* A copy that lives as long as `store`. */
struct footprint footprint_copy(struct footprint footprint, struct intern_table *store);
