#include "capture/backends/cuda/buffers.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/kept.h"
#include "capture/backends/cuda/records.h"

/* About a thousand launches, which is what a killed run can lose of each thread's finished work. */
enum { BUFFER_BYTES = 256 * 1024 };

struct buffer {
    struct buffer *older, *newer;
    uint64_t given_ns;
    _Alignas(8) uint8_t records[BUFFER_BYTES];
};

static struct buffers {
    pthread_mutex_t lock;
    struct buffer *oldest, *newest;
    /* Taking or freeing so large a block makes malloc merge the program's small ones, and its pages must be new. */
    struct buffer *_Atomic spare;
    clockid_t cupti_clock;
    struct clock_bridge clock;
} buffers = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* We give CUPTI no clock of ours: from 12.6 until 13.1, a timestamp callback can leave kernels with no times. */
static uint64_t read_cupti_clock(void) {
    return clock_read_ns(buffers.cupti_clock);
}

static void give(uint8_t **records, size_t *size, size_t *most_records, void *info) {
    (void)info;
    KEEP_ERRNO;
    struct buffer *buffer = atomic_exchange(&buffers.spare, NULL);
    if (!buffer)
        buffer = kept_allocate(sizeof *buffer);
    *records = buffer ? buffer->records : NULL;
    *size = buffer ? BUFFER_BYTES : 0;
    *most_records = 0;
    if (!buffer)
        return;
    pthread_mutex_lock(&buffers.lock);
    buffer->given_ns = clock_now_ns();
    buffer->older = buffers.newest;
    buffer->newer = NULL;
    if (buffers.newest)
        buffers.newest->newer = buffer;
    else
        buffers.oldest = buffer;
    buffers.newest = buffer;
    pthread_mutex_unlock(&buffers.lock);
}

static void discard(struct buffer *buffer) {
    pthread_mutex_lock(&buffers.lock);
    if (buffer->older)
        buffer->older->newer = buffer->newer;
    else
        buffers.oldest = buffer->newer;
    if (buffer->newer)
        buffer->newer->older = buffer->older;
    else
        buffers.newest = buffer->older;
    pthread_mutex_unlock(&buffers.lock);
    kept_free(atomic_exchange(&buffers.spare, buffer));
}

/* NULL if it is not one that we gave: the program's own profiler may have had CUPTI before us. */
static struct buffer *find(const uint8_t *records) {
    pthread_mutex_lock(&buffers.lock);
    struct buffer *buffer = buffers.oldest;
    while (buffer && buffer->records != records)
        buffer = buffer->newer;
    pthread_mutex_unlock(&buffers.lock);
    return buffer;
}

static struct clock_bridge read_clocks(void) {
    pthread_mutex_lock(&buffers.lock);
    clock_bridge_read(&buffers.clock, read_cupti_clock);
    struct clock_bridge clock = buffers.clock;
    pthread_mutex_unlock(&buffers.lock);
    return clock;
}

static bool next_record(uint8_t *records, size_t used, CUpti_Activity **record) {
    if (cupti.is_shared)
        return cupti.shared.next_record(cupti.subscriber, records, used, record) == CUPTI_SUCCESS;
    return cupti.cuptiActivityGetNextRecord(records, used, record) == CUPTI_SUCCESS;
}

static void count_dropped(CUcontext context, uint32_t stream) {
    size_t dropped = 0;
    if (cupti.is_shared)
        cupti.shared.dropped(cupti.subscriber, context, stream, &dropped);
    else
        cupti.cuptiActivityGetNumDroppedRecords(context, stream, &dropped);
    if (dropped)
        recorder_lose(LOST_ACTIVITY, dropped);
}

static void take(uint8_t *records, size_t size, size_t used, void *info) {
    (void)size;
    (void)info;
    KEEP_ERRNO;
    struct buffer *buffer = find(records);
    if (!buffer)
        return;
    struct clock_bridge clock = read_clocks();
    for (CUpti_Activity *record = NULL; used && next_record(records, used, &record);)
        cuda_read_record(record, &clock);
    count_dropped(NULL, 0);
    discard(buffer);
}

static void CUPTIAPI give_unshared(uint8_t **records, size_t *size, size_t *most_records) {
    give(records, size, most_records, NULL);
}

static void CUPTIAPI take_unshared(CUcontext context, uint32_t stream, uint8_t *records, size_t size, size_t used) {
    take(records, size, used, NULL);
    if (context)
        count_dropped(context, stream);
}

/* As cupti_activity.h says: the real-time clock, except under Windows Subsystem for Linux. */
static clockid_t find_cupti_clock(void) {
    return access("/dev/dxg", F_OK) == 0 ? CLOCK_MONOTONIC_RAW : CLOCK_REALTIME;
}

bool cuda_buffers_register(void) {
    buffers.cupti_clock = find_cupti_clock();
    read_clocks();
    if (cupti.is_shared)
        return cupti.shared.register_buffers(cupti.subscriber, give, take) == CUPTI_SUCCESS;
    return cupti.cuptiActivityRegisterCallbacks(give_unshared, take_unshared) == CUPTI_SUCCESS;
}

uint64_t cuda_buffers_held_since_ns(void) {
    pthread_mutex_lock(&buffers.lock);
    uint64_t since_ns = buffers.oldest ? buffers.oldest->given_ns : 0;
    pthread_mutex_unlock(&buffers.lock);
    return since_ns;
}

void cuda_buffers_forked(void) {
    buffers = (struct buffers){.lock = PTHREAD_MUTEX_INITIALIZER};
}
