/* Growable arrays. A zeroed one is empty. The macros evaluate `vec` more than once. */
#pragma once

#include <stdlib.h>

#include "base/memory.h"

#define VEC(type)                                                                                                      \
    struct {                                                                                                           \
        type *items;                                                                                                   \
        size_t count, capacity;                                                                                        \
    }

/* The capacity that `items` has afterwards is at least `wanted`. */
__attribute__((returns_nonnull)) void *vec_grow(void *items, size_t *capacity, size_t wanted, size_t item_size);

/* Makes room for `wanted` items. Afterwards `items` is never NULL. */
#define vec_reserve(vec, wanted)                                                                                       \
    do {                                                                                                               \
        if ((wanted) > (vec)->capacity || !(vec)->items)                                                               \
            (vec)->items = vec_grow((vec)->items, &(vec)->capacity, (wanted), sizeof *(vec)->items);                   \
    } while (0)

/* The item must not change `vec` while it is evaluated. */
#define vec_push(vec, ...)                                                                                             \
    do {                                                                                                               \
        vec_reserve(vec, (vec)->count + 1);                                                                            \
        (vec)->items[(vec)->count] = (__VA_ARGS__);                                                                    \
        (vec)->count++;                                                                                                \
    } while (0)

#define vec_last(vec) (&(vec)->items[(vec)->count - 1])

#define vec_each(item, vec)                                                                                            \
    for (__typeof__(*(vec)->items) *(item) = (vec)->items; (item) && (item) < (vec)->items + (vec)->count; (item)++)

#define vec_sort(vec, compare)                                                                                         \
    do {                                                                                                               \
        if ((vec)->count > 1)                                                                                          \
            qsort((vec)->items, (vec)->count, sizeof *(vec)->items, compare);                                          \
    } while (0)

#define vec_free(vec)                                                                                                  \
    do {                                                                                                               \
        free((vec)->items);                                                                                            \
        (vec)->items = NULL;                                                                                           \
        (vec)->count = (vec)->capacity = 0;                                                                            \
    } while (0)

/* How many items have `member` at or below `value`, in a vector that is sorted by it. */
#define vec_count_up_to(vec, member, value)                                                                            \
    ({                                                                                                                 \
        size_t low_ = 0, high_ = (vec)->count;                                                                         \
        while (low_ < high_) {                                                                                         \
            size_t middle_ = (low_ + high_) / 2;                                                                       \
            if ((vec)->items[middle_].member <= (value))                                                               \
                low_ = middle_ + 1;                                                                                    \
            else                                                                                                       \
                high_ = middle_;                                                                                       \
        }                                                                                                              \
        low_;                                                                                                          \
    })
