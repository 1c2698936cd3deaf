/* The compressors, each behind the same few calls into its own library. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* No stream may ask for a larger window or dictionary than 2 to this power, which is 1 GiB. */
enum { CODEC_MOST_WINDOW_BITS = 30 };

struct codec_step {
    char *packed, *into;
    size_t packed_size, room; /* a step leaves these at what it has not used */
};

enum codec_status { CODEC_GOES_ON, CODEC_ENDED, CODEC_DAMAGED, CODEC_WINDOW_TOO_LARGE };

struct codec {
    const char *description; /* such as "a gzip file" */
    bool (*starts)(const char *bytes, size_t size);
    /* A decoder serves one stream. */
    void *(*create)(void);
    enum codec_status (*step)(void *decoder, struct codec_step *step);
    void (*destroy)(void *decoder);
};

/* That of the stream that starts with these bytes, or NULL. Six bytes are enough to tell. */
const struct codec *codec_of(const char *bytes, size_t size);
enum { CODEC_MAGIC_BYTES = 6 };
