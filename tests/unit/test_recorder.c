/* The recorder against a naive model, over seeded random histories on several threads. */
#include "unit.h"

#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/numbers.h"
#include "base/text.h"
#include "capture/recorder/state.h"
#include "export/export.h"
#include "format/spool_copy.h"
#include "import/import.h"
#include "memprof.h"
#include "profile/history.h"

enum { THREADS = 3, DEVICES = 2, SITES = 4, SLOTS = 12, STEPS = 500, RANGES = 3, MAX_OPERATIONS = 2 * THREADS * STEPS };

enum action { ALLOC, FREE, PUSH, POP };

struct operation {
    enum action action;
    int device, site, thread, range;
    uint64_t address, size_bytes;
};

static struct {
    pthread_mutex_t lock;
    bool takes_turns; /* so that the log's order is the recorder's */
    struct operation operations[MAX_OPERATIONS];
    size_t count;
} journal = {.lock = PTHREAD_MUTEX_INITIALIZER};

#define SITE(number)                                                                                                   \
    static APART void site_##number(const struct allocation *allocation) {                                             \
        recorder_alloc(allocation);                                                                                    \
        __asm__ volatile("");                                                                                          \
    }
SITE(0)
SITE(1)
SITE(2)
SITE(3)

static void perform(struct operation operation) {
    static void (*const sites[SITES])(const struct allocation *) = {site_0, site_1, site_2, site_3};
    static const char *const names[RANGES] = {"0", "1", "2"};
    struct allocation memory = {
        .device = {DEVICE_CUSTOM, operation.device}, .address = operation.address, .size_bytes = operation.size_bytes};
    pthread_mutex_lock(&journal.lock);
    journal.operations[journal.count++] = operation;
    if (!journal.takes_turns)
        pthread_mutex_unlock(&journal.lock);
    if (operation.action == FREE && operation.size_bytes % 5 == 0 && journal.takes_turns) {
        struct free_receipt refused; /* a free that fails must leave no trace */
        recorder_free(&memory, &refused);
        recorder_free_returned(&refused, false, 0);
    }
    if (operation.action == ALLOC)
        sites[operation.site](&memory);
    else if (operation.action == FREE)
        recorder_free(&memory, NULL);
    else if (operation.action == PUSH)
        memprof_range_push(names[operation.range]);
    else
        memprof_range_pop();
    if (journal.takes_turns)
        pthread_mutex_unlock(&journal.lock);
}

static void *run_thread(void *argument) {
    uint64_t seed = (uintptr_t)argument, serial = 0;
    int thread = (int)(seed % THREADS), depth = 0;
    struct operation slots[SLOTS] = {0};
    for (int step = 0; step < STEPS; step++) {
        struct operation *slot = &slots[random_below(&seed, SLOTS)];
        if (journal.takes_turns && random_below(&seed, 8) == 0) {
            bool pops = depth && (depth == 4 || random_below(&seed, 2));
            depth += pops ? -1 : 1;
            perform((struct operation){pops ? POP : PUSH, .thread = thread, .range = (int)random_below(&seed, RANGES)});
        } else if (slot->address) {
            slot->action = FREE;
            perform(*slot);
            slot->address = 0;
        } else {
            uint64_t number = journal.takes_turns ? (uint64_t)(slot - slots) : serial++;
            *slot =
                (struct operation){ALLOC, .thread = thread, .address = (number * THREADS + (uint64_t)thread + 1) << 20};
            slot->device = (int)random_below(&seed, DEVICES);
            slot->site = (int)random_below(&seed, SITES);
            slot->size_bytes = random_below(&seed, 1000);
            perform(*slot);
        }
        if (random_below(&seed, 16) == 0)
            sched_yield();
    }
    while (depth--)
        perform((struct operation){POP, .thread = thread});
    return NULL;
}

static void record_history(uint64_t seed, uint64_t max_entries, bool takes_turns) {
    if (recorder.store.header)
        munmap(recorder.store.header, recorder.store.mapped_bytes);
    memset(&recorder, 0, sizeof recorder);
    thread_forked();
    process_init();
    settings.max_entries = max_entries;
    settings.recording = true;
    journal.count = 0;
    journal.takes_turns = takes_turns;
    pthread_t threads[THREADS];
    for (uintptr_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, run_thread, (void *)(seed * THREADS + i)), 0);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

/* Through both formats: the spool, then snap.bin. */
static void read_back(struct profile *profile) {
    char path[] = "/tmp/memprof-unit-XXXXXX";
    close(mkstemp(path));
    struct error error;
    struct spool_copy copy;
    assert_true(spool_copy_take(&copy, recorder.store.header, recorder.store.mapped_bytes, true, &error));
    assert_true(file_save(path, copy.header, copy.size_bytes, &error));
    spool_copy_free(&copy);
    assert_true(import_file(path, profile, &error));
    assert_true(snapshot_write(profile, path, &error));
    profile_free(profile);
    assert_true(import_file(path, profile, &error));
    unlink(path);
    assert_int_equal(profile->warnings.count, 0);
}

struct model {
    struct model_device {
        uint64_t live, peak, allocs, frees, by_site[SITES], peak_by_site[SITES];
        uint64_t levels[MAX_OPERATIONS];
        size_t level_count, ranges_at_peak;
    } devices[DEVICES];
    struct model_range {
        int name;
        uint64_t peak;
    } open[THREADS][4];
    size_t depths[THREADS];
    uint64_t range_peaks[RANGES], range_counts[RANGES];
};

static void model_apply(struct model *model, const struct operation *operation) {
    struct model_device *device = &model->devices[operation->device];
    size_t *depth = &model->depths[operation->thread];
    if (operation->action == PUSH) {
        model->open[operation->thread][(*depth)++] = (struct model_range){operation->range, 0};
    } else if (operation->action == POP) {
        struct model_range range = model->open[operation->thread][--*depth];
        model->range_peaks[range.name] = GREATER(model->range_peaks[range.name], range.peak);
        model->range_counts[range.name]++;
    } else {
        uint64_t change = operation->action == ALLOC ? operation->size_bytes : -operation->size_bytes;
        device->levels[device->level_count++] = device->live += change;
        device->by_site[operation->site] += change;
        ++*(operation->action == ALLOC ? &device->allocs : &device->frees);
    }
    if (device->live > device->peak) {
        device->peak = device->live;
        memcpy(device->peak_by_site, device->by_site, sizeof device->by_site);
        device->ranges_at_peak = model->depths[0] + model->depths[1] + model->depths[2];
    }
    for (size_t thread = 0; thread < THREADS; thread++)
        for (struct model_range *range = model->open[thread]; range < model->open[thread] + model->depths[thread];
             range++)
            range->peak = GREATER(range->peak, GREATER(model->devices[0].live, model->devices[1].live));
}

static int site_of(const struct profile *profile, stack_id id) {
    struct id_list stack = profile_stack(profile, id);
    for (size_t i = 0; i < stack.count; i++) {
        const char *name = profile_text(profile, profile_frame(profile, stack.ids[i])->name);
        if (text_starts(name, "site_"))
            return name[5] - '0';
    }
    assert_true(!"a stack has no site");
    return 0;
}

static void check_device(const struct profile *profile, const struct device *device, const struct model_device *model) {
    assert_int_equal(device->figures.peak_bytes, model->peak);
    assert_int_equal(device->figures.peak_reserved_bytes, model->peak);
    assert_int_equal(device->figures.live_bytes, model->live);
    assert_int_equal(device->figures.live_blocks, model->allocs - model->frees);
    assert_int_equal(device->figures.allocs, model->allocs);
    assert_int_equal(device->figures.frees, model->frees);
    assert_int_equal(profile_metadata(profile, device->peak_ranges).count, model->ranges_at_peak);

    uint64_t peak_by_site[SITES] = {0}, by_site[SITES] = {0}, outline_peak = 0;
    vec_each (holder, &device->holders) {
        peak_by_site[site_of(profile, holder->stack)] += holder->peak_bytes;
        by_site[site_of(profile, holder->stack)] += holder->live_bytes;
    }
    assert_memory_equal(peak_by_site, model->peak_by_site, sizeof peak_by_site);
    assert_memory_equal(by_site, model->by_site, sizeof by_site);
    vec_each (bucket, &device->outline)
        outline_peak = GREATER(outline_peak, bucket->highest_bytes);
    assert_int_equal(outline_peak, model->peak);

    /* What the ring kept must be the very end of the true history. */
    struct level level = level_at_start(device);
    const uint64_t *expected = model->levels + model->level_count - device->events.count;
    vec_each (event, &device->events) {
        level_apply(&level, device, event);
        assert_int_equal(level.live_bytes, *expected++);
        const struct outline_bucket *bucket = &device->outline.items[event->time_ns / device->outline_ns];
        assert_in_range(level.live_bytes, bucket->lowest_bytes, bucket->highest_bytes);
    }
}

static void check_against_model(const struct profile *profile) {
    struct model *model = xcalloc(1, sizeof *model);
    for (size_t i = 0; i < journal.count; i++)
        model_apply(model, &journal.operations[i]);
    assert_int_equal(profile->devices.count, DEVICES);
    vec_each (device, &profile->devices)
        check_device(profile, device, &model->devices[device->index]);
    vec_each (range, &profile->ranges) {
        int name = profile_text(profile, range->name)[0] - '0';
        assert_int_equal(range->peak_bytes, model->range_peaks[name]);
        assert_int_equal(range->count, model->range_counts[name]);
    }
    free(model);
}

TEST(figures_are_exact_however_small_the_ring) {
    static const uint64_t rings[] = {1, 2, 7, 64, 255, 256, 257, 5000};
    for (uint64_t seed = 1; seed <= 16; seed++) {
        uint64_t ring = rings[seed % COUNT_OF(rings)];
        record_history(seed, ring, true);
        struct profile profile;
        read_back(&profile);
        check_against_model(&profile);
        assert_int_equal(profile.ranges.count, RANGES);
        assert_in_range(profile.kept_entries, 1, ring);
        assert_int_equal(profile.dropped_entries > 0, ring < 5000);
        profile_free(&profile);
    }
}

/* Puts the journal in the order in which the racing threads got to the recorder. Each operation must be there once. */
static void adopt_recorded_order(const struct profile *profile) {
    static struct operation ordered[MAX_OPERATIONS];
    struct map places = {0};
    for (size_t i = 0; i < journal.count; i++)
        map_put(&places, journal.operations[i].address + journal.operations[i].action, i + 1);
    size_t count = 0;
    vec_each (device, &profile->devices) {
        vec_each (event, &device->events) {
            uint64_t place = map_take(&places, device->blocks.items[event->subject].address +
                                                   (event->kind == EVENT_FREE ? FREE : ALLOC));
            assert_int_not_equal(place, 0);
            ordered[count++] = journal.operations[place - 1];
        }
    }
    assert_int_equal(count, journal.count);
    memcpy(journal.operations, ordered, sizeof ordered);
    map_free(&places);
}

TEST(racing_threads_lose_nothing) {
    for (uint64_t seed = 100; seed < 106; seed++) {
        record_history(seed, 5000, false);
        struct profile profile;
        read_back(&profile);
        adopt_recorded_order(&profile);
        check_against_model(&profile);
        profile_free(&profile);
    }
}

static atomic_bool stop_churning;

static void *churn(void *argument) {
    for (uintptr_t i = 0; !stop_churning; i++) {
        const char *address = (const char *)argument + i % 500 * 4096;
        if (i >= 500)
            memprof_track_free(0, address);
        memprof_track_alloc(0, address, 1 + i % 977, NULL);
    }
    return NULL;
}

TEST(a_copy_taken_while_threads_allocate_is_consistent) {
    record_history(1, 3000, true);
    pthread_t threads[2];
    for (uintptr_t i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, churn, (void *)((i + 1) << 40));
    for (int round = 0; round < 10; round++) {
        struct profile profile;
        read_back(&profile); /* which checks that the stacks, the ring and the live table agree with the counters */
        const struct figures *figures = &profile.devices.items[0].figures;
        assert_int_equal(figures->allocs - figures->frees, figures->live_blocks);
        profile_free(&profile);
    }
    stop_churning = true;
    for (size_t i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(figures_are_exact_however_small_the_ring),
        cmocka_unit_test(racing_threads_lose_nothing),
        cmocka_unit_test(a_copy_taken_while_threads_allocate_is_consistent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
