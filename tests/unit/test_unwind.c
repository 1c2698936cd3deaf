/* The fast unwinder must give exactly the frames of libgcc's, whatever the stack. */
#include "unit.h"

#include <alloca.h>
#include <pthread.h>
#include <search.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "capture/stacks/recognizer.h"

enum { ROOM = 512 };

static struct unwinder unwinder;
static struct recognizer recognizer;
static size_t comparisons, recognitions, deepest;

/* A path that is recognized must have had these very frames when it was added. */
static void check_recognizer(const uintptr_t *start, uint64_t frames_hash) {
    static uint64_t hashes[RECOGNIZER_PATHS], seed;
    uint32_t path = recognizer_find(&recognizer, start, (uint32_t)random_below(&seed, recognizer.path_count + 1));
    assert_int_equal(path, recognizer_find(&recognizer, start, 0));
    if (path) {
        assert_int_equal(hashes[path], frames_hash);
        recognitions++;
    } else if ((path = recognizer_add(&recognizer, start, &unwinder))) {
        hashes[path] = frames_hash;
        assert_int_equal(recognizer_find(&recognizer, start, 0), path);
    }
}

static APART void compare(void) {
    static uint64_t fast[ROOM], full[ROOM], fast_sp[ROOM], full_sp[ROOM];
    size_t fast_count = unwind(&unwinder, 0, UNWIND_HERE, fast, fast_sp, ROOM),
           full_count = unwind_fully(full, full_sp, ROOM);
    /* Each starts with frames of its own; from our caller outwards they must be the same. */
    uint64_t caller = (uintptr_t)__builtin_return_address(0);
    size_t fast_at = 0, full_at = 0;
    while (fast_at < fast_count && fast[fast_at] != caller)
        fast_at++;
    while (full_at < full_count && full[full_at] != caller)
        full_at++;
    assert_in_range(full_at, 1, full_count - 2);
    if (full_count < ROOM)
        assert_int_equal(fast_count - fast_at, full_count - full_at);
    size_t count = full_count < ROOM ? full_count - full_at : ROOM - 8;
    assert_memory_equal(fast + fast_at, full + full_at, count * sizeof *fast);
    assert_memory_equal(fast_sp + fast_at, full_sp + full_at, count * sizeof *fast);
    check_recognizer(UNWIND_HERE, hash_bytes(full + full_at, count * sizeof *full));
    comparisons++;
    deepest = count > deepest ? count : deepest;
}

static void descend(uint64_t seed, int depth);

static APART void with_alloca(uint64_t seed, int depth) {
    volatile char *bytes = alloca(1 + random_below(&seed, 500));
    bytes[0] = 1;
    descend(seed, depth);
    bytes[0]++;
}

static APART void with_realigned_alloca(uint64_t seed, int depth) {
    _Alignas(128) volatile char aligned[128];
    volatile char *bytes = alloca(1 + random_below(&seed, 500));
    aligned[0] = bytes[0] = 1;
    descend(seed, depth);
    aligned[0] += bytes[0];
}

static uint64_t passed_seed;
static int passed_depth;

static int on_comparison(const void *left, const void *right) {
    const uint64_t *passed = left;
    descend(passed[0], (int)passed[1] - 1);
    return left < right;
}

static void on_signal(int number) {
    (void)number;
    descend(passed_seed, passed_depth);
}

static APART void descend(uint64_t seed, int depth) {
    uint64_t choice = random_below(&seed, 40);
    passed_seed = seed;
    passed_depth = depth - 1;
    if (!depth)
        compare();
    else if (choice == 0)
        raise(SIGUSR1);
    else if (choice < 6)
        (void)!lfind((uint64_t[]){seed, (uint64_t)depth}, &seed, &(size_t){1}, sizeof seed, on_comparison);
    else if (choice < 16)
        with_alloca(seed, depth - 1);
    else if (choice < 22)
        with_realigned_alloca(seed, depth - 1);
    else
        descend(seed, depth - 1);
    __asm__ volatile("");
}

static void *walk_many(void *unused) {
    for (uint64_t seed = 0; seed < 6000; seed++)
        descend(seed * 7 % 2000, (int)(seed * 7 % 2000 % 30));
    return unused;
}

TEST(same_frames_through_alloca_recursion_libc_and_signal_handlers) {
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_NODEFER}, NULL);
    walk_many(NULL);
    pthread_t thread;
    pthread_create(&thread, NULL, walk_many, NULL);
    pthread_join(thread, NULL);
    assert_true(comparisons >= 12000);
    assert_true(recognitions >= 4000);
    assert_true(unwinder.count > 10);
}

TEST(a_stack_deeper_than_the_room_keeps_its_inner_frames) {
    descend(1, 700);
    assert_int_equal(deepest, ROOM - 8);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(same_frames_through_alloca_recursion_libc_and_signal_handlers),
        cmocka_unit_test(a_stack_deeper_than_the_room_keeps_its_inner_frames),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
