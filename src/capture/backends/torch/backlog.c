#include "capture/backends/torch/backlog.h"

#include <pthread.h>
#include <stddef.h>

enum { MOST_EVENTS = 16384 };

_Atomic enum backlog_state backlog_state;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct trace_entry events[MOST_EVENTS];
static size_t count;

void backlog_begin(void) {
    pthread_mutex_lock(&lock);
    count = 0;
    backlog_state = BACKLOG_GROWING;
    pthread_mutex_unlock(&lock);
}

bool backlog_takes(const struct trace_entry *entry) {
    if (backlog_state == BACKLOG_NONE)
        return false;
    pthread_mutex_lock(&lock);
    if (backlog_state == BACKLOG_GROWING && count == MOST_EVENTS)
        backlog_state = BACKLOG_LOST;
    if (backlog_state == BACKLOG_GROWING)
        events[count++] = *entry;
    bool is_taken = backlog_state != BACKLOG_NONE;
    pthread_mutex_unlock(&lock);
    return is_taken;
}

void backlog_restart(int device) {
    pthread_mutex_lock(&lock);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (events[i].device != device)
            events[kept++] = events[i];
    count = kept;
    pthread_mutex_unlock(&lock);
}

void backlog_end(void (*follow)(const struct trace_entry *entry)) {
    pthread_mutex_lock(&lock);
    if (backlog_state == BACKLOG_GROWING) {
        for (size_t i = 0; follow && i < count; i++)
            follow(&events[i]);
        backlog_state = follow ? BACKLOG_NONE : BACKLOG_LOST;
    }
    pthread_mutex_unlock(&lock);
}

void backlog_lose(void) {
    pthread_mutex_lock(&lock);
    backlog_state = BACKLOG_LOST;
    pthread_mutex_unlock(&lock);
}

void backlog_forked(void) {
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}
