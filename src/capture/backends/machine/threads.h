/* Threads of our own, inside the program. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

/* With every signal blocked, so that the program's own threads get them all. */
bool machine_start_thread(pthread_t *thread, void *(*run)(void *), void *argument);
