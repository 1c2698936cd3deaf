#include "base/parallel.h"

#include <pthread.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/progress.h"
#include "base/say.h"

#define MOST_MEMORY_BYTES (4 * GIB)
#define THREAD_STACK_BYTES (8 * MIB)
/* Each thread has a heap of its own, which takes far more addresses than memory. */
#define ADDRESS_BYTES_PER_THREAD GIB

enum {
    RESULTS_PER_THREAD = 4, /* that may wait for their turn, so that one slow item does not stop the other threads */
    FIRST_EXPANSION = 256,  /* memory for each byte of size until some has been measured; a snapshot is packed tight */
};

struct task {
    void *result;
    struct buffer said;
    struct error *error; /* NULL unless its work failed */
    bool is_done;
};

struct load {
    uint64_t items, size;
};

struct runner {
    const struct parallel_job *job;
    size_t most_threads;
    uint64_t budget_bytes, base_bytes;
    struct task *tasks;

    pthread_mutex_t lock; /* over all that follows, and each task's is_done */
    pthread_cond_t can_begin, has_result;
    size_t begun, done, taken;
    struct load load, heaviest; /* of the items that hold their memory: now, and at most so far */
    struct load measured;       /* a load that is known to have needed no more than `measured_bytes` */
    uint64_t measured_bytes;
    VEC(pthread_t) threads;
    size_t idle_threads;
    bool is_stopping;
};

/* `key` is "VmRSS:" or "VmHWM:". getrusage would not do, since its peak starts from that of our parent. */
static uint64_t own_memory_bytes(const char *key) {
    return allowance_read_figure("/proc/self/status", key);
}

static uint64_t size_of(const struct runner *runner, size_t item) {
    return runner->job->sizes[item] == PARALLEL_IN_TURN ? 0 : runner->job->sizes[item];
}

/* A size alone says little, since files are packed in many ways, so what an earlier load needed is scaled up. */
static double memory_for(const struct runner *runner, struct load load) {
    if (!runner->measured.items)
        return (double)load.size * FIRST_EXPANSION;
    double by_items = (double)load.items / (double)runner->measured.items;
    double by_size = (double)load.size / (double)GREATER(runner->measured.size, 1);
    return (double)runner->measured_bytes * GREATER(by_items, by_size);
}

static bool next_may_begin(const struct runner *runner) {
    size_t next = runner->begun;
    if (runner->is_stopping || next == runner->job->count)
        return false;
    if (next == runner->taken)
        return true;
    if (runner->job->sizes[next] == PARALLEL_IN_TURN ||
        next - runner->taken >= runner->most_threads * RESULTS_PER_THREAD)
        return false;
    struct load with_next = {runner->load.items + 1, runner->load.size + size_of(runner, next)};
    if (with_next.items > runner->most_threads)
        return false;
    return !runner->load.items || memory_for(runner, with_next) <= (double)runner->budget_bytes;
}

static size_t begin_next(struct runner *runner) {
    runner->load.items++;
    runner->load.size += size_of(runner, runner->begun);
    runner->heaviest.items = GREATER(runner->heaviest.items, runner->load.items);
    runner->heaviest.size = GREATER(runner->heaviest.size, runner->load.size);
    return runner->begun++;
}

static void release_memory_of(struct runner *runner, size_t item) {
    runner->load.items--;
    runner->load.size -= size_of(runner, item);
}

static void work_on(const struct parallel_job *job, size_t item, struct task *task) {
    struct error error;
    task->result = xcalloc(1, GREATER(job->result_bytes, 1));
    say_into(&task->said);
    progress_mute(job->count > 1);
    if (!job->work(job->context, item, task->result, &error)) {
        task->error = xcalloc(1, sizeof error);
        *task->error = error;
    }
    progress_mute(false);
    say_into(NULL);
}

static void free_task(const struct parallel_job *job, struct task *task) {
    if (job->discard)
        job->discard(task->result);
    free(task->result);
    free(task->error);
    vec_free(&task->said);
}

static bool take_and_free(const struct parallel_job *job, size_t item, struct task *task, struct error *error) {
    say_held_back(&task->said);
    if (task->error)
        *error = *task->error;
    bool is_taken = !task->error && job->take(job->context, item, task->result, error);
    free_task(job, task);
    return is_taken;
}

static void *serve(void *argument);

/* Threads are started only when there is work for them, since each keeps some of the memory that it has freed. */
static void call_for_thread(struct runner *runner) {
    if (!next_may_begin(runner))
        return;
    pthread_cond_signal(&runner->can_begin);
    if (runner->idle_threads || runner->threads.count == runner->most_threads)
        return;
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
    if (pthread_create(&thread, &attributes, serve, runner) == 0) {
        vec_push(&runner->threads, thread);
        runner->idle_threads++;
    }
    pthread_attr_destroy(&attributes);
}

static void *serve(void *argument) {
    struct runner *runner = argument;
    pthread_mutex_lock(&runner->lock);
    while (!runner->is_stopping) {
        if (!next_may_begin(runner)) {
            pthread_cond_wait(&runner->can_begin, &runner->lock);
            continue;
        }
        size_t item = begin_next(runner);
        /* Items that begin after this one may not have reached their peaks when it ends, so they are not counted. */
        struct load heaviest = runner->heaviest;
        runner->idle_threads--;
        call_for_thread(runner);
        pthread_mutex_unlock(&runner->lock);
        work_on(runner->job, item, &runner->tasks[item]);
        uint64_t peak_bytes = own_memory_bytes("VmHWM:");
        pthread_mutex_lock(&runner->lock);
        runner->measured = heaviest;
        runner->measured_bytes = GREATER(peak_bytes, runner->base_bytes) - runner->base_bytes;
        runner->idle_threads++;
        runner->done++;
        runner->tasks[item].is_done = true;
        if (!runner->job->result_is_large)
            release_memory_of(runner, item);
        pthread_cond_signal(&runner->has_result);
    }
    pthread_mutex_unlock(&runner->lock);
    return NULL;
}

/* The lock is let go while the line is written, since a terminal can block. */
static void wait_for_result(struct runner *runner, size_t item) {
    while (!runner->tasks[item].is_done) {
        uint64_t until_ns = clock_read_ns(CLOCK_REALTIME) + 100 * NS_PER_MS;
        struct timespec until = {.tv_sec = (time_t)(until_ns / NS_PER_S), .tv_nsec = (long)(until_ns % NS_PER_S)};
        pthread_cond_timedwait(&runner->has_result, &runner->lock, &until);
        size_t done = runner->done;
        pthread_mutex_unlock(&runner->lock);
        progress_show(runner->job->title, done, runner->job->count);
        pthread_mutex_lock(&runner->lock);
    }
}

static bool take_from_threads(struct runner *runner, struct error *error) {
    bool is_good = true;
    while (is_good && runner->taken < runner->job->count) {
        size_t item = runner->taken;
        call_for_thread(runner);
        wait_for_result(runner, item);
        pthread_mutex_unlock(&runner->lock);
        is_good = take_and_free(runner->job, item, &runner->tasks[item], error);
        pthread_mutex_lock(&runner->lock);
        runner->taken++;
        if (runner->job->result_is_large)
            release_memory_of(runner, item);
    }
    return is_good;
}

static bool run_in_turn(const struct parallel_job *job, struct error *error) {
    for (size_t item = 0; item < job->count; item++) {
        struct task task = {0};
        progress_show(job->title, item, job->count);
        work_on(job, item, &task);
        if (!take_and_free(job, item, &task, error))
            return false;
    }
    return true;
}

static bool run_on_threads(struct runner *runner, struct error *error) {
    pthread_mutex_lock(&runner->lock);
    call_for_thread(runner);
    bool is_good = runner->threads.count ? take_from_threads(runner, error) : run_in_turn(runner->job, error);
    runner->is_stopping = true;
    pthread_cond_broadcast(&runner->can_begin);
    pthread_mutex_unlock(&runner->lock);
    vec_each (thread, &runner->threads)
        pthread_join(*thread, NULL);
    for (size_t item = runner->taken; item < runner->begun; item++)
        free_task(runner->job, &runner->tasks[item]);
    return is_good;
}

static size_t most_threads_for(const struct parallel_job *job, struct allowance allowance) {
    struct rlimit addresses;
    getrlimit(RLIMIT_AS, &addresses);
    return LESSER(LESSER(allowance.cores, job->count), addresses.rlim_cur / ADDRESS_BYTES_PER_THREAD);
}

bool parallel_run(const struct parallel_job *job, struct allowance allowance, struct error *error) {
    struct runner runner = {.job = job,
                            .most_threads = most_threads_for(job, allowance),
                            .budget_bytes = LESSER(allowance.memory_bytes / 4, MOST_MEMORY_BYTES),
                            .base_bytes = own_memory_bytes("VmRSS:"),
                            .tasks = xcalloc(GREATER(job->count, 1), sizeof *runner.tasks),
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .can_begin = PTHREAD_COND_INITIALIZER,
                            .has_result = PTHREAD_COND_INITIALIZER};
    bool is_good = runner.most_threads > 1 ? run_on_threads(&runner, error) : run_in_turn(job, error);
    progress_clear();
    vec_free(&runner.threads);
    free(runner.tasks);
    return is_good;
}
