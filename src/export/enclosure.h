/* Makes the two texts by which an export encloses its snapshot. format/enclosure.h says where they go. */
#pragma once

#include "base/buffer.h"
#include "format/enclosure.h"
#include "profile/profile.h"

struct enclosure {
    char notice[64];
    struct buffer text; /* it starts with room for the checksum */
    size_t tail_size;
    uint32_t checksum; /* of the bytes that were summed so far */
};

/* `closing_size` is the number of bytes that the format puts after the text. */
struct enclosure enclosure_of(const struct profile *profile, size_t closing_size);
/* For a part of the file that is written before its end is made. */
void enclosure_sum(struct enclosure *enclosure, const char *bytes, size_t size);
/* Puts the checksum into `rest`, which is all of the file that was not summed yet, and frees the enclosure. */
void enclosure_finish(struct enclosure *enclosure, struct buffer *rest);
