/* ROCTX's ranges and marks. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

int hip_range_push(const char *name);
int hip_range_pop(void);
void hip_range_start(uint64_t id, const char *name);
void hip_range_stop(uint64_t id);
void hip_mark(const char *name);
/* Whether this thread is inside one of our ROCTX hooks. */
bool hip_range_is_hooked(void);
