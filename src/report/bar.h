/* Bars of bytes, drawn in characters. */
#pragma once

#include "analysis/usage/groups.h"
#include "base/terminal.h"

struct memory_bar {
    uint64_t used_bytes, reserved_bytes, capacity_bytes; /* the last two are 0 if they are not known */
    struct groups categories;                            /* of what is used; it may be empty */
    bool are_inferred;
};

/* A device's memory against its capacity, split by category, with a key below. With neither it draws nothing. */
void bar_print_memory(struct terminal *terminal, const struct memory_bar *bar);
/* One cell of a table, `columns` wide. */
void bar_print_share(struct terminal *terminal, enum style style, uint64_t bytes, uint64_t most_bytes, size_t columns);
