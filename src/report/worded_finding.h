/* A finding in words, as the terminal, JSON and the page all give it. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "base/arena.h"
#include "base/error.h"

enum { MOST_EVIDENCE = 12 };
/* The terminal and the page show this many findings, and JSON all. */
enum { SHOWN_FINDINGS = 5 };

/* Its texts live in an arena, and none refers to a profile. */
struct worded_finding {
    const char *kind, *title, *advice;
    const char *site;                    /* NULL if none is to blame */
    const char *holder;                  /* the path that keeps its memory alive; NULL if that is not known */
    const char *verdict;                 /* only of an out-of-memory error */
    const char *cause;                   /* the finer reason, where its kind has several; else NULL */
    uint64_t bytes;                      /* at stake */
    uint64_t bytes_per_step, steps_left; /* of a leak; 0 if unknown */
    uint64_t needed_bytes;               /* of an out-of-memory error; 0 if unknown */
    bool was_survived;                   /* likewise */
    uint64_t identity;                   /* equal where two processes of one program have the same trouble */
    const char *evidence[MOST_EVIDENCE];
    size_t evidence_count;
    const char *closing; /* whole lines that follow the advice, or NULL */
};

struct worded_findings {
    struct worded_finding *items;
    size_t count, capacity;
};

void worded_add_evidence(struct worded_finding *finding, struct arena *arena, const char *format, ...)
    PRINTF_LIKE(3, 4);
void worded_print(FILE *stream, struct worded_findings findings);
json_t *worded_json(struct worded_findings findings);
