#include "render/charts/labels.h"

#include <ctype.h>
#include <string.h>

#include "base/numbers.h"

static size_t shared_start(const char *label, const char *other) {
    size_t length = 0;
    while (label[length] && label[length] == other[length])
        length++;
    return length;
}

/* The start of the UTF-8 character that this byte is part of. */
static int character_start(const char *label, size_t at) {
    while (at && (label[at] & 0xc0) == 0x80)
        at--;
    return (int)at;
}

static size_t word_start(const char *label, size_t at, size_t most_back) {
    for (size_t back = 0; back < most_back && at && (isalnum((unsigned char)label[at - 1]) || label[at - 1] == '_');
         back++)
        at--;
    return at;
}

const char *label_among(const char *const *labels, size_t count, size_t index, size_t most_bytes, struct arena *arena) {
    const char *label = labels[index];
    size_t length = strlen(label), half = most_bytes / 2, quarter = most_bytes / 4;
    if (length <= most_bytes)
        return label;
    size_t differs_at = 0;
    for (size_t other = 0; other < count; other++)
        if (other != index)
            differs_at = GREATER(differs_at, shared_start(label, labels[other]));

    if (differs_at + quarter / 2 < half)
        return arena_format(arena, "%.*s…%s", character_start(label, half), label,
                            label + character_start(label, length - half));
    int head = character_start(label, quarter);
    size_t from = GREATER(word_start(label, differs_at, quarter), quarter);
    if (length - from <= half + quarter)
        return arena_format(arena, "%.*s…%s", head, label, label + character_start(label, length - half - quarter));
    int middle = character_start(label, from), middle_end = character_start(label, from + half);
    return arena_format(arena, "%.*s%s%.*s…%s", head, label, middle > head ? "…" : "", middle_end - middle,
                        label + middle, label + character_start(label, length - quarter));
}
