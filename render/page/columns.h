/* One part of the page's data: a JSON document, whose long lists of numbers lie after it as columns.
 * render/viewer/types.d.ts lists the members, and docs/viewer.md says how a part is packed. */
#pragma once

#include "base/buffer.h"
#include "base/intern.h"
#include "render/page/payload_format.h"
#include "report/fields.h"

struct packer {
    json_t *root;
    struct buffer columns;
    struct intern_table texts; /* only those that this part uses */
    struct arena arena;
};

/* The first of a part's texts. */
enum { EMPTY_TEXT };

void packer_init(struct packer *packer);
/* NULL gives the empty text. */
uint32_t packer_text(struct packer *packer, const char *text);
/* Adds the part to `out` as base64, and frees the packer. */
void packer_finish(struct packer *packer, struct buffer *out);

/* Moves the sign to the lowest bit, so that a small change of either sign is a small number. */
static inline uint64_t zigzag(uint64_t difference) {
    bool is_negative = difference >> 63;
    return is_negative ? ~(difference << 1) : difference << 1;
}

struct open_column {
    char *at; /* where its next value goes */
    unsigned flags;
    uint64_t last;
};

static inline struct open_column column_open(struct packer *packer, size_t count, unsigned flags) {
    enum { LONGEST_VALUE_BYTES = 10 };
    vec_reserve(&packer->columns, packer->columns.count + count * LONGEST_VALUE_BYTES);
    return (struct open_column){.at = packer->columns.items + packer->columns.count, .flags = flags};
}

static inline void column_put(struct open_column *column, uint64_t value) {
    uint64_t stored = column->flags & COLUMN_DELTA ? zigzag(value - column->last) : value;
    for (; stored >= 0x80; stored >>= 7)
        *column->at++ = (char)(stored | 0x80);
    *column->at++ = (char)stored;
    column->last = value;
}

void column_close(struct packer *packer, json_t *place, struct open_column column, size_t count);

/* A column of `table` with the value of an expression for each `index` below a count. */
#define COLUMN_OF_COUNT(packer, table, name, column_flags, row_count, ...)                                             \
    do {                                                                                                               \
        size_t count_ = (row_count);                                                                                   \
        struct open_column column_ = column_open(packer, count_, column_flags);                                        \
        for (size_t index = 0; index < count_; index++)                                                                \
            column_put(&column_, (uint64_t)(__VA_ARGS__));                                                             \
        column_close(packer, field_object(table, name), column_, count_);                                              \
    } while (0)

/* The same for each `row` of a vector. */
#define COLUMN(packer, table, name, column_flags, rows, ...)                                                           \
    COLUMN_OF_COUNT(packer, table, name, column_flags, (rows)->count, ({                                               \
                        const __typeof__(*(rows)->items) *row = &(rows)->items[index];                                 \
                        (__VA_ARGS__);                                                                                 \
                    }))
