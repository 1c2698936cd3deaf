#include "format/request.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WORDS = sizeof(struct trace_request) / sizeof(uint64_t) };

struct request_text request_to_text(const struct trace_request *request) {
    struct request_text out;
    uint64_t words[WORDS];
    memcpy(words, request, sizeof words);
    for (size_t i = 0, at = 0; i < WORDS; i++)
        at += (size_t)snprintf(out.text + at, sizeof out.text - at, "%llx,", (unsigned long long)words[i]);
    return out;
}

bool request_from_text(const char *text, struct trace_request *request) {
    uint64_t words[WORDS];
    for (size_t i = 0; i < WORDS; i++) {
        char *end;
        words[i] = strtoull(text, &end, 16);
        if (*end != ',')
            return false;
        text = end + 1;
    }
    memcpy(request, words, sizeof words);
    return true;
}
