/* Lists of words, as on a command line. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

struct words {
    const char **items;
    size_t count, capacity;
};

/* `word` as it must be typed in a shell: `word` itself, or a quoted copy in `arena`. */
const char *words_quoted(const char *word, struct arena *arena);
/* All of them so, with spaces between. It lives as long as `arena`. */
const char *words_joined(const struct words *words, struct arena *arena);
/* Splits a command at spaces outside quotes. False if a quote is not closed.
 * The words are in `arena`, and are added to a list that the caller frees with vec_free. */
bool words_split(const char *command, struct words *words, struct arena *arena);
