/* The scenarios that every runtime must pass. tests/e2e/test_suite.py has their figures. */
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "port.h"

static APART void *load_weights(void) {
    void *weights = allocate(24 * MIB);
    EXPECT(weights);
    return weights;
}

static APART void run_step(size_t step) {
    void *activations = allocate(step * 8 * MIB);
    EXPECT(activations);
    release(activations);
}

static void peak(void) {
    begin();
    load_weights();
    for (size_t step = 1; step <= 4; step++)
        run_step(step);
}

static void *churn(void *unused) {
    for (int i = 0; i < 500; i++)
        release(allocate(MIB));
    return unused;
}

/* Threads are handed the addresses that others have just freed. */
static void threads(void) {
    begin();
    pthread_t all[4];
    for (size_t i = 0; i < 4; i++)
        pthread_create(&all[i], NULL, churn, NULL);
    for (size_t i = 0; i < 4; i++)
        pthread_join(all[i], NULL);
}

static void out_of_memory(void) {
    begin();
    load_weights();
    EXPECT(!allocate(4096 * GIB));
#ifdef G
    EXPECT(G(GetLastError)() == G(ErrorMemoryAllocation));
#endif
}

static void activity(void) {
    static char input[4096];
    begin();
    stream_t first = new_stream(), second = new_stream();
    void *memory = load_weights();
    launch(first, memory);
    finish(first);
    range_push("step");
    upload(first, memory, input, sizeof input);
    fill(first, memory, MIB);
    if (is_recorded()) {
        memprof_range_push("all_reduce");
        memprof_range_set("Collective name", "allreduce");
        memprof_range_set("Group size", "8");
    }
    launch(first, memory);
    launch(second, memory);
    launch(second, memory);
    if (is_recorded())
        memprof_range_pop();
    range_pop();
    finish(first);
    finish(second);
    printf("%d\n", getpid());
}

static void killed(void) {
    begin();
    stream_t stream = new_stream();
    void *memory = load_weights();
    for (int i = 0; i < 10; i++)
        launch(stream, memory);
    finish(stream);
    sleep(1);
    raise(SIGKILL);
}

static void until_killed(void) {
    begin();
    stream_t stream = new_stream();
    void *memory = load_weights();
    launch(stream, memory);
    finish(stream);
    printf("%d\n", getpid());
    fflush(stdout);
    alarm(20);
    for (size_t step = 0;; step++) {
        run_step(1);
        if (step % 16 == 0) {
            launch(stream, memory);
            finish(stream);
        }
    }
}

static void source_started(void *started_ns) {
    *(uint64_t *)started_ns = memprof_now_ns();
}

static void source_flushed(void *started_ns) {
    if (*(uint64_t *)started_ns)
        memprof_add_span("network", "transfer", *(uint64_t *)started_ns, memprof_now_ns());
    *(uint64_t *)started_ns = 0;
}

static void source_stopped(void *unused) {
    (void)unused;
    puts("stopped");
}

static void own_source(void) {
    static uint64_t started_ns;
    if (is_recorded()) {
        OK(memprof_add_source(&(struct memprof_source){sizeof(struct memprof_source), source_started, source_flushed,
                                                       source_stopped, &started_ns}));
        EXPECT(!started_ns == (getenv("SNAPSHOT") != NULL));
    }
    begin();
    stream_t stream = new_stream();
    void *memory = load_weights();
    launch(stream, memory);
    finish(stream);
}

SCENARIOS(SCENARIO(peak), SCENARIO(threads), SCENARIO(out_of_memory), SCENARIO(activity), SCENARIO(killed),
          SCENARIO(until_killed), SCENARIO(own_source))
