/* One lock for the tables of this folder. */
#pragma once

#include <pthread.h>

/* Never held across a call into a runtime. */
extern pthread_mutex_t gpu_lock;

void gpu_lock_forked(void);
