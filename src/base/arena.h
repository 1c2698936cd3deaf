/* Memory that is freed all at once. A zeroed arena is empty. */
#pragma once

#include <stddef.h>

#include "base/memory.h"

struct arena {
    struct arena_chunk *chunks;
    char *next;
    size_t left;
};

/* Zeroed, and aligned to 8 bytes. */
__attribute__((returns_nonnull)) void *arena_alloc(struct arena *arena, size_t count, size_t size);
/* The copy is followed by a zero byte. */
__attribute__((returns_nonnull)) void *arena_copy(struct arena *arena, const void *bytes, size_t size);
__attribute__((returns_nonnull)) char *arena_format(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
void arena_free(struct arena *arena);

#define arena_array(arena, type, count) ((type *)arena_alloc(arena, count, sizeof(type)))
