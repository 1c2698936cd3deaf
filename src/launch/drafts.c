#include "launch/drafts.h"

#include <malloc.h>
#include <stdlib.h>

#include "base/allowance.h"
#include "base/clock.h"
#include "base/say.h"

#define FIRST_WAIT_IN_JOB_NS (5 * NS_PER_S)
/* Most programs end sooner than this after SIGTERM, and a draft would only delay their real snapshots. */
#define FIRST_WAIT_AFTER_SIGTERM_NS NS_PER_S
#define LONGEST_WAIT_NS (300 * NS_PER_S)
/* Twice what a draft of a PyTorch job was measured to take. */
#define DRAFT_MEMORY_BYTES (512 * MIB)

/* While the job is at work, drafts take at most one part in this many of a core. */
enum { PARTS_OF_A_CORE = 50 };

static bool is_in_slurm_job(void) {
    return getenv("SLURM_JOB_ID") != NULL;
}

/* The job shares its limit on memory with us, and each of its tasks on this node writes its drafts at the same time. */
static bool has_memory_to_spare(void) {
    const char *tasks = getenv("SLURM_STEP_TASKS_PER_NODE");
    uint64_t count = tasks ? GREATER(strtoull(tasks, NULL, 10), 1) : 1;
    return allowance_read("").memory_bytes / count >= DRAFT_MEMORY_BYTES;
}

static void write_drafts(struct sealing *sealing) {
    if (!has_memory_to_spare()) {
        if (!sealing->draft_plan.has_lacked_memory)
            say("warning: no early snapshot is written while the job is short of host memory. If memprof is killed "
                "with the job, the recording is in %s.",
                sealing->run->folder);
        sealing->draft_plan.has_lacked_memory = true;
        return;
    }
    struct found_spools listed = sealing->spools;
    struct arena arena = {0};
    seal_list_spools(sealing, true, &arena);
    vec_each (spool, &sealing->spools)
        if (spool->path)
            seal_draft(sealing, spool, &arena);
    sealing->spools = listed;
    arena_free(&arena);
    malloc_trim(0);
}

static void plan(struct draft_plan *plan, uint64_t wait_ns) {
    plan->wait_ns = wait_ns;
    plan->due_ns = clock_now_ns() + wait_ns;
}

void drafts_tick(struct sealing *sealing) {
    struct draft_plan *next = &sealing->draft_plan;
    if (child_was_told_to_end() && !next->is_ending) {
        next->is_ending = true;
        plan(next, FIRST_WAIT_AFTER_SIGTERM_NS);
    } else if (!next->due_ns && is_in_slurm_job()) {
        plan(next, FIRST_WAIT_IN_JOB_NS);
    }
    if (!next->due_ns || clock_now_ns() < next->due_ns)
        return;
    uint64_t start_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
    write_drafts(sealing);
    uint64_t cost_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) - start_ns;
    uint64_t wait_ns = LESSER(2 * next->wait_ns, LONGEST_WAIT_NS);
    plan(next, next->is_ending ? wait_ns : GREATER(wait_ns, PARTS_OF_A_CORE * cost_ns));
}

void drafts_before_leaving(struct sealing *sealing) {
    if (is_in_slurm_job() || child_was_told_to_end())
        write_drafts(sealing);
}
