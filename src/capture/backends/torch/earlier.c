/* The job goes on while its tensors are listed, so the list is out of date by the time that it is read. But the hooks
 * are on before it is made. So a listed block is still live unless its address has been freed since they were. */
#include "capture/backends/torch/earlier.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/map.h"
#include "capture/backends/machine/threads.h"
#include "capture/backends/torch/agent.h"
#include "capture/backends/torch/census.h"
#include "capture/backends/torch/holders.h"
#include "capture/backends/torch/job.h"
#include "capture/backends/torch/settings.h"
#include "capture/backends/torch/tracker.h"
#include "capture/recorder/late.h"

#define ADDRESS(function) ((unsigned long long)(uintptr_t)(function))
#define LONGEST_WAIT_NS (5 * NS_PER_S)
#define LONGEST_LISTING_NS (20 * NS_PER_S)

/* What the agent gives back, and its number for the CPU. */
enum { HAS_NO_SEGMENTS = 1, HAS_SEGMENTS, CPU = -1 };
enum progress { WAITS_FOR_PYTHON, LISTS, HAS_LISTED, HAS_FAILED };

atomic_bool earlier_is_expected;

static struct earlier {
    pthread_mutex_t lock;
    struct map freed;
    struct earlier_devices devices;
    uint64_t round; /* a listing that has been given up on finds that this has moved on */
    _Atomic enum progress progress;
    bool has_blocks, has_gpu_blocks, has_whole_list;
} earlier = {.lock = PTHREAD_MUTEX_INITIALIZER};

static THREAD_LOCAL uint64_t own_round;

void earlier_expect(void) {
    earlier_is_expected = true;
}

void earlier_note_free_slowly(uint64_t address) {
    KEEP_ERRNO;
    pthread_mutex_lock(&earlier.lock);
    if (earlier_is_expected)
        map_try_put(&earlier.freed, address, true);
    pthread_mutex_unlock(&earlier.lock);
}

/* ---- What the agent calls ---- */

/* If so, the caller holds the lock. */
static bool lock_if_still_wanted(void) {
    pthread_mutex_lock(&earlier.lock);
    if (own_round == earlier.round)
        return true;
    pthread_mutex_unlock(&earlier.lock);
    return false;
}

/* As `_Memory` in the agent's earlier.py. */
struct listed_memory {
    int64_t device;
    uint64_t address, size_bytes, asked_bytes, stream;
    struct trace_pool_id pool;
};

static void add_segment(const struct listed_memory *segment, bool is_mapped) {
    if (segment->device < 0 || segment->device >= SPOOL_MAX_DEVICES || !lock_if_still_wanted())
        return;
    earlier.devices.describe((struct device_key){earlier.devices.gpu_kind, (int)segment->device});
    tracker_add_earlier_segment(&(struct trace_entry){.action = is_mapped ? ACTION_SEGMENT_MAP : ACTION_SEGMENT_ALLOC,
                                                      .device = (int8_t)segment->device,
                                                      .address = segment->address,
                                                      .stream = segment->stream,
                                                      .size_bytes = segment->size_bytes,
                                                      .pool = segment->pool});
    pthread_mutex_unlock(&earlier.lock);
}

/* `element_type` is NULL if no tensor was found that fills the block. */
static void add_block(const struct listed_memory *listed, const int64_t *sizes, size_t count,
                      const char *element_type) {
    if (listed->device >= SPOOL_MAX_DEVICES || !lock_if_still_wanted())
        return;
    struct tensor_birth birth = {0};
    if (element_type)
        birth.form = (struct tensor_form){shape_pack(sizes, count), (uint8_t)element_type_named(element_type)};
    struct allocation block = {.device = {DEVICE_CPU, 0},
                               .address = listed->address,
                               .size_bytes = listed->size_bytes,
                               .asked_bytes = listed->asked_bytes,
                               .stream = listed->stream,
                               .tensor = job_wants_facts() ? &birth : NULL};
    struct pool_name pool;
    if (listed->device != CPU) {
        block.device = (struct device_key){earlier.devices.gpu_kind, (int)listed->device};
        block.role = ROLE_BLOCK;
        pool = pool_name_of(block.device, listed->pool);
        block.pool = pool.text;
        earlier.has_gpu_blocks = true;
    }
    earlier.has_blocks = true;
    earlier.devices.describe(block.device);
    if (!map_get(&earlier.freed, block.address))
        recorder_adopt(&block);
    pthread_mutex_unlock(&earlier.lock);
}

/* ---- Listing ---- */

static void list(void *unused) {
    (void)unused;
    if (!lock_if_still_wanted())
        return;
    earlier.progress = LISTS;
    bool has_cpu = earlier.devices.has_cpu;
    pthread_mutex_unlock(&earlier.lock);
    long outcome = agent_call("earlier", "list_memory", "(KKKKi)", ADDRESS(tracker_list_begins), ADDRESS(add_segment),
                              ADDRESS(add_block), ADDRESS(torch_settings_hear), has_cpu);
    if (outcome < HAS_NO_SEGMENTS || !lock_if_still_wanted())
        return;
    earlier.has_whole_list = outcome == HAS_SEGMENTS;
    tracker_list_ends(earlier.has_whole_list);
    bool has_blocks = earlier.has_blocks, has_gpu_blocks = earlier.has_gpu_blocks;
    pthread_mutex_unlock(&earlier.lock);
    if (has_blocks) {
        job_has_tensor();
        census_of_everything_now();
        holders_install(has_gpu_blocks);
    }
    if (lock_if_still_wanted()) {
        earlier.progress = HAS_LISTED;
        pthread_mutex_unlock(&earlier.lock);
    }
}

static void *run_listing(void *round) {
    own_round = (uintptr_t)round;
    pthread_setname_np(pthread_self(), "memprof-list");
    agent_run_now(list, NULL);
    if (lock_if_still_wanted()) {
        if (earlier.progress != HAS_LISTED)
            earlier.progress = HAS_FAILED;
        pthread_mutex_unlock(&earlier.lock);
    }
    return NULL;
}

/* On a thread of its own, since a job that is stuck may never let go of the GIL. */
static bool wait_for_listing(void) {
    pthread_t thread;
    if (!machine_start_thread(&thread, run_listing, (void *)(uintptr_t)earlier.round))
        return false;
    pthread_detach(thread);
    uint64_t start_ns = clock_now_ns();
    while (earlier.progress == WAITS_FOR_PYTHON || earlier.progress == LISTS) {
        if (clock_now_ns() - start_ns > (earlier.progress == LISTS ? LONGEST_LISTING_NS : LONGEST_WAIT_NS))
            return false;
        clock_sleep_ns(NS_PER_MS);
    }
    return earlier.progress == HAS_LISTED;
}

static void note_outcome(struct earlier_devices devices, bool is_listed) {
    bool had_gpu = tracker_has_started();
    if (had_gpu)
        recorder_note_past(devices.gpu_kind, is_listed && earlier.has_whole_list);
    if (devices.has_cpu && !is_listed)
        recorder_note_past(DEVICE_CPU, false);
    if (!is_listed && (had_gpu || devices.has_cpu))
        recorder_note("PyTorch's earlier tensors could not be listed: that needs the job's Python, which did not "
                      "answer within seconds, or is not there.");
    else if (had_gpu && !earlier.has_whole_list)
        recorder_note("Of PyTorch's earlier tensors, only those with a Python object are listed, since the job "
                      "records PyTorch's own memory history or has another allocator.");
}

void earlier_adopt(struct earlier_devices devices) {
    pthread_mutex_lock(&earlier.lock);
    earlier.devices = devices;
    earlier.progress = WAITS_FOR_PYTHON;
    earlier.has_blocks = false;
    earlier.has_gpu_blocks = false;
    pthread_mutex_unlock(&earlier.lock);

    bool is_listed = wait_for_listing();

    pthread_mutex_lock(&earlier.lock);
    earlier.round++;
    earlier_is_expected = false;
    map_free(&earlier.freed);
    tracker_list_ends(false);
    pthread_mutex_unlock(&earlier.lock);
    note_outcome(devices, is_listed);
}

void earlier_forked(void) {
    earlier = (struct earlier){.lock = PTHREAD_MUTEX_INITIALIZER};
    earlier_is_expected = false;
}
