/* Activity sources that the program registers. To the recorder they are one more back end. */
#include "capture/sources.h"

#include <pthread.h>
#include <stdlib.h>

#include "capture/backends/backend.h"

enum { MAX_SOURCES = 32 };

static struct {
    pthread_mutex_t lock; /* recursive, since a source may call the library */
    struct running_source {
        struct memprof_source source;
        bool runs;
    } all[MAX_SOURCES];
    size_t count;
} sources = {.lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP};

static void switch_all(bool on) {
    pthread_mutex_lock(&sources.lock);
    for (struct running_source *each = sources.all; each < sources.all + sources.count; each++) {
        void (*turn)(void *) = on ? each->source.start : each->source.stop;
        bool changes = each->runs != on;
        each->runs = on;
        if (changes && turn)
            turn(each->source.data);
    }
    pthread_mutex_unlock(&sources.lock);
}

static const char *start(void) {
    switch_all(true);
    return NULL;
}

static void stop(void) {
    switch_all(false);
}

static void flush(void) {
    pthread_mutex_lock(&sources.lock);
    for (struct running_source *each = sources.all; each < sources.all + sources.count; each++)
        if (each->runs && each->source.flush)
            each->source.flush(each->source.data);
    pthread_mutex_unlock(&sources.lock);
}

static void finish(void) {
    flush();
    stop();
}

bool sources_add(struct memprof_source source) {
    pthread_mutex_lock(&sources.lock);
    bool has_room = sources.count < MAX_SOURCES;
    if (has_room)
        sources.all[sources.count++] = (struct running_source){.source = source};
    if (sources.count == 1)
        atexit(finish);
    pthread_mutex_unlock(&sources.lock);
    if (recorder_is_recording())
        start();
    return has_room;
}

static void forked(void) {
    sources.lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    sources.count = 0;
}

const struct backend sources_backend = {.attach = start, .stop = stop, .flush = flush, .forked = forked};
