/* Which kernels the command line asks for. */
#pragma once

#include "analysis/usage/kernels.h"
#include "cli/choice.h"

/* The question lives until loaded_free. */
bool kernel_choice_settle(const struct choice *choice, struct loaded *loaded, struct kernel_question *question,
                          struct error *error);
