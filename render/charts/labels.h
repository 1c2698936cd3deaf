/* Shortens a legend's labels, and keeps the part in which each differs from the one most like it. */
#pragma once

#include <stddef.h>

#include "base/arena.h"

/* Gives `labels[index]` in about `most_bytes`. It lives as long as the arena and the labels. */
const char *label_among(const char *const *labels, size_t count, size_t index, size_t most_bytes, struct arena *arena);
