/* The recorder against a naive model, over seeded random histories on several threads. */
#include "unit.h"

#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/numbers.h"
#include "base/text.h"
#include "capture/recorder/enter.h"
#include "capture/recorder/frameworks.h"
#include "capture/recorder/tables/windows.h"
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

static struct store *store;

static void start_afresh(uint64_t max_entries) {
    if (store)
        munmap(store->header, store->mapped_bytes);
    recorder_reset();
    windows_set_recording(true);
    struct transaction transaction;
    assert_true(recorder_enter(&transaction, OPENS_SPOOL));
    recorder_size_rings(&transaction, max_entries);
    store = transaction.store;
    recorder_leave(&transaction);
}

static void record_history(uint64_t seed, uint64_t max_entries, bool takes_turns) {
    start_afresh(max_entries);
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
    assert_true(spool_copy_take(&copy, store->header, store->mapped_bytes, true, &error));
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
        device->live += change;
        device->levels[device->level_count++] = device->live;
        device->by_site[operation->site] += change;
        if (operation->action == ALLOC)
            device->allocs++;
        else
            device->frees++;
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

enum { FAILURE_SLOTS = 40 };

/* `sizes` has the size of the block at each address, or 0. */
static void check_failure_state(const struct device *device, const struct failure *failure, const uint64_t *sizes) {
    uint64_t found[FAILURE_SLOTS] = {0};
    for (uint32_t i = 0; i < failure->block_count; i++) {
        const struct block *block = &device->failure_blocks.items[failure->first_block + i];
        found[block->address / 4096 - 1] += block->size_bytes;
    }
    assert_memory_equal(found, sizes, sizeof found);
}

TEST(the_blocks_at_the_first_and_latest_failures_are_kept_in_a_bounded_table) {
    for (uint64_t first_seed = 1; first_seed <= 8; first_seed++) {
        start_afresh(16);
        uint64_t seed = first_seed, failures = 0;
        uint64_t sizes[FAILURE_SLOTS] = {0}, at_first[FAILURE_SLOTS], at_latest[FAILURE_SLOTS];
        for (uint64_t step = 1; step < 4000; step++) {
            uint64_t slot = random_below(&seed, FAILURE_SLOTS);
            struct allocation block = {.device = {DEVICE_CUSTOM, 0}, .address = (slot + 1) * 4096, .size_bytes = step};
            if (step < 3500 && random_below(&seed, 50) == 0) {
                memprof_track_failure(0, 1);
                memcpy(at_latest, sizes, sizeof sizes);
                if (!failures++)
                    memcpy(at_first, sizes, sizeof sizes);
            } else if (sizes[slot]) {
                struct free_receipt receipt;
                bool succeeds = random_below(&seed, 8) != 0;
                recorder_free(&block, &receipt);
                recorder_free_returned(&receipt, succeeds, 0);
                if (succeeds)
                    sizes[slot] = 0;
            } else {
                recorder_alloc(&block);
                sizes[slot] = step;
            }
        }
        /* What is live now, at the peak and at two failures, and a few entries of frees that failed. */
        assert_in_range(store_count(store, SPOOL_LIVE), 1, 4 * FAILURE_SLOTS);
        struct profile profile;
        read_back(&profile);
        const struct device *device = &profile.devices.items[0];
        assert_int_equal(device->failures.count, failures);
        check_failure_state(device, &device->failures.items[0], at_first);
        check_failure_state(device, vec_last(&device->failures), at_latest);
        profile_free(&profile);
    }
}

/* Leaves something in every table that has an index of its own. */
static void use_every_table(void) {
    const char *segment = (const char *)0x10000;
    memprof_range_push("step");
    memprof_range_set("key", "value");
    memprof_pool_add_segment("arena", 0, segment, 4096);
    memprof_track_alloc(0, segment, 100, NULL);
    memprof_track_alloc(0, segment + 512, 200, NULL);
    memprof_track_free(0, segment);
    recorder_pool_size((struct device_key){DEVICE_CUSTOM, 1}, "sampled", 1000);
    recorder_note("a note");
    memprof_range_pop();
}

/* An index that the child kept would stand for records that its own spool lacks. */
TEST(a_forked_child_records_as_if_it_were_new) {
    start_afresh(100);
    struct spool_table_state parents[SPOOL_TABLES] = {0};
    pid_t parent = getpid();
    /* A loop, so that both make the same call, and so have the same stacks. */
    for (;;) {
        use_every_table();
        if (getpid() != parent)
            break;
        for (size_t table = 0; table < SPOOL_TABLES; table++)
            parents[table] = store->header->tables[table].state;
        pid_t child = fork();
        if (child) {
            int status;
            assert_int_equal(waitpid(child, &status, 0), child);
            assert_int_equal(status, 0);
            return;
        }
    }
    for (size_t table = 0; table < SPOOL_TABLES; table++)
        if (store_count(store, table) != parents[table].count)
            _exit(1);
    _exit(0);
}

/* A framework that takes the place from which it was last called for its allocator. */
struct fake_framework {
    bool is_loaded;
    uint64_t return_address;
    int times_unseen, times_switched;
};

typedef const char *allocator(const void *const *callees);

/* Calls the first of `callees`, which are allocators, and hands it the rest. */
static inline __attribute__((always_inline)) const char *call_next(const void *const *callees) {
    const char *pool = ((allocator *)callees[0])(callees + 1);
    __asm__ volatile("");
    return pool;
}

static APART const char *driver(const void *const *callees) {
    (void)callees;
    return recorder_framework_pool();
}

#define FAKE_FRAMEWORK(name)                                                                                           \
    static struct fake_framework name;                                                                                 \
    static APART const char *name##_allocate(const void *const *callees) {                                             \
        name.return_address = (uintptr_t)__builtin_return_address(0);                                                  \
        return call_next(callees);                                                                                     \
    }                                                                                                                  \
    static bool name##_is_loaded(void) {                                                                               \
        return name.is_loaded;                                                                                         \
    }                                                                                                                  \
    static const char *name##_pool_at(uint64_t address) {                                                              \
        return address == name.return_address ? #name : NULL;                                                          \
    }                                                                                                                  \
    static void name##_unseen(void) {                                                                                  \
        name.times_unseen++;                                                                                           \
    }                                                                                                                  \
    static void name##_switched(void) {                                                                                \
        name.times_switched++;                                                                                         \
    }                                                                                                                  \
    static const struct recorded_framework name##_framework = {.is_loaded = name##_is_loaded,                          \
                                                               .pool_at = name##_pool_at,                              \
                                                               .driver_is_unseen = name##_unseen,                      \
                                                               .switches_changed = name##_switched};
FAKE_FRAMEWORK(first)
FAKE_FRAMEWORK(second)

TEST(each_of_two_frameworks_gets_its_own_segments_and_hears_the_news) {
    recorder_add_framework(&first_framework);
    recorder_add_framework(&second_framework);
    recorder_add_framework(&first_framework);
    first.is_loaded = true;
    second.is_loaded = true;
    assert_null(recorder_framework_pool());
    assert_string_equal(first_allocate((const void *[]){driver}), "first");
    assert_string_equal(second_allocate((const void *[]){driver}), "second");
    assert_string_equal(first_allocate((const void *[]){second_allocate, driver}), "second");
    assert_string_equal(second_allocate((const void *[]){first_allocate, driver}), "first");
    first.is_loaded = false;
    assert_null(first_allocate((const void *[]){driver}));
    assert_string_equal(second_allocate((const void *[]){first_allocate, driver}), "second");

    recorder_lose_sight_of_driver();
    frameworks_tell_switches();
    assert_int_equal(first.times_unseen, 1);
    assert_int_equal(second.times_unseen, 1);
    assert_int_equal(first.times_switched, 1);
    assert_int_equal(second.times_switched, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(figures_are_exact_however_small_the_ring),
        cmocka_unit_test(racing_threads_lose_nothing),
        cmocka_unit_test(a_copy_taken_while_threads_allocate_is_consistent),
        cmocka_unit_test(the_blocks_at_the_first_and_latest_failures_are_kept_in_a_bounded_table),
        cmocka_unit_test(a_forked_child_records_as_if_it_were_new),
        cmocka_unit_test(each_of_two_frameworks_gets_its_own_segments_and_hears_the_news),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
