/* Tells when to look for garbage in cycles. That Python's collector has freed some memory does not show that it waited:
 * the job may have let go of it just before. So the walk comes later, once as much may have piled up again. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <wchar.h>

/* The callback of Python's collector, which calls it as a collection starts and as it ends. */
void garbage_collecting(const wchar_t *phase);
/* Each gives whether to walk now. */
bool garbage_is_due_at_step(void);
bool garbage_is_due_at_allocation(void);
/* The GIL is held. */
void garbage_walked(uint64_t found_bytes);
void garbage_forked(void);
