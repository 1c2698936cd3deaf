/* How a tensor is written for people. The texts live as long as the arena of `names`. */
#pragma once

#include "analysis/naming/modules.h"

/* "float32 [4, 256, 576]", or its size where it has no shape. */
const char *tensor_form_label(const struct module_names *names, const struct block *block);
/* Its own name or else its module's, folded. NULL if it has neither. */
const char *tensor_owner_label(const struct module_names *names, const struct block *block);
