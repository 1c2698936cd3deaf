/* Bytes as text, in the usual alphabet and with padding. */
#pragma once

#include "base/buffer.h"

void base64_encode(struct buffer *out, const void *bytes, size_t size);
/* Stops at the first character that is no digit. */
void base64_decode(struct buffer *out, const char *text, size_t size);
