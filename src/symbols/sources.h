/* The lines of source files, each file read once. A zeroed cache is empty. */
#pragma once

#include "base/arena.h"
#include "base/map.h"

/* The lines have no white space at either end. Line 1 is the first item. */
struct source {
    const char **lines;
    size_t count; /* 0 if the file cannot be read */
};

struct sources {
    struct map by_path;
    struct arena arena;
};

/* It lives as long as the cache. */
const struct source *sources_read(struct sources *sources, const char *path);
void sources_free(struct sources *sources);

/* `expected` if that line has this text; else the only line that has; else 0. */
uint32_t source_find_line(const struct source *source, const char *text, uint32_t expected);
