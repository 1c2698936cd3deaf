/* The buffers that CUPTI fills with activity records. It keeps a whole buffer back while one record in it is
 * unfinished, so we keep count of those that it has. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

bool cuda_buffers_register(void);
/* When CUPTI was given the oldest buffer that it still has; 0 if it has none. */
uint64_t cuda_buffers_held_since_ns(void);
void cuda_buffers_forked(void);
