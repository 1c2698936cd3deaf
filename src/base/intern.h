/* Gives each distinct run of bytes a small number, counted from 0. A zeroed table is empty. */
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "base/map.h"
#include "base/vec.h"

struct interned {
    const void *bytes; /* followed by a zero byte; never moves */
    size_t size;
};

struct intern_table {
    VEC(struct interned) all;
    struct map by_hash;
    struct arena arena;
};

uint32_t intern(struct intern_table *table, const void *bytes, size_t size);
void intern_free(struct intern_table *table);
