/* How a tensor is written for people. The texts live as long as the arena of `names`. */
#pragma once

#include "analysis/naming/modules.h"
#include "analysis/naming/sites.h"
#include "profile/categories.h"

/* "float32 [4, 256, 576]", or its size where it has no shape. */
const char *tensor_form_label(const struct module_names *names, const struct block *block);
/* Its own name or else its module's, folded. NULL if it has neither. */
const char *tensor_owner_label(const struct module_names *names, const struct block *block);
/* Its form, role and owner, and the operator that made it, which may be NULL. */
const char *tensor_kind_label(const struct module_names *names, const struct sites *sites, const struct block *block,
                              enum category category, const char *operator_name);
/* What it is for and whose it is, as in "gradients of Net". `keeper` is the path that holds it, or 0. */
const char *tensor_use_label(const struct module_names *names, const struct sites *sites, const struct block *block,
                             enum category category, text_id keeper);
