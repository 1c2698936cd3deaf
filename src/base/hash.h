/* Fast, well-mixed, non-cryptographic hashes. */
#pragma once

#include <stdint.h>
#include <string.h>

static inline uint64_t hash_step(uint64_t hash, uint64_t word) {
    __extension__ unsigned __int128 product =
        (unsigned __int128)(hash ^ word ^ UINT64_C(0x2d358dccaa6c78a5)) * UINT64_C(0x9e3779b97f4a7c15);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint64_t hash_bytes(const void *bytes, size_t size) {
    const char *at = bytes;
    /* Two independent chains keep the multiplier busy. */
    uint64_t even = size, odd = ~(uint64_t)size, words[2];
    for (; size >= sizeof words; size -= sizeof words, at += sizeof words) {
        memcpy(words, at, sizeof words);
        even = hash_step(even, words[0]);
        odd = hash_step(odd, words[1]);
    }
    words[0] = words[1] = 0;
    if (size)
        memcpy(words, at, size);
    return hash_step(hash_step(hash_step(even, words[0]), 0), hash_step(odd, words[1]));
}
