#include "base/vec.h"

#include "base/numbers.h"

void *vec_grow(void *items, size_t *capacity, size_t wanted, size_t item_size) {
    size_t grown = *capacity + *capacity / 2 + 8;
    *capacity = GREATER(wanted, grown);
    return xrealloc(items, *capacity, item_size);
}
