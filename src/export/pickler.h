/* Writes plain data as a pickle of protocol 4. */
#pragma once

#include "base/buffer.h"
#include "base/map.h"

struct pickler {
    struct buffer bytes;
    struct map shared; /* the caller's key -> memo index + 1 */
};

void pickler_begin(struct pickler *pickler);
void pickler_end(struct pickler *pickler);
void pickler_free(struct pickler *pickler);

void pickler_number(struct pickler *pickler, uint64_t number);
void pickler_truth(struct pickler *pickler, bool truth);
/* Each text is written once, and referred to after that. */
void pickler_text(struct pickler *pickler, const char *text);
void pickler_unshared_text(struct pickler *pickler, const char *text);
void pickler_pair(struct pickler *pickler, uint64_t first, uint64_t second);

/* The items go between these: for a dict, keys and values in turn. */
void pickler_open_list(struct pickler *pickler);
void pickler_close_list(struct pickler *pickler);
/* Hands a long list's items over so far, so that a reader need not hold them all on its stack. */
void pickler_flush_list(struct pickler *pickler);
void pickler_open_dict(struct pickler *pickler);
void pickler_close_dict(struct pickler *pickler);

/* Refers to the value that was shared under `key`, if one was. Otherwise write it, then share it.
 * Keys must be below 2^63. */
bool pickler_refer(struct pickler *pickler, uint64_t key);
void pickler_share(struct pickler *pickler, uint64_t key);
