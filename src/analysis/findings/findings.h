/* What is wrong with a run, and what to try. A healthy run has no findings. The manual's guides give each rule. */
#pragma once

#include "analysis/usage/groups.h"

enum { MOST_EVIDENCE = 8 };

struct finding {
    const char *kind, *title, *advice;
    const char *verdict;                 /* of out_of_memory */
    const char *site;                    /* to blame, or NULL */
    uint64_t bytes;                      /* at stake */
    uint64_t bytes_per_step, steps_left; /* of a leak; 0 if unknown */
    const char *evidence[MOST_EVIDENCE];
    size_t evidence_count;
};

/* The caller frees the list. Its texts live as long as the arena. */
struct findings {
    struct finding *items;
    size_t count, capacity;
};

struct subject {
    const struct profile *profile;
    const struct sites *sites;
    const struct device *device;
    struct arena *arena;
};

/* An out-of-memory error comes first, and then the largest. */
struct findings findings_of(struct subject subject);
void findings_sort(struct findings *findings);
/* Empty unless the device is PyTorch's, the history holds the peak and some category is known. */
struct groups peak_categories(struct subject subject);
/* The same as a sentence, or NULL. */
const char *categories_text(struct subject subject);

/* Each adds its own kind. */
void find_out_of_memory(struct subject subject, struct findings *findings);
void find_waste(struct subject subject, struct findings *findings);
/* False if it could not look: there are no steps, and the run is too short for its series. */
bool find_leaks(struct subject subject, struct findings *findings);
void find_churn(struct subject subject, struct findings *findings);

#define finding_add_evidence(finding, arena, ...)                                                                      \
    ((finding)->evidence_count < MOST_EVIDENCE                                                                         \
         ? (void)((finding)->evidence[(finding)->evidence_count++] = arena_format(arena, __VA_ARGS__))                 \
         : (void)0)

static inline const char *subject_site(struct subject subject, stack_id stack) {
    return sites_label(subject.sites, subject.sites->of_stack[stack]);
}
