#include "capture/backends/torch/holders.h"

#include <pthread.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/clock.h"
#include "capture/backends/machine/threads.h"
#include "capture/backends/torch/agent.h"
#include "capture/backends/torch/census.h"
#include "capture/backends/torch/garbage.h"
#include "capture/backends/torch/growth.h"
#include "capture/backends/torch/job.h"
#include "capture/backends/torch/uses.h"
#include "capture/recorder/late.h"
#include "capture/recorder/waits.h"
#include "capture/recorder/walks.h"
#include "capture/stacks/loader.h"
#include "capture/stacks/python.h"

#define ADDRESS(function) ((unsigned long long)(uintptr_t)(function))
#define REQUEST_POLL_NS (50 * NS_PER_MS)
/* How long the main thread has to answer a dump before another does. */
#define MAIN_THREAD_NS (200 * NS_PER_MS)
/* Any failure may be the one that ends the job, but a search for the largest batch makes many. After the first few,
 * they are walked this far apart. */
#define FAILURE_GAP_NS (60 * NS_PER_S)
enum { EAGER_FAILURES = 4, MOST_CALLS_IN_STEP = 32, MOST_OPTIMIZERS_IN_STEP = 3, MOST_LEFTOVER_WALKS = 3 };

static struct holders {
    atomic_bool is_installed, has_seen_gpu, observes_gpu, is_walking, is_in_step;
    atomic_bool has_delayed_autograd, answers_dumps;
    _Atomic uint64_t failures, walked_failures;
    uint64_t failure_walk_ns;
    _Atomic uint64_t first_model, calls_in_step;
    _Atomic uint64_t optimizer_steps; /* since a model was last called */
    atomic_uint leftover_walks;
    struct growth growth;
} holders;

/* ---- Walking. These run inside a task. ---- */

/* 0 if the address cannot be read. PyTorch may be freeing what it points to, so a plain read could be a crash. */
static uint64_t read_word(uint64_t address) {
    uint64_t word = 0;
    struct iovec to = {&word, sizeof word}, from = {(void *)(uintptr_t)address, sizeof word};
    return process_vm_readv(getpid(), &to, 1, &from, 1, 0) == sizeof word ? word : 0;
}

/* For a walk that the recorder has begun. */
static void follow_objects(bool has_script_ended, bool is_brief) {
    enum { FAILED, HAS_GAPS, IS_COMPLETE };
    long outcome =
        agent_call("holders", "find", "(KKKKii)", ADDRESS(recorder_block_bytes), ADDRESS(recorder_list_large_blocks),
                   ADDRESS(read_word), ADDRESS(recorder_walk_found), has_script_ended, is_brief);
    if (outcome > FAILED)
        recorder_walk_end(outcome == IS_COMPLETE);
}

static void walk(enum walk_moment moment, bool has_script_ended) {
    if (atomic_exchange(&holders.is_walking, true))
        return;
    /* A failure can come in the middle of a pass, before the census that follows it. */
    if (moment != WALK_STEP && moment != WALK_GROWTH)
        census_of_everything();
    if (recorder_walk_begin(moment))
        follow_objects(has_script_ended, moment == WALK_STEP);
    holders.is_walking = false;
}

static void walk_for_habits(bool is_at_step, bool is_brief) {
    if (atomic_exchange(&holders.is_walking, true))
        return;
    if (recorder_walk_begin_for_habits(is_at_step)) {
        follow_objects(false, is_brief);
        garbage_walked(recorder_walk_tally().garbage_bytes);
    }
    holders.is_walking = false;
}

static void walk_for_garbage_of_steps(void *unused) {
    (void)unused;
    walk_for_habits(true, false);
}

static void walk_for_garbage_of_loop(void *unused) {
    (void)unused;
    walk_for_habits(false, false);
}

static void walk_for_leftovers(void *unused) {
    (void)unused;
    walk_for_habits(false, true);
}

static void walk_at_step(void *moment) {
    walk(*(enum walk_moment *)moment, false);
    /* That walk was brief, and what it did not find may be garbage. */
    if (*(enum walk_moment *)moment == WALK_STEP && recorder_is_notable(recorder_walk_tally().missed_bytes))
        walk_for_garbage_of_steps(NULL);
}

static void walk_at_failure(void *unused) {
    (void)unused;
    uint64_t failures = holders.failures;
    uint64_t walked = atomic_exchange(&holders.walked_failures, failures);
    bool is_due = failures <= EAGER_FAILURES || clock_now_ns() - holders.failure_walk_ns > FAILURE_GAP_NS;
    if (walked == failures || (walked && !is_due))
        return;
    walk(walked ? WALK_LAST_FAILURE : WALK_FIRST_FAILURE, false);
    holders.failure_walk_ns = clock_now_ns();
    if (job_graph_task() >= 0)
        holders.has_delayed_autograd = true;
}

/* Autograd's thread keeps the error, and so the job's frames, until it next gets the GIL. After a long walk the system
 * runs that thread last, and a job that tried again at once would find its old tensors still there. */
static void follow_failure(void *unused) {
    if (atomic_exchange(&holders.has_delayed_autograd, false))
        agent_call("moments", "let_other_threads_run", "()");
    else
        walk_at_failure(unused);
}

/* The error that ends a script keeps the frames that it left, so its failure can still be walked. */
static void walk_at_end(void *unused) {
    (void)unused;
    if (holders.failures > 1 && !recorder_walk_is_current(WALK_LAST_FAILURE) &&
        agent_call("moments", "ran_out_of_memory", "()") > 0)
        walk(WALK_LAST_FAILURE, true);
    walk(WALK_END, true);
}

static void walk_for_dump(void *unused) {
    (void)unused;
    uint64_t request = recorder_walk_request();
    if (!request || holders.is_walking)
        return;
    recorder_answer_walk(request, false);
    walk(WALK_DUMP, false);
    recorder_answer_walk(request, true);
}

/* ---- What Python calls ---- */

/* PyTorch calls its observers once the allocator has let go of its lock, and before the error leaves any frame. */
static void on_gpu_failure(void) {
    agent_run_now(walk_at_failure, NULL);
}

static void on_script_end(void) {
    if (holders.is_installed && !recorder_is_idle())
        agent_run_now(walk_at_end, NULL);
}

/* ---- Dumps ---- */

/* The main thread is best, since it is then in the middle of no operator. But it may be asleep, or waiting for others.
 */
static void *answer_dumps(void *unused) {
    static struct agent_errand errand = {.task = walk_for_dump};
    pthread_setname_np(pthread_self(), "memprof-dump");
    while (!recorder_is_idle()) {
        clock_sleep_ns(REQUEST_POLL_NS);
        if (!recorder_walk_request())
            continue;
        agent_run_soon(&errand);
        clock_sleep_ns(MAIN_THREAD_NS);
        if (recorder_walk_request())
            agent_run_now(walk_for_dump, NULL);
    }
    holders.answers_dumps = false;
    return unused;
}

/* ---- Installing ---- */

static void install(void *unused) {
    (void)unused;
    /* Asking for an observer any sooner would start CUDA. */
    if (holders.has_seen_gpu && !atomic_exchange(&holders.observes_gpu, true))
        agent_call("moments", "call_at_failure", "(K)", ADDRESS(on_gpu_failure));
    if (!atomic_exchange(&holders.is_installed, true)) {
        agent_call("moments", "call_at_end", "(K)", ADDRESS(on_script_end));
        agent_call("moments", "call_at_collections", "(K)", ADDRESS(garbage_collecting));
    }
    pthread_t thread;
    if (!atomic_exchange(&holders.answers_dumps, true) && machine_start_thread(&thread, answer_dumps, NULL)) {
        pthread_detach(thread);
        recorder_offer_walks();
    }
}

static bool is_ready(void) {
    return holders.answers_dumps && holders.observes_gpu == holders.has_seen_gpu;
}

static bool is_wanted(void) {
    return !recorder_choices()->no_holders && recorder_is_recording();
}

void holders_install(bool is_on_gpu) {
    if (is_on_gpu)
        holders.has_seen_gpu = true;
    if (!recorder_choices()->no_holders)
        install(NULL);
}

static void walk_for_region(void *unused) {
    (void)unused;
    walk(WALK_END, false);
}

void holders_find(void) {
    if (is_wanted() && loader_has("libc10.so"))
        agent_run_now(walk_for_region, NULL);
}

void holders_wake(void) {
    if (atomic_exchange(&holders.is_in_step, true))
        return;
    holders.growth = (struct growth){0};
    holders.leftover_walks = 0;
    holders.is_in_step = false;
    uses_watch_soon();
}

void holders_follow(bool is_on_gpu) {
    static struct agent_errand errand = {.task = install};
    if (is_on_gpu && !holders.has_seen_gpu)
        holders.has_seen_gpu = true;
    if (!is_ready() && is_wanted())
        agent_run_soon(&errand);
    static struct agent_errand garbage_errand = {.task = walk_for_garbage_of_loop};
    if (garbage_is_due_at_allocation() && is_wanted())
        agent_run_soon(&garbage_errand);
}

void holders_allocation_failed(bool is_on_gpu) {
    static struct agent_errand errand = {.task = follow_failure};
    if (!is_wanted())
        return;
    holders.failures++;
    /* The errand is for an allocator that takes no observers. It finds what the error has not let go of by then. */
    if (is_on_gpu || !agent_run_now(walk_at_failure, NULL))
        agent_run_soon(&errand);
}

static void end_step(void) {
    if (!is_wanted() || atomic_exchange(&holders.is_in_step, true))
        return;
    /* A job whose main thread only waits has not run the errand. */
    if (!is_ready())
        agent_run_now(install, NULL);
    struct spool_holding live = recorder_live_total();
    enum walk_moment moment;
    if (growth_step_ended(&holders.growth, (struct growth_level){live.bytes, live.blocks}, &moment))
        agent_run_now(walk_at_step, &moment);
    if (garbage_is_due_at_step())
        agent_run_now(walk_for_garbage_of_steps, NULL);
    holders.is_in_step = false;
}

/* A step ends as the next begins, when it has let go of all that it is going to. That is as its first model is called
 * again, or as any is after an optimizer's step. */
void holders_model_called(uint64_t model) {
    bool follows_optimizer = atomic_exchange(&holders.optimizer_steps, 0) > 0;
    holders.calls_in_step++;
    bool is_new_step = !holders.first_model || model == holders.first_model || follows_optimizer ||
                       holders.calls_in_step > MOST_CALLS_IN_STEP;
    if (!is_new_step)
        return;
    holders.first_model = model;
    holders.calls_in_step = 0;
    uses_begin_step();
    end_step();
}

/* A function's variables are gone by the end of the step, so outputs that they keep must be named here. */
void holders_backward_ended(void) {
    if (!uses_are_watched() || !recorder_is_notable(recorder_note_leftovers()))
        return;
    if (is_wanted() && python_has_frames() && holders.leftover_walks++ < MOST_LEFTOVER_WALKS)
        agent_run_now(walk_for_leftovers, NULL);
}

/* This is for a job that calls no model that we can see. */
void holders_optimizer_stepped(void) {
    holders.optimizer_steps++;
    if (holders.optimizer_steps > MOST_OPTIMIZERS_IN_STEP)
        end_step();
}

void holders_forked(void) {
    holders = (struct holders){0};
    garbage_forked();
    uses_forked();
}
