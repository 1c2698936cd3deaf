/* The sites at which memory piles up as a loop goes round. docs/leaks.md gives the rules. */
#pragma once

#include "analysis/training/steps.h"

enum pile_end {
    PILE_GREW_TO_THE_END,   /* of the last loop of its kind */
    PILE_WAS_GIVEN_BACK,    /* as its evaluation ended, before the job went on */
    PILE_WAS_KEPT_FOR_LATER /* one evaluation made it, and training then held it, as it would a store of features */
};

struct pile {
    site_id site;
    stack_id stack; /* of the site's, the one that grew most often */
    enum pile_end end;
    enum step_kind step_kind;
    bool has_steps;     /* else its own recurrence stands for a step */
    bool is_per_second; /* in place of steps; only from the floors of release 0.1.0 */
    bool is_of_requests;
    bool is_one_buffer; /* it grows in size, and not in blocks */
    bool is_saved;      /* for a backward pass, mostly */
    bool is_kv_cache;
    bool is_of_parameters;
    bool is_of_training_state; /* gradients, or what an optimizer made */
    bool was_freed;            /* once it had stopped growing */
    int64_t first_ns, last_ns;
    double steps; /* between those times */
    double step_bytes;
    uint64_t last_bytes;
    const char *holder; /* NULL until the finder of leaks has looked, and if no walk found it */
};

struct piles {
    struct pile *items;
    size_t count, capacity;
};

/* Whether a loop can be told by what recurs in it. Other tools' files lack the facts that tell one from layers. */
bool piles_need_no_steps(const struct subject *subject);
/* Also gives the steps that it went by. The caller frees the piles. */
struct piles piles_find(const struct subject *subject, struct loop_steps *steps);
/* Adds those that the floors in a snapshot of release 0.1.0 show, at sites that have none yet. */
void piles_add_from_floors(const struct subject *subject, struct piles *piles);
