/* The answers about the many processes of a job. It is built a process at a time, and keeps none of their profiles. */
#pragma once

#include "analysis/compare/ranks.h"
#include "report/report.h"

struct job_report {
    struct processes processes;
    /* What is kept of each file, in the order in which they were added. A process's `file` is its place here. */
    VEC(struct job_file {
        const char *name;
        struct worded_findings findings;
        struct unchecked unchecked; /* of the device that gives its figures */
    })
    files;
    struct intern_table store; /* holds the footprints */
    struct arena arena;

    /* job_report_finish sets these. */
    struct extremes extremes;
    struct worded_findings findings; /* one for each cause: out-of-memory errors, the outlier, and then the largest */
};

/* `name` is its file's, as valid text. `device` gives its figures, and may be NULL. The findings are of that device
 * alone if `is_only_device`, and else of all. */
void job_report_add(struct job_report *job, const char *name, const struct report *report, const struct device *device,
                    bool is_only_device);
/* Adds copies of the processes of `part`, which is not finished. */
void job_report_merge(struct job_report *job, const struct job_report *part);
/* There must be a process, and ranks_sort_out must have seen them. */
void job_report_finish(struct job_report *job);
void job_report_free(struct job_report *job);

/* The processes most worth drawing: the highest, the typical one, those with findings, and then the first ranks. It
 * fills `chosen` with up to `most`, and gives their number. */
size_t job_report_choose(const struct job_report *job, const struct process **chosen, size_t most);

static inline bool has_own_rank(const struct process *process) {
    return process->rank >= 0 && !process->is_worker;
}

/* "rank 3", "worker of rank 3", or the file's name. It lives as long as the arena. */
const char *job_process_label(const struct job_report *job, const struct process *process, struct arena *arena);
json_t *job_report_json(const struct job_report *job);
