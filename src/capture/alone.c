#include "capture/alone.h"

#include <pthread.h>
#include <sys/mman.h>

#include "capture/recorder/enter.h"
#include "capture/recorder/recorder.h"
#include "capture/recorder/tables/twins.h"

static struct {
    pthread_mutex_t lock;
    bool is_alone; /* the present or latest region */
    bool has_ended;
    struct spool_copy kept;
} region = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* A file is written under this lock, and a thread that was cancelled there would keep it for ever. */
int alone_lock(void) {
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&region.lock);
    return cancel_state;
}

void alone_unlock(int cancel_state) {
    pthread_mutex_unlock(&region.lock);
    pthread_setcancelstate(cancel_state, NULL);
}

void alone_region_begins(struct transaction *transaction, bool is_alone) {
    spool_copy_free(&region.kept);
    region.is_alone = is_alone;
    region.has_ended = false;
    if (is_alone)
        twins_begin(transaction, recorder_new_correlation());
}

/* The copy is taken inside the recorder, so that no other thread's event comes between it and the end of the usage. */
void alone_region_ends(const struct transaction *transaction) {
    struct store *store = transaction->store;
    region.has_ended = true;
    if (!twins_start_ns(store))
        return;
    store_commit(store);
    struct error unused;
    if (spool_copy_take(&region.kept, store->header, store->mapped_bytes, false, &unused)) {
        region.kept.header->copied_ns = transaction->time_ns;
        madvise(region.kept.header, region.kept.mapped_bytes, MADV_DONTFORK);
    }
    twins_end(store);
}

static bool take_copy(struct spool_copy *copy, struct error *error) {
    struct transaction transaction;
    if (!recorder_enter(&transaction, OPENS_SPOOL))
        return fail(error, "the recorder has no memory for its state, or was called from inside itself");
    recorder_leave(&transaction);
    /* The copy is taken from outside the lock, as another process would take it. */
    if (!spool_copy_take(copy, transaction.store->header, transaction.store->mapped_bytes, true, error))
        return false;
    copy->header->copied_ns = recorder_elapsed_ns();
    return true;
}

struct spool_copy *alone_copy_to_show(struct spool_copy *fresh, struct error *error) {
    struct spool_copy *copy = region.is_alone && region.has_ended ? &region.kept : fresh;
    if (copy == fresh && !take_copy(fresh, error))
        return NULL;
    if (region.is_alone && !(copy->header && copy->header->region_start_ns)) {
        error_set(error, "there was no room, in memory or on the spool's disk, for the figures of this region alone");
        return NULL;
    }
    copy->header->view.is_region = region.is_alone;
    return copy;
}

void alone_forked(void) {
    memset(&region, 0, sizeof region);
    pthread_mutex_init(&region.lock, NULL);
}
