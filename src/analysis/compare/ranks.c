#include "analysis/compare/ranks.h"

#include "base/numbers.h"
#include "base/text.h"

enum { OUTLIER_PERCENT = 10 };
/* The nodes' clocks differ, and their ranks start at different times, but not by more than this. */
#define LONGEST_GAP_IN_A_RUN_NS (60 * NS_PER_S)

static bool overlap(const struct process *one, const struct process *other) {
    return one->start_unix_ns && other->start_unix_ns && one->start_unix_ns <= other->end_unix_ns &&
           other->start_unix_ns <= one->end_unix_ns;
}

/* Of two snapshots of one process, the later stands. Other formats name no process, and some no rank, so they are told
 * by running at the same time. */
static bool is_copy_of(const struct process *copy, const struct process *original) {
    bool is_same_process = copy->pid && copy->pid == original->pid && copy->start_unix_ns == original->start_unix_ns &&
                           text_is(copy->host, original->host);
    if (is_same_process && copy->detail == original->detail)
        return copy->end_unix_ns != original->end_unix_ns ? copy->end_unix_ns < original->end_unix_ns
                                                          : copy->file > original->file;
    bool ranks_may_agree = copy->rank == original->rank || copy->rank < 0 || original->rank < 0;
    return copy->detail < original->detail && ranks_may_agree && overlap(copy, original);
}

/* Whether both hold one rank under one `memprof record`, as a rank and its workers do. */
static bool share_rank_and_launcher(const struct process *one, const struct process *other) {
    return one->rank >= 0 && one->rank == other->rank && one->pid && other->pid && one->pid != other->pid &&
           one->launcher_pid == other->launcher_pid && text_is(one->host, other->host) && text_is(one->job, other->job);
}

static bool uses_gpu(const struct process *process) {
    return process->footprint.peak_bytes && !device_kind_is_host(process->footprint.kind);
}

/* Of two processes that have one rank, it is the one that needs more of a GPU, since a task may start a process for
 * each of its GPUs; or else the one that started first. A forked child has its parent's start, and nearly always the
 * higher process id. */
static bool has_better_claim(const struct process *one, const struct process *other) {
    if (uses_gpu(one) != uses_gpu(other))
        return uses_gpu(one);
    if (uses_gpu(one) && one->footprint.peak_bytes != other->footprint.peak_bytes)
        return one->footprint.peak_bytes > other->footprint.peak_bytes;
    if (one->start_unix_ns != other->start_unix_ns)
        return one->start_unix_ns < other->start_unix_ns;
    return one->pid < other->pid;
}

static bool is_worker_of(const struct process *worker, const struct process *rank) {
    /* Without a launcher to tell by, the same rank at another time is another run. */
    bool is_same_run = worker->launcher_pid || overlap(worker, rank);
    return share_rank_and_launcher(worker, rank) && is_same_run && !rank->is_worker && has_better_claim(rank, worker);
}

static int by_latest_end(const void *left, const void *right) {
    return ORDER((*(struct process *const *)right)->end_unix_ns, (*(struct process *const *)left)->end_unix_ns);
}

/* `run` holds the ranks that are known to be of the latest run, the first of which began at `start_unix_ns`. */
static bool belongs_to_run(const struct process *process, struct process *const *run, size_t count,
                           int64_t start_unix_ns) {
    if (process->end_unix_ns >= start_unix_ns)
        return true;
    if (process->job[0] && run[0]->job[0] && !text_is(process->job, run[0]->job))
        return false;
    for (size_t i = 0; i < count; i++)
        if (run[i]->rank == process->rank && !share_rank_and_launcher(run[i], process))
            return false;
    return start_unix_ns - process->end_unix_ns <= LONGEST_GAP_IN_A_RUN_NS;
}

/* The latest run grows backwards in time from the rank that ended last. */
static void mark_earlier_runs(struct processes *processes) {
    VEC(struct process *) ranks = {0};
    vec_each (process, processes)
        if (process->rank >= 0 && process->start_unix_ns && !process->is_copy)
            vec_push(&ranks, process);
    vec_sort(&ranks, by_latest_end);
    int64_t start_unix_ns = ranks.count ? ranks.items[0]->start_unix_ns : 0;
    bool has_ended = false;
    for (size_t i = 1; i < ranks.count; i++) {
        struct process *process = ranks.items[i];
        has_ended = has_ended || !belongs_to_run(process, ranks.items, i, start_unix_ns);
        process->is_of_earlier_run = has_ended;
        if (!has_ended)
            start_unix_ns = LESSER(start_unix_ns, process->start_unix_ns);
    }
    vec_each (process, processes)
        if (process->rank < 0 && process->start_unix_ns &&
            start_unix_ns - process->end_unix_ns > LONGEST_GAP_IN_A_RUN_NS)
            process->is_of_earlier_run = true;
    vec_free(&ranks);
}

static void compare_with(struct process *process, struct process *const *others, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (is_copy_of(process, others[i]))
            process->is_copy = true;
        if (is_worker_of(process, others[i]))
            process->is_worker = true;
    }
}

static int by_rank_number(const void *left, const void *right) {
    return ORDER((*(struct process *const *)left)->rank, (*(struct process *const *)right)->rank);
}

/* Files of different ranks have nothing to do with each other, so a large job's are not compared in pairs. */
static void mark_copies_and_workers(struct processes *processes) {
    VEC(struct process *) sorted = {0};
    size_t rankless_count = 0; /* they sort first */
    vec_each (process, processes) {
        vec_push(&sorted, process);
        if (process->rank < 0)
            rankless_count++;
    }
    vec_sort(&sorted, by_rank_number);
    for (size_t i = 0; i < rankless_count; i++)
        compare_with(sorted.items[i], sorted.items, sorted.count);
    size_t first = rankless_count, end = first; /* those that have the present rank */
    for (size_t i = rankless_count; i < sorted.count; i++) {
        if (i == end)
            first = i;
        while (end < sorted.count && sorted.items[end]->rank == sorted.items[i]->rank)
            end++;
        compare_with(sorted.items[i], sorted.items, rankless_count);
        compare_with(sorted.items[i], sorted.items + first, end - first);
    }
    vec_free(&sorted);
}

void ranks_sort_out(struct processes *processes) {
    mark_copies_and_workers(processes);
    mark_earlier_runs(processes);
}

static int by_rank(const void *left, const void *right) {
    const struct process *a = left, *b = right;
    if ((a->rank < 0) != (b->rank < 0))
        return a->rank < 0 ? 1 : -1;
    if (a->rank != b->rank)
        return ORDER(a->rank, b->rank);
    return a->is_worker != b->is_worker ? ORDER(a->is_worker, b->is_worker) : ORDER(a->file, b->file);
}

void ranks_sort(struct processes *processes) {
    vec_sort(processes, by_rank);
}

static int by_peak(const void *left, const void *right) {
    const struct process *a = *(const struct process *const *)left, *b = *(const struct process *const *)right;
    int order = ORDER(b->footprint.peak_bytes, a->footprint.peak_bytes);
    return order ? order : ORDER(a, b);
}

/* From the worst to the best. Only the processes of the best standing are compared. */
enum standing { A_WORKER, NO_RANK_AND_NO_GPU, NO_RANK, A_RANK };

static enum standing standing_of(const struct process *process) {
    if (process->is_worker)
        return A_WORKER;
    if (process->rank >= 0)
        return A_RANK;
    return uses_gpu(process) ? NO_RANK : NO_RANK_AND_NO_GPU;
}

static bool differ_in_more_than_numbers(const char *one, const char *other) {
    while (true) {
        one += strspn(one, "0123456789");
        other += strspn(other, "0123456789");
        if (*one != *other || !*one)
            return *one != *other;
        one++;
        other++;
    }
}

/* A server and its engines, or Ray's actors of two classes, are meant to differ. Their titles say which they are. */
static bool do_other_work(const struct process *one, const struct process *other) {
    bool is_same_launch = one->launcher_pid && one->launcher_pid == other->launcher_pid;
    return one->rank < 0 && (is_same_launch || overlap(one, other)) && one->command[0] && other->command[0] &&
           differ_in_more_than_numbers(one->command, other->command);
}

struct extremes ranks_compare(const struct processes *processes) {
    enum standing best_standing = A_WORKER;
    vec_each (process, processes)
        best_standing = GREATER(best_standing, standing_of(process));
    const struct process **peers = xcalloc(processes->count, sizeof *peers);
    size_t count = 0;
    vec_each (process, processes)
        if (standing_of(process) == best_standing)
            peers[count++] = process;
    qsort(peers, count, sizeof *peers, by_peak);
    size_t alike = 1;
    for (size_t i = 1; i < count; i++)
        if (!do_other_work(peers[0], peers[i]))
            peers[alike++] = peers[i];
    struct extremes extremes = {.highest = peers[0], .typical = alike > 1 ? peers[alike / 2] : NULL};
    free(peers);
    return extremes;
}

bool extremes_stand_apart(struct extremes extremes) {
    if (!extremes.typical)
        return false;
    uint64_t typical_bytes = extremes.typical->footprint.peak_bytes;
    return extremes.highest->footprint.peak_bytes - typical_bytes > GREATER(typical_bytes / 100 * OUTLIER_PERCENT, MIB);
}
