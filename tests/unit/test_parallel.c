/* Work on all cores: its order, its memory, and how much of the machine it takes to be its own. */
#include "tests/unit/unit.h"

#include <ftw.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/parallel.h"
#include "base/say.h"

enum { ITEMS = 48, CORES = 6, NO_ITEM = ITEMS };

struct trial {
    uint64_t sizes[ITEMS], held_bytes;
    size_t failing[2]; /* these items' work fails */
    size_t rendezvous; /* the first so many items wait for each other */
    atomic_size_t arrived, running, most_running, taken, early;
};

static atomic_size_t results_alive;

static void note_running(struct trial *trial) {
    size_t running = ++trial->running, most = trial->most_running;
    while (running > most && !atomic_compare_exchange_weak(&trial->most_running, &most, running)) {
        /* Another thread got in between. */
    }
}

static bool work(void *context, size_t item, void *result, struct error *error) {
    struct trial *trial = context;
    results_alive++;
    note_running(trial);
    if (trial->sizes[item] == PARALLEL_IN_TURN && trial->taken != item)
        trial->early++;
    trial->arrived++;
    for (int tries = 0; trial->arrived < trial->rendezvous && tries < 60000; tries++)
        clock_sleep_ns(NS_PER_MS);
    size_t bytes = GREATER(trial->held_bytes, 1);
    void *held = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    clock_sleep_ns((int64_t)(item * 7 % 5) * NS_PER_MS);
    munmap(held, bytes);
    say("item %zu", item);
    *(size_t *)result = item * item;
    trial->running--;
    return (item != trial->failing[0] && item != trial->failing[1]) || fail(error, "item %zu failed", item);
}

static bool take(void *context, size_t item, void *result, struct error *error) {
    struct trial *trial = context;
    if (item != trial->taken++ || *(size_t *)result != item * item)
        return fail(error, "item %zu is out of order", item);
    return true;
}

static void discard(void *result) {
    (void)result;
    results_alive--;
}

/* Gives the error's text, or "". It checks that what was said is the lines of the first `said_count` items. */
static struct error try_out(struct trial *trial, uint64_t memory_bytes, size_t said_count) {
    struct parallel_job job = {"trying", ITEMS, trial->sizes, sizeof(size_t), false, trial, work, take, discard};
    struct error error = {""};
    FILE *said = tmpfile();
    int terminal = dup(STDERR_FILENO);
    dup2(fileno(said), STDERR_FILENO);
    bool is_done = parallel_run(&job, (struct allowance){CORES, memory_bytes}, &error);
    dup2(terminal, STDERR_FILENO);
    close(terminal);
    assert_int_equal(is_done, !error.text[0]);
    assert_int_equal(results_alive, 0);

    char line[64], expected[64];
    size_t count = 0;
    for (rewind(said); fgets(line, sizeof line, said); count++) {
        snprintf(expected, sizeof expected, "memprof: item %zu\n", count);
        assert_string_equal(line, expected);
    }
    fclose(said);
    assert_int_equal(count, said_count);
    return error;
}

TEST(every_core_works_and_results_and_messages_come_in_order) {
    struct trial trial = {.failing = {NO_ITEM, NO_ITEM}, .rendezvous = CORES};
    assert_string_equal(try_out(&trial, UINT64_MAX, ITEMS).text, "");
    assert_int_equal(trial.taken, ITEMS);
    assert_int_equal(trial.most_running, CORES);
}

/* Item 2 takes longer than item 5. */
TEST(the_first_failure_in_order_is_the_one_that_is_told) {
    struct trial trial = {.failing = {2, 5}, .rendezvous = CORES};
    assert_string_equal(try_out(&trial, UINT64_MAX, 3).text, "item 2 failed");
    assert_int_equal(trial.taken, 2);
}

TEST(a_pipe_is_not_begun_before_its_turn) {
    struct trial trial = {.failing = {NO_ITEM, NO_ITEM}};
    trial.sizes[3] = trial.sizes[4] = trial.sizes[30] = PARALLEL_IN_TURN;
    try_out(&trial, UINT64_MAX, ITEMS);
    assert_int_equal(trial.early, 0);
}

/* A quarter of the memory is for the work, which is 40 MiB here: two items of 16 MiB, and not three. */
TEST(no_more_items_are_worked_on_at_once_than_fit_in_memory) {
    struct trial trial = {.failing = {NO_ITEM, NO_ITEM}, .held_bytes = 16 * MIB};
    for (size_t i = 0; i < ITEMS; i++)
        trial.sizes[i] = MIB;
    try_out(&trial, 160 * MIB, ITEMS);
    assert_in_range(trial.most_running, 1, 2);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

/* `files` has paths and their contents in turn, and then NULL. */
static struct allowance allowance_with(const char *const *files) {
    char root[] = "/tmp/memprof-test-XXXXXX";
    struct error error;
    assert_non_null(mkdtemp(root));
    for (; *files; files += 2) {
        char *path = xformat("%s/%s", root, files[0]);
        assert_true(file_save(path, files[1], strlen(files[1]), &error));
        free(path);
    }
    struct allowance allowance = allowance_read(root);
    nftw(root, remove_entry, 16, FTW_DEPTH);
    return allowance;
}

#define MEMINFO "proc/meminfo", "MemTotal:       99999999 kB\nMemAvailable:    8388608 kB\n"

TEST(the_limits_of_a_cgroup_and_of_its_ancestors_hold) {
    struct allowance second = allowance_with((const char *[]){
        MEMINFO, "proc/self/cgroup", "0::/job/step\n", "sys/fs/cgroup/job/step/cpu.max", "max 100000\n",
        "sys/fs/cgroup/job/cpu.max", "50000 100000\n", "sys/fs/cgroup/job/step/memory.max", "max\n",
        "sys/fs/cgroup/job/memory.max", "1073741824\n", "sys/fs/cgroup/job/memory.stat",
        "anon 268435456\nfile 999999999\nshmem 268435456\nanon_thp 5\n", NULL});
    assert_int_equal(second.cores, 1);
    assert_int_equal(second.memory_bytes, GIB / 2);

    /* A container sees its own group at the top. */
    struct allowance first = allowance_with((const char *[]){
        MEMINFO, "proc/self/cgroup", "4:memory:/docker/a\n1:cpu,cpuacct:/docker/a\n",
        "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "100000\n", "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us",
        "100000\n", "sys/fs/cgroup/memory/memory.limit_in_bytes", "2147483648\n", "sys/fs/cgroup/memory/memory.stat",
        "rss 1\ntotal_rss 1073741824\n", NULL});
    assert_int_equal(first.cores, 1);
    assert_int_equal(first.memory_bytes, GIB);
}

TEST(with_no_limit_the_affinity_and_the_available_memory_hold) {
    const char *files[] = {MEMINFO,     "proc/self/cgroup",
                           "1:cpu:/\n", "sys/fs/cgroup/cpu/cpu.cfs_quota_us",
                           "-1\n",      "sys/fs/cgroup/cpu/cpu.cfs_period_us",
                           "100000\n",  NULL};
    cpu_set_t all, one;
    sched_getaffinity(0, sizeof all, &all);
    assert_int_equal(allowance_with(files).cores, CPU_COUNT(&all));
    assert_int_equal(allowance_with(files).memory_bytes, 8 * GIB);
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    assert_int_equal(allowance_with(files).cores, 1);
    sched_setaffinity(0, sizeof all, &all);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_core_works_and_results_and_messages_come_in_order),
        cmocka_unit_test(the_first_failure_in_order_is_the_one_that_is_told),
        cmocka_unit_test(a_pipe_is_not_begun_before_its_turn),
        cmocka_unit_test(no_more_items_are_worked_on_at_once_than_fit_in_memory),
        cmocka_unit_test(the_limits_of_a_cgroup_and_of_its_ancestors_hold),
        cmocka_unit_test(with_no_limit_the_affinity_and_the_available_memory_hold),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
