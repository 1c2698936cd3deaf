/* Records a collective as Kineto does: as an operator named record_param_comms, whose metadata reaches the kernels and
 * copies that are queued inside it. nccl.c and gloo.c find the facts. */
#pragma once

#include <stdbool.h>

#include "capture/backends/torch/collective_layout.h"

enum { COLLECTIVE_NAME_BYTES = 128, COLLECTIVE_LIST_BYTES = 704 };

/* Texts that are empty and numbers that are negative are unknown. */
struct collective {
    uint64_t start_ns;
    char name[COLLECTIVE_NAME_BYTES];
    int scalar_type;
    int64_t in_elements, out_elements;
    char in_splits[COLLECTIVE_LIST_BYTES], out_splits[COLLECTIVE_LIST_BYTES];
    char group_name[COLLECTIVE_NAME_BYTES], group_description[COLLECTIVE_NAME_BYTES];
    int group_size;
    int rank;                    /* within the group */
    int peer;                    /* of a send or a receive, within the group */
    int first_rank, rank_stride; /* the group's ranks in the whole job; unknown unless the stride is positive */
};

bool collectives_are_wanted(void);
/* It ends now. */
void collectives_record(const struct collective *collective);

/* These cut short what does not fit. `sizes` holds int64_t, and may be NULL for none. */
void collectives_copy_name(char name[COLLECTIVE_NAME_BYTES], const struct cxx_string *string);
void collectives_copy_splits(char list[COLLECTIVE_LIST_BYTES], const struct cxx_vector *sizes);

/* Call with the name of each of PyTorch's ranges. Each warns if that is a collective which its hooks cannot see. */
void nccl_check_range(const char *name);
void gloo_check_range(const char *name);
