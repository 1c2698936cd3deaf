/* Keeps one copy of each stack in the spool, with the modules and script frames that it refers to. */
#pragma once

#include "capture/recorder/tables/transaction.h"

/* The transaction's stack. 0 if none was captured, or if there is no room. */
spool_ref stacks_intern(const struct transaction *transaction);
/* As for recorder_add_script_origin. */
void stacks_add_origin(struct store *store, const char *file, uint32_t number, const char *traceback);
/* The same for stacks that differ only in the frames of the interpreter and of a framework's dispatcher. 0 for a stack
 * with no script frame. */
uint64_t stacks_line_key(const struct store *store, spool_ref ref);

void stacks_reset(void);
