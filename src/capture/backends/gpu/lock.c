#include "capture/backends/gpu/lock.h"

pthread_mutex_t gpu_lock = PTHREAD_MUTEX_INITIALIZER;

void gpu_lock_forked(void) {
    gpu_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}
