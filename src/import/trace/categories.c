/* What an event of a trace stands for. Kineto says so in its category; other profilers have ways of their own. */
#include <strings.h>

#include "base/text.h"
#include "base/units.h"
#include "import/trace/trace_reader.h"

enum { UNRECOGNIZED = TRACE_IGNORED - 1, MOST_NAMED_CATEGORIES = 4 };

/* Case is ignored. A star at the start or the end of a pattern stands for any text. */
struct rule {
    const char *pattern;
    int kind;
};

/* The commonest are first. Forks of Kineto put their own vendor's name in place of "cuda" and "gpu". */
static const struct rule categories[] = {
    {"cpu_op", SPAN_OPERATOR},
    {"python_function", SPAN_PYTHON},
    {"kernel", SPAN_KERNEL},
    {"*runtime", SPAN_CALL},
    {"*_driver", SPAN_CALL},
    {"*memcpy", SPAN_COPY},
    {"*memset", SPAN_FILL},
    {"user_annotation", SPAN_RANGE},
    {"*_user_annotation", SPAN_GPU_RANGE},
    {"operator", SPAN_OPERATOR},
    {"trace", TRACE_IGNORED},
    {"*_sync", TRACE_IGNORED},
    {"overhead", TRACE_IGNORED},
    {"source", SPAN_SOURCE},
    {"python", SPAN_SOURCE},
    {"collective_comm", SPAN_SOURCE},
    {"cuda_event", SPAN_SOURCE},
    {"cuda_profiler_range", SPAN_SOURCE},
    {0},
};

/* The argument "Task Type" of Ascend's profiler. Its spans that only wait or keep order are no work. */
static const struct rule ascend_tasks[] = {
    {"AI_*", SPAN_KERNEL},         {"MIX_AI*", SPAN_KERNEL},
    {"KERNEL_AI*", SPAN_KERNEL},   {"KERNEL_MIX_AI*", SPAN_KERNEL},
    {"MEMCPY*", SPAN_COPY},        {"*DMA_SQE", SPAN_COPY},
    {"MEMSET*", SPAN_FILL},        {"*_WAIT", SPAN_SOURCE},
    {"*_RECORD", SPAN_SOURCE},     {"*_VALUE", SPAN_SOURCE},
    {"STREAM_*", SPAN_SOURCE},     {"LABEL_*", SPAN_SOURCE},
    {"FLIP_TASK", SPAN_SOURCE},    {"NOP", SPAN_SOURCE},
    {"EVENT_*", SPAN_SOURCE},      {"NOTIFY_*", SPAN_SOURCE},
    {"PROFILING_*", SPAN_SOURCE},  {"PROFILER_*", SPAN_SOURCE},
    {"MODEL_*", SPAN_SOURCE},      {"PLACE_HOLDER*", SPAN_SOURCE},
    {"WRITE_VALUE*", SPAN_SOURCE}, {0},
};

/* The argument "desc" of AMD's rpd2tracing.py. On the host's spans it is any text. */
static const struct rule rpd_operations[] = {
    {"KernelExecution", SPAN_KERNEL},
    {"KERNEL_DISPATCH*", SPAN_KERNEL},
    {"CopyHostTo*", SPAN_COPY},
    {"CopyDeviceTo*", SPAN_COPY},
    {"MEMORY_COPY_*", SPAN_COPY},
    {"FillBuffer", SPAN_FILL},
    {0},
};

static bool matches(struct slice text, const char *pattern) {
    size_t length = strlen(pattern);
    if (pattern[0] == '*')
        return text.size >= length - 1 &&
               strncasecmp(text.text + text.size - (length - 1), pattern + 1, length - 1) == 0;
    if (pattern[length - 1] == '*')
        return text.size >= length - 1 && strncasecmp(text.text, pattern, length - 1) == 0;
    return text.size == length && strncasecmp(text.text, pattern, length) == 0;
}

static int kind_by(const struct rule *rules, struct slice text) {
    for (; rules->pattern; rules++)
        if (matches(text, rules->pattern))
            return rules->kind;
    return UNRECOGNIZED;
}

static void note_unrecognized(struct trace_reader *reader, struct slice category) {
    struct unrecognized_spans *spans = &reader->unrecognized;
    spans->count++;
    if (!category.size || spans->categories.count == MOST_NAMED_CATEGORIES)
        return;
    text_id name = profile_add_bytes(reader->profile, category.text, category.size);
    vec_each (known, &spans->categories)
        if (*known == name)
            return;
    vec_push(&spans->categories, name);
}

/* Ascend's events give no device, but each device has a process id of its own. They are numbered as they come. */
static int64_t ascend_device(struct trace_reader *reader, const struct trace_event *event) {
    uint64_t process = trace_process_of(reader, event);
    if (!map_get(&reader->ascend_devices, process))
        map_put(&reader->ascend_devices, process, reader->ascend_devices.count + 1);
    return (int64_t)map_get(&reader->ascend_devices, process) - 1;
}

static struct event_meaning meaning_of_ascend_task(struct trace_reader *reader, const struct trace_event *event,
                                                   struct slice task) {
    int kind = kind_by(ascend_tasks, task);
    if (kind == UNRECOGNIZED) {
        reader->unrecognized.has_device_work = true;
        note_unrecognized(reader, task);
        kind = SPAN_SOURCE;
    }
    return (struct event_meaning){.kind = kind, .has_device = true, .device = ascend_device(reader, event)};
}

struct event_meaning trace_meaning_of(struct trace_reader *reader, const struct trace_event *event) {
    int kind = kind_by(categories, event->category);
    if (kind != UNRECOGNIZED)
        return (struct event_meaning){.kind = kind};
    struct slice task = trace_argument(event, "Task Type");
    if (task.size)
        return meaning_of_ascend_task(reader, event, task);
    kind = kind_by(rpd_operations, trace_argument(event, "desc"));
    if (kind != UNRECOGNIZED) {
        reader->is_amd = true;
        return (struct event_meaning){.kind = kind};
    }
    note_unrecognized(reader, event->category);
    return (struct event_meaning){.kind = SPAN_SOURCE};
}

static void count_activity(struct profile *profile) {
    struct activity_totals *activity = &profile->activity;
    vec_each (span, &profile->spans) {
        if (span->kind == SPAN_KERNEL) {
            activity->kernels++;
            activity->kernel_ns += (uint64_t)(span->end_ns - span->start_ns);
        } else if (span->kind == SPAN_COPY) {
            activity->copies++;
        } else if (span->kind == SPAN_FILL) {
            activity->fills++;
        }
    }
    /* Even a damaged trace's total must fit a signed number. */
    activity->kernel_ns &= INT64_MAX;
}

/* Where some kernels were recognized, the writer is known, and its other spans are taken to be the host's. */
void trace_add_activity(struct trace_reader *reader) {
    struct profile *profile = reader->profile;
    const struct unrecognized_spans *spans = &reader->unrecognized;
    count_activity(profile);
    if (!spans->count)
        return;
    if (spans->has_device_work || !profile->activity.kernels)
        profile->activity = (struct activity_totals){.is_unknown = true};
    struct buffer names = {0};
    vec_each (name, &spans->categories)
        buffer_format(&names, "%s%.60s", names.count ? ", " : ", such as ", profile_text(profile, *name));
    profile_warn(profile, "The trace has %s span%s of no category that memprof knows%s. %s",
                 units_count(spans->count).text, units_plural(spans->count), buffer_string(&names),
                 profile->activity.is_unknown ? "Any may be a kernel, so the kernels, copies and fills are unknown."
                                              : "They are shown, but are not counted as kernels.");
    vec_free(&names);
}
