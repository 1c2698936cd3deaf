/* A tensor's facts as a row of texts, for the exports. */
#pragma once

#include "analysis/usage/tensors.h"

enum { TENSOR_COLUMNS = 8 };
extern const char *const tensor_column_names[TENSOR_COLUMNS];

/* What is not known is NULL. */
struct tensor_row {
    const char *cells[TENSOR_COLUMNS];
};

struct tensor_row tensor_row_of(const struct profile *profile, const struct live_tensor *tensor);
/* Whether any of its devices was recorded with its tensors' facts. */
bool profile_knows_tensors(const struct profile *profile);
