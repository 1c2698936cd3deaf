/* Fills in the page's markup, which is ordinary source embedded by the build.
 * `{{key}}` is a value as text, `{{&key}}` a value that is already markup, and `{{#key}}...{{/key}}` repeats for each
 * object of a list. Keys are looked up in the innermost object only. */
#pragma once

#include <jansson.h>

#include "base/buffer.h"

void template_fill(struct buffer *out, const char *template, const json_t *values);

/* Defines `const char name[]`, the zero-terminated content of a file. The path is from the top of the tree. */
#define EMBED(name, path)                                                                                              \
    __asm__(".pushsection .rodata\n" #name ":\n.incbin \"" path "\"\n.byte 0\n.popsection");                           \
    extern const char name[]
