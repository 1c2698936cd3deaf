/* The back ends that were built, as one. Each call goes to those that the user chose. */
#pragma once

#include <stdint.h>

#include "base/error.h"

void backends_load(void);
/* False, with the reasons, if a runtime that is in use cannot be seen. */
bool backends_attach(struct error *error);
void backends_stop(void);
void backends_flush(void);
void backends_find_holders(void);
void backends_forked(void);
bool backends_lack_hooks(void);
void backends_wake(void);
void backends_adopt(void);
void backends_sleep(void);
/* The address under which the recorder has the block that the program knows by this pointer or handle. */
uint64_t backends_block_address(uint64_t handle);
