#include "capture/backends/gpu/flusher.h"

#include "base/clock.h"
#include "capture/backends/gpu/gpu.h"
#include "capture/backends/machine/threads.h"

/* A process uses one vendor's profiler, so one thread serves. */
static struct flusher {
    pthread_mutex_t lock;
    void (*flush)(void);
    bool started;
} flusher = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void *run(void *unused) {
    pthread_setname_np(pthread_self(), "memprof-flush");
    for (bool wanted = true; wanted;) {
        clock_sleep_ns(TRACE_POLL_NS);
        pthread_mutex_lock(&flusher.lock);
        wanted = flusher.flush != NULL;
        flusher.started = wanted;
        if (wanted)
            flusher.flush();
        pthread_mutex_unlock(&flusher.lock);
    }
    return unused;
}

void gpu_start_flusher(void (*flush)(void)) {
    pthread_mutex_lock(&flusher.lock);
    flusher.flush = flush;
    if (!flusher.started) {
        pthread_t thread;
        flusher.started = machine_start_thread(&thread, run, NULL);
        if (flusher.started)
            pthread_detach(thread);
    }
    pthread_mutex_unlock(&flusher.lock);
}

void gpu_stop_flusher(void) {
    pthread_mutex_lock(&flusher.lock);
    flusher.flush = NULL;
    pthread_mutex_unlock(&flusher.lock);
}

void gpu_flusher_forked(void) {
    flusher = (struct flusher){.lock = PTHREAD_MUTEX_INITIALIZER};
}
