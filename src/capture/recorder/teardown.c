#include "capture/recorder/teardown.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/map.h"
#include "capture/recorder/enter.h"
#include "capture/recorder/tables/blocks.h"

static int (*_Atomic script_has_ended)(void);

struct late_event {
    struct late_event *next;
    teardown_event *record;
    struct allocation allocation;
    char pool[];
};

static struct teardown {
    pthread_mutex_t lock;
    struct late_event *_Atomic first;
    struct late_event *last;
    struct map spare_bytes; /* a device -> how far it is below its level at the last line, plus one */
    struct map late_blocks; /* the address of a block whose allocation was put off -> its size, plus one */
} teardown = {.lock = PTHREAD_MUTEX_INITIALIZER};

static THREAD_LOCAL bool is_catching_up;

static void forget_in_child(void) {
    teardown = (struct teardown){.lock = PTHREAD_MUTEX_INITIALIZER};
}

void recorder_set_script_end(int (*has_ended)(void)) {
    if (!atomic_exchange(&script_has_ended, has_ended))
        pthread_atfork(NULL, NULL, forget_in_child);
}

static uint64_t key_of(struct device_key device) {
    return (uint64_t)device.kind << 32 | (uint32_t)device.index;
}

static uint64_t spare_bytes_on(struct device_key device) {
    uint64_t stored = map_get(&teardown.spare_bytes, key_of(device));
    return stored ? stored - 1 : 0;
}

static void set_spare_bytes(struct device_key device, uint64_t bytes) {
    map_try_put(&teardown.spare_bytes, key_of(device), bytes + 1);
}

static uint64_t size_of_block(const struct allocation *freed) {
    struct transaction transaction;
    if (!recorder_enter(&transaction, 0))
        return 0;
    const struct tracked_device *device = devices_find(freed->device);
    const struct spool_entry *block = device ? blocks_find(transaction.store, device, freed->address) : NULL;
    uint64_t size_bytes = block ? block->size_bytes : 0;
    recorder_leave(&transaction);
    return size_bytes;
}

static bool put_off(teardown_event *record, const struct allocation *allocation, bool keeps_pool) {
    const char *pool = keeps_pool ? allocation->pool : NULL;
    size_t pool_bytes = pool ? strlen(pool) + 1 : 0;
    struct late_event *event = calloc(1, sizeof *event + pool_bytes);
    if (!event)
        return false;
    event->record = record;
    event->allocation = *allocation;
    event->allocation.pool = pool ? memcpy(event->pool, pool, pool_bytes) : NULL;
    if (teardown.last)
        teardown.last->next = event;
    else
        teardown.first = event;
    teardown.last = event;
    return true;
}

static void catch_up(void) {
    is_catching_up = true;
    for (struct late_event *event = teardown.first, *next; event; event = next) {
        event->record(&event->allocation);
        next = event->next;
        free(event);
    }
    is_catching_up = false;
    teardown.first = NULL;
    teardown.last = NULL;
    map_free(&teardown.spare_bytes);
    map_free(&teardown.late_blocks);
}

bool teardown_is_under_way(void) {
    return atomic_load_explicit(&teardown.first, memory_order_relaxed) && !is_catching_up;
}

void teardown_catch_up(void) {
    if (!teardown_is_under_way())
        return;
    KEEP_ERRNO;
    pthread_mutex_lock(&teardown.lock);
    catch_up();
    pthread_mutex_unlock(&teardown.lock);
}

/* A destructor's temporary fits in what was freed before it, and so cannot be part of a peak. */
static RARE bool put_off_alloc(teardown_event *record, const struct allocation *allocation) {
    KEEP_ERRNO;
    pthread_mutex_lock(&teardown.lock);
    uint64_t spare_bytes = spare_bytes_on(allocation->device);
    bool fits = allocation->role != ROLE_SEGMENT && allocation->size_bytes <= spare_bytes;
    bool is_put_off = fits && put_off(record, allocation, true);
    if (is_put_off) {
        set_spare_bytes(allocation->device, spare_bytes - allocation->size_bytes);
        map_try_put(&teardown.late_blocks, allocation->address, allocation->size_bytes + 1);
    } else {
        catch_up();
    }
    pthread_mutex_unlock(&teardown.lock);
    return is_put_off;
}

bool teardown_puts_off_alloc(teardown_event *record, const struct allocation *allocation) {
    return teardown_is_under_way() && put_off_alloc(record, allocation);
}

/* The interpreter is torn down by its main thread. A free on another is of something that the script let go itself. */
static RARE bool put_off_free(teardown_event *record, const struct allocation *allocation) {
    KEEP_ERRNO;
    pthread_mutex_lock(&teardown.lock);
    bool is_block = allocation->role != ROLE_SEGMENT;
    uint64_t late_block = is_block ? map_take(&teardown.late_blocks, allocation->address) : 0;
    bool is_put_off = (late_block || syscall(SYS_gettid) == getpid()) && put_off(record, allocation, false);
    if (is_put_off && is_block) {
        uint64_t size_bytes = late_block ? late_block - 1 : size_of_block(allocation);
        set_spare_bytes(allocation->device, spare_bytes_on(allocation->device) + size_bytes);
    }
    pthread_mutex_unlock(&teardown.lock);
    return is_put_off;
}

bool teardown_puts_off_free(teardown_event *record, const struct allocation *allocation) {
    int (*has_ended)(void) = atomic_load_explicit(&script_has_ended, memory_order_relaxed);
    return has_ended && has_ended() && !is_catching_up && put_off_free(record, allocation);
}

/* A free's completion must not be recorded before the free itself. */
bool teardown_puts_off_completion(teardown_event *record, const struct allocation *allocation) {
    if (!teardown_is_under_way())
        return false;
    KEEP_ERRNO;
    pthread_mutex_lock(&teardown.lock);
    bool is_put_off = put_off(record, allocation, true);
    pthread_mutex_unlock(&teardown.lock);
    return is_put_off;
}
