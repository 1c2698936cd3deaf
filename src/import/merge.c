/* Puts a trace's activity beside a snapshot's memory, on one clock. */
#include "base/numbers.h"
#include "import/import.h"
#include "profile/summarize.h"

static text_id copy_text(struct profile *to, const struct profile *from, text_id text) {
    return profile_add_text(to, profile_text(from, text));
}

/* `copies` remembers, for each id in `from`, the id that it was given in `to`. */
static metadata_id copy_metadata(struct profile *to, const struct profile *from, metadata_id id, metadata_id *copies) {
    struct id_list list = profile_metadata(from, id);
    if (id && !copies[id]) {
        text_id *texts = xcalloc(list.count, sizeof *texts);
        for (size_t i = 0; i < list.count; i++)
            texts[i] = copy_text(to, from, list.ids[i]);
        copies[id] = profile_add_metadata(to, texts, list.count);
        free(texts);
    }
    return copies[id];
}

/* A PyTorch snapshot's annotations are in the trace too, so the snapshot's are dropped wherever the trace covers. */
static void drop_covered_spans(struct profile *memory, const struct profile *trace) {
    int64_t start_ns = trace->origin_unix_ns - memory->origin_unix_ns;
    int64_t end_ns = start_ns + trace->end_ns;
    size_t kept = 0;
    vec_each (span, &memory->spans)
        if (span->end_ns < start_ns || span->start_ns > end_ns)
            memory->spans.items[kept++] = *span;
    memory->spans.count = kept;
}

static bool is_gpu_activity(const struct span *span) {
    return span->kind == SPAN_CALL || span->kind == SPAN_GPU_RANGE || span_is_gpu_work(span);
}

/* A snapshot that has kernels of its own keeps those, and takes only the host's spans from the trace. */
static void copy_spans(struct profile *memory, const struct profile *trace) {
    int64_t shift_ns = trace->origin_unix_ns - memory->origin_unix_ns;
    bool has_activity = memory->activity.kernels > 0;
    metadata_id *copies = xcalloc(trace->metadata.all.count, sizeof *copies);
    vec_each (original, &trace->spans) {
        struct span span = *original;
        struct lane lane = trace->lanes.items[span.lane];
        if ((has_activity && is_gpu_activity(&span)) || span.start_ns + shift_ns < 0)
            continue;
        lane.name = copy_text(memory, trace, lane.name);
        span.start_ns += shift_ns;
        span.end_ns += shift_ns;
        span.name = copy_text(memory, trace, span.name);
        span.metadata = copy_metadata(memory, trace, span.metadata, copies);
        span.lane = profile_add_lane(memory, lane);
        vec_push(&memory->spans, span);
        memory->end_ns = GREATER(memory->end_ns, span.end_ns);
    }
    free(copies);
}

static void name_devices(struct profile *memory, const struct profile *trace) {
    vec_each (device, &memory->devices) {
        vec_each (known, &trace->devices) {
            bool is_gpu = known->kind == DEVICE_GPU || known->kind == DEVICE_CUDA || known->kind == DEVICE_HIP;
            if (device->kind == DEVICE_GPU && is_gpu && known->index == device->index) {
                device->kind = known->kind;
                device->name = copy_text(memory, trace, known->name);
                device->total_bytes = known->total_bytes;
            }
        }
    }
}

/* Warns if the two cannot be put on one clock. */
static bool can_line_up(struct profile *memory, const struct profile *trace) {
    if (!memory->origin_unix_ns || !trace->origin_unix_ns) {
        profile_warn(memory,
                     "The %s has no wall-clock times, so the two files cannot be lined up. The trace is left out.",
                     trace->origin_unix_ns ? "snapshot" : "trace");
        return false;
    }
    int64_t start_ns = trace->origin_unix_ns - memory->origin_unix_ns;
    bool starts_after = start_ns > memory->end_ns;
    bool ends_before = start_ns + trace->end_ns < memory->history_start_ns;
    if (starts_after || ends_before) {
        profile_warn(memory,
                     "The snapshot and the trace do not overlap in time: the trace %s. Are they of the same run? The "
                     "trace is left out.",
                     starts_after ? "starts after the snapshot ends" : "ends before the snapshot starts");
        return false;
    }
    return true;
}

void import_merge(struct profile *memory, const struct profile *trace) {
    vec_each (warning, &trace->warnings)
        profile_warn(memory, "%s", profile_text(trace, *warning));
    if (!can_line_up(memory, trace))
        return;
    /* A recording keeps its own clock and its own ranges. */
    bool is_recording = profile_is_recording(memory);
    if (!is_recording && trace->origin_unix_ns < memory->origin_unix_ns)
        profile_shift(memory, memory->origin_unix_ns - trace->origin_unix_ns);
    if (!is_recording && trace->ranges.count)
        drop_covered_spans(memory, trace);
    copy_spans(memory, trace);
    name_devices(memory, trace);
    if (!memory->activity.kernels)
        memory->activity = trace->activity;
    if (memory->rank < 0)
        memory->rank = trace->rank;
    profile_sort(memory);
    if (!is_recording)
        summarize_ranges(memory);
}
