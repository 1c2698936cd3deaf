/* Fills in the page's markup, which is ordinary source embedded by the build.
 * `{{key}}` is a value as text, `{{&key}}` a value that is already markup, and `{{#key}}...{{/key}}` repeats for each
 * object of a list. Keys are looked up in the innermost object only. `{{>head}}` is head.html, which all pages share.
 */
#pragma once

#include <jansson.h>

#include "base/buffer.h"
#include "base/embed.h"

void template_fill(struct buffer *out, const char *template, const json_t *values);
