#include "report/job_text.h"

#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"
#include "report/bar.h"
#include "report/finding_text.h"

enum { LONGEST_TITLE = 48, SHORT_UUID = 12, BAR_COLUMNS = 12 };

/* Where no rank tells processes apart, the titles that they gave themselves do, and their GPUs: each may call its own
 * cuda:0. What all have in common is left out. */
static void print_identity(struct terminal *terminal, const struct job_report *job, const struct process *process) {
    bool has_own_command = false, has_own_gpu = false;
    vec_each (other, &job->processes) {
        has_own_command |= !text_is(other->command, process->command);
        has_own_gpu |= other->device_uuid[0] && !text_is(other->device_uuid, process->device_uuid);
    }
    if (has_own_command && process->command[0] && strlen(process->command) <= LONGEST_TITLE)
        terminal_print(terminal, " (%s)", process->command);
    if (has_own_gpu && text_starts(process->device_uuid, "GPU-"))
        terminal_print(terminal, ", on %.*s", SHORT_UUID, process->device_uuid);
}

static bool has_several_hosts(const struct job_report *job) {
    vec_each (process, &job->processes)
        if (!text_is(process->host, job->processes.items[0].host))
            return true;
    return false;
}

static void print_process(struct terminal *terminal, const struct job_report *job, const struct process *process) {
    const struct footprint *footprint = &process->footprint;
    terminal_styled(terminal, process == job->extremes.highest ? STYLE_STRONG : STYLE_PLAIN, "%11s ",
                    units_bytes(footprint->peak_bytes).text);
    bar_print_share(terminal, process->failures ? STYLE_BAD : STYLE_FIRST_PART, footprint->peak_bytes,
                    job->extremes.highest->footprint.peak_bytes, BAR_COLUMNS);
    terminal_print(terminal, " %9s %5s  %s",
                   footprint->lacks_reserved ? "unknown" : units_bytes(footprint->peak_reserved_bytes).text,
                   has_own_rank(process) ? units_count((uint64_t)process->rank).text : "",
                   job->files.items[process->file].name);
    if (!has_own_rank(process))
        print_identity(terminal, job, process);
    if (process->is_worker && process->rank >= 0)
        terminal_print(terminal, ", a worker of rank %lld", (long long)process->rank);
    else if (process->is_worker)
        terminal_print(terminal, ", a data loader's worker");
    if (process->host[0] && has_several_hosts(job))
        terminal_print(terminal, ", from %s", process->host);
    if (process->failures)
        terminal_styled(terminal, STYLE_BAD, "; ran out of memory");
    else if (footprint->lacks_history)
        terminal_print(terminal, "; in use when it was saved");
    else if (footprint->is_partial)
        terminal_print(terminal, "; only a part of its run");
    terminal_print(terminal, "\n");
}

static bool has_higher_bystander(const struct job_report *job) {
    vec_each (process, &job->processes)
        if (process->footprint.peak_bytes > job->extremes.highest->footprint.peak_bytes)
            return true;
    return false;
}

/* Ranks are recorded alike, so the first stands for all. */
static void print_unchecked(struct terminal *terminal, const struct job_report *job, struct arena *arena) {
    const struct process *first = NULL;
    size_t count = 0;
    vec_each (process, &job->processes) {
        if (!job->files.items[process->file].unchecked.sentence)
            continue;
        if (!first)
            first = process;
        count++;
    }
    if (first)
        terminal_print(terminal, "%s%s: %s\n\n", job_process_label(job, first, arena),
                       count > 1 ? arena_format(arena, " and %zu more", count - 1) : "",
                       job->files.items[first->file].unchecked.sentence);
}

static size_t count_without_history(const struct job_report *job) {
    size_t count = 0;
    vec_each (process, &job->processes)
        if (process->footprint.lacks_history)
            count++;
    return count;
}

static void print_headline(struct terminal *terminal, const struct job_report *job, struct arena *arena) {
    const struct process *highest = job->extremes.highest;
    struct label size = units_bytes(highest->footprint.peak_bytes);
    size_t count = job->processes.count;
    if (highest->footprint.lacks_history)
        terminal_styled(terminal, STYLE_STRONG, "%s in use when the snapshot was taken", size.text);
    else
        terminal_styled(terminal, STYLE_STRONG, "Peak %s", size.text);
    terminal_styled(terminal, STYLE_STRONG, ", in %s, of %zu process%s\n", job_process_label(job, highest, arena),
                    count, count == 1 ? "" : "es");
}

static bool is_among(const struct process *process, const struct process **chosen, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (chosen[i] == process)
            return true;
    return false;
}

static void print_table(struct terminal *terminal, const struct job_report *job, size_t most, struct arena *arena) {
    size_t count = job->processes.count, hidden_failures = 0, hidden_parts = 0;
    /* A line for "1 more" could as well name it. */
    bool shows_all = count - 1 <= most;
    const struct process **chosen = arena_array(arena, const struct process *, count);
    size_t shown = shows_all ? count : job_report_choose(job, chosen, most);
    terminal_styled(terminal, STYLE_FAINT, "%11s %*s %9s %5s  %s\n",
                    count_without_history(job) == count ? "in use" : "peak", BAR_COLUMNS, "", "reserved", "rank",
                    "file");
    uint64_t most_hidden_bytes = 0;
    vec_each (process, &job->processes) {
        if (shows_all || is_among(process, chosen, shown)) {
            print_process(terminal, job, process);
            continue;
        }
        most_hidden_bytes = GREATER(most_hidden_bytes, process->footprint.peak_bytes);
        if (process->failures)
            hidden_failures++;
        else if (process->footprint.is_partial || process->footprint.lacks_history)
            hidden_parts++;
    }
    if (shown < count) {
        terminal_print(terminal, "  and %zu more, of up to %s", count - shown, units_bytes(most_hidden_bytes).text);
        if (hidden_failures)
            terminal_styled(terminal, STYLE_BAD, "; %zu of those ran out of memory", hidden_failures);
        if (hidden_parts)
            terminal_print(terminal, "; %zu of those cover only a part of their run", hidden_parts);
        terminal_print(terminal, "\n");
    }
    terminal_print(terminal, "\n");
}

static size_t print_job(struct terminal *terminal, const void *answer, const struct detail *detail) {
    const struct job_report *job = answer;
    const struct worded_finding *first = job->findings.count ? job->findings.items : NULL;
    struct arena arena = {0};
    if (first && finding_leads(first))
        finding_print(terminal, first, 0, detail);
    print_headline(terminal, job, &arena);
    print_table(terminal, job, detail->processes, &arena);
    if (has_higher_bystander(job))
        terminal_print(terminal, "A process above is higher still, but is not compared with the others: it is a data "
                                 "loader's worker, or lacks the rank or the GPU that they have.\n\n");
    if (first && !finding_leads(first))
        finding_print(terminal, first, 0, detail);
    if (first)
        finding_print_remedies(terminal, first, detail);
    size_t left_out = findings_print_further(terminal, job->findings, detail);
    print_unchecked(terminal, job, &arena);
    arena_free(&arena);
    return left_out;
}

void job_report_print(struct terminal *terminal, const struct job_report *job,
                      const struct screenful_options *options) {
    struct next_step next = job->findings.count ? finding_next_step(job->findings.items) : (struct next_step){0};
    screenful_print(terminal, print_job, job, next, options);
}
