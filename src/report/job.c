#include "report/job.h"

#include "base/buffer.h"
#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"
#include "report/fields.h"
#include "report/outlier.h"

enum { NAMED_PROCESSES = 6 };

static const char *keep(struct job_report *job, const char *text) {
    return text ? arena_copy(&job->arena, text, strlen(text)) : NULL;
}

/* A recording knows more than a PyTorch snapshot of the same process, and that more than a trace. */
static unsigned detail_of(const struct profile *profile) {
    const char *source = profile_text(profile, profile->source);
    if (text_is(source, PROFILE_FROM_MEMPROF))
        return 2;
    return text_is(source, PROFILE_FROM_PYTORCH) ? 1 : 0;
}

static void keep_finding(struct job_report *job, struct worded_finding finding) {
    vec_push(&vec_last(&job->files)->findings, worded_copy(&finding, &job->arena));
}

static void keep_findings(struct job_report *job, const struct device_report *report, bool names_device) {
    struct device_label label = device_label(report->device->kind, report->device->index);
    vec_each (finding, &report->findings) {
        struct worded_finding kept = *finding;
        if (names_device && !finding->verdict)
            kept.title = arena_format(&job->arena, "%s, on %s", finding->title, label.text);
        kept.identity = hash_step(finding->identity, report->device->kind);
        keep_finding(job, kept);
    }
}

static struct unchecked keep_unchecked(struct job_report *job, struct unchecked unchecked) {
    unchecked.sentence = keep(job, unchecked.sentence);
    for (size_t i = 0; i < unchecked.count; i++) {
        unchecked.items[i].reason = keep(job, unchecked.items[i].reason);
        unchecked.items[i].remedy = keep(job, unchecked.items[i].remedy);
    }
    return unchecked;
}

void job_report_add(struct job_report *job, const char *name, const struct report *report, const struct device *device,
                    bool is_only_device) {
    const struct profile *profile = report->profile;
    struct process process = {.file = job->files.count,
                              .host = keep(job, profile_text(profile, profile->host)),
                              .job = keep(job, profile_text(profile, profile->job)),
                              .command = keep(job, profile_text(profile, profile->command)),
                              .device_uuid = keep(job, device ? profile_text(profile, device->uuid) : ""),
                              .rank = profile->rank,
                              .pid = profile->pid,
                              .launcher_pid = profile->launcher_pid,
                              .detail = detail_of(profile),
                              .is_worker = recognize_loader_worker(profile)};
    if (profile->origin_unix_ns) {
        process.start_unix_ns = profile->origin_unix_ns;
        process.end_unix_ns = profile->origin_unix_ns + profile->end_ns;
    }
    if (device) {
        process.footprint = footprint_of(profile, report->sites, device, &job->store);
        process.failures = device->figures.failures;
    }
    vec_push(&job->processes, process);
    vec_push(&job->files, (struct job_file){.name = keep(job, name)});
    const struct device_report *chosen = report_of_device(report, device);
    if (chosen)
        vec_last(&job->files)->unchecked = keep_unchecked(job, chosen->unchecked);
    vec_each (each, report)
        if (each == chosen || !is_only_device)
            keep_findings(job, each, each != chosen);
}

void job_report_merge(struct job_report *job, const struct job_report *part) {
    vec_each (process, &part->processes) {
        const struct job_file *file = &part->files.items[process->file];
        struct process kept = *process;
        kept.file = job->files.count;
        kept.host = keep(job, process->host);
        kept.job = keep(job, process->job);
        kept.command = keep(job, process->command);
        kept.device_uuid = keep(job, process->device_uuid);
        kept.footprint = footprint_copy(process->footprint, &job->store);
        vec_push(&job->processes, kept);
        vec_push(&job->files,
                 (struct job_file){.name = keep(job, file->name), .unchecked = keep_unchecked(job, file->unchecked)});
        vec_each (finding, &file->findings)
            keep_finding(job, *finding);
    }
}

const char *job_process_label(const struct job_report *job, const struct process *process, struct arena *arena) {
    if (process->rank < 0)
        return text_base_name(job->files.items[process->file].name);
    return arena_format(arena, "%srank %lld", process->is_worker ? "worker of " : "", (long long)process->rank);
}

/* The processes that have one trouble. The worst of them stands for all. */
struct cause {
    const struct worded_finding *finding;
    const struct process *worst;
    VEC(const struct process *) processes;
};

static struct worded_finding word_cause(struct job_report *job, const struct cause *cause) {
    struct worded_finding finding = *cause->finding;
    finding.title =
        arena_format(&job->arena, "%s: %s", job_process_label(job, cause->worst, &job->arena), finding.title);
    struct buffer others = {0};
    size_t count = 0;
    vec_each (process, &cause->processes)
        if (*process != cause->worst && count++ < NAMED_PROCESSES)
            buffer_format(&others, "%s%s", others.count ? ", " : "", job_process_label(job, *process, &job->arena));
    if (count > NAMED_PROCESSES)
        buffer_format(&others, " and %zu more", count - NAMED_PROCESSES);
    if (count) {
        worded_add_evidence(&finding, &job->arena, "The same was found in %s.", buffer_string(&others));
        worded_insist(&finding);
    }
    vec_free(&others);
    return finding;
}

static void add_causes(struct job_report *job) {
    VEC(struct cause) causes = {0};
    struct map places = {0}; /* from a finding's cause to its place in `causes`, + 1 */
    vec_each (process, &job->processes) {
        vec_each (finding, &job->files.items[process->file].findings) {
            if (!map_get(&places, finding->identity)) {
                vec_push(&causes, (struct cause){0});
                map_put(&places, finding->identity, causes.count);
            }
            struct cause *cause = &causes.items[map_get(&places, finding->identity) - 1];
            if (!cause->finding || finding->bytes > cause->finding->bytes) {
                cause->finding = finding;
                cause->worst = process;
            }
            if (!cause->processes.count || *vec_last(&cause->processes) != process)
                vec_push(&cause->processes, process);
        }
    }
    vec_each (cause, &causes) {
        vec_push(&job->findings, word_cause(job, cause));
        vec_free(&cause->processes);
    }
    vec_free(&causes);
    map_free(&places);
}

static uint64_t bytes_of_cause(const struct job_report *job, const struct process *process, uint64_t identity) {
    vec_each (finding, &job->files.items[process->file].findings)
        if (finding->identity == identity)
            return finding->bytes;
    return 0;
}

/* Whether the highest process has a finding of its own, such as a leak, that is most of what sets it apart. */
static bool excess_is_explained(const struct job_report *job) {
    const struct process *highest = job->extremes.highest, *typical = job->extremes.typical;
    uint64_t excess_bytes = highest->footprint.peak_bytes - typical->footprint.peak_bytes;
    vec_each (finding, &job->files.items[highest->file].findings) {
        bool is_of_live_bytes = text_is(finding->kind, "leak") || text_is(finding->kind, "waiting");
        if (is_of_live_bytes && finding->bytes > bytes_of_cause(job, typical, finding->identity) + excess_bytes / 2)
            return true;
    }
    return false;
}

static struct named_footprint name_footprint(struct job_report *job, const struct process *process) {
    return (struct named_footprint){job_process_label(job, process, &job->arena), &process->footprint};
}

static int urgency_of(const struct worded_finding *finding) {
    if (finding->verdict)
        return 2;
    return text_is(finding->kind, "outlier") ? 1 : 0;
}

static int by_urgency(const void *left, const void *right) {
    const struct worded_finding *a = left, *b = right;
    if (urgency_of(a) != urgency_of(b))
        return ORDER(urgency_of(b), urgency_of(a));
    return a->bytes != b->bytes ? ORDER(b->bytes, a->bytes) : strverscmp(a->title, b->title);
}

void job_report_finish(struct job_report *job) {
    ranks_sort(&job->processes);
    job->extremes = ranks_compare(&job->processes);
    add_causes(job);
    if (extremes_stand_apart(job->extremes) && !excess_is_explained(job))
        vec_push(&job->findings, word_outlier(name_footprint(job, job->extremes.highest),
                                              name_footprint(job, job->extremes.typical), &job->arena));
    vec_sort(&job->findings, by_urgency);
}

enum interest { IS_HIGHEST, IS_TYPICAL, RAN_OUT, HAS_FINDINGS, IS_ANY_OTHER, INTERESTS };

static enum interest interest_in(const struct job_report *job, const struct process *process) {
    if (process == job->extremes.highest)
        return IS_HIGHEST;
    if (process == job->extremes.typical)
        return IS_TYPICAL;
    if (process->failures)
        return RAN_OUT;
    return job->files.items[process->file].findings.count ? HAS_FINDINGS : IS_ANY_OTHER;
}

size_t job_report_choose(const struct job_report *job, const struct process **chosen, size_t most) {
    size_t count = 0;
    for (enum interest interest = 0; interest < INTERESTS; interest++)
        vec_each (process, &job->processes)
            if (count < most && interest_in(job, process) == interest)
                chosen[count++] = process;
    return count;
}

void job_report_free(struct job_report *job) {
    vec_each (file, &job->files)
        vec_free(&file->findings);
    vec_free(&job->files);
    vec_free(&job->processes);
    vec_free(&job->findings);
    intern_free(&job->store);
    arena_free(&job->arena);
}

json_t *job_report_json(const struct job_report *job) {
    json_t *document = document_new();
    json_t *list = field_list(document, "processes");
    vec_each (process, &job->processes) {
        json_t *object = list_add_object(list);
        field_text(object, "file", job->files.items[process->file].name);
        field_number_if(object, "rank", has_own_rank(process), (uint64_t)process->rank);
        field_number_if(object, "worker_of", process->is_worker && process->rank >= 0, (uint64_t)process->rank);
        field_truth(object, "is_worker", process->is_worker);
        field_text(object, "host", process->host);
        field_text(object, "command", process->command);
        field_text(object, "device_uuid", process->device_uuid[0] ? process->device_uuid : NULL);
        field_number(object, "peak_bytes", process->footprint.peak_bytes);
        field_number_if(object, "peak_reserved_bytes", !process->footprint.lacks_reserved,
                        process->footprint.peak_reserved_bytes);
        field_number(object, "ooms", process->failures);
        field_truth(object, "is_partial", process->footprint.is_partial);
        field_put(object, "unchecked", unchecked_json(&job->files.items[process->file].unchecked));
    }
    field_put(document, "findings", worded_json(job->findings));
    return document;
}
