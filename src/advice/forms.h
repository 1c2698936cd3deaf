/* Reads the recorded facts of tensors into numbers, once for each set of facts. */
#pragma once

#include "advice/run.h"

/* They live as long as the subject's arena. */
struct forms {
    const struct subject *subject;
    struct form **of_facts;
};

struct forms forms_of(const struct subject *subject);
/* Never NULL. */
const struct form *forms_find(struct forms *forms, metadata_id facts);

/* The same for a matrix and its transpose. */
uint64_t form_shape_key(const struct form *form);
