/* Puts a trace's activity beside a snapshot's memory, on one clock. */
#include "base/numbers.h"
#include "import/import.h"
#include "profile/summarize.h"

static text_id copy_text(struct profile *to, const struct profile *from, text_id text) {
    return profile_add_text(to, profile_text(from, text));
}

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

/* A recording keeps its own ranges and kernels. A PyTorch snapshot's annotations are the trace's too, so they give way
 * wherever the trace covers. */
static void copy_spans(struct profile *memory, const struct profile *trace, bool is_recording) {
    int64_t shift_ns = trace->origin_unix_ns - memory->origin_unix_ns;
    bool has_activity = memory->activity.kernels > 0;
    size_t kept = 0;
    vec_each (span, &memory->spans)
        if (is_recording || !trace->ranges.count || span->end_ns < shift_ns ||
            span->start_ns > shift_ns + trace->end_ns)
            memory->spans.items[kept++] = *span;
    memory->spans.count = kept;
    metadata_id *copies = xcalloc(trace->metadata.all.count, sizeof *copies);
    vec_each (original, &trace->spans) {
        struct span span = *original;
        struct lane lane = trace->lanes.items[span.lane];
        if ((has_activity && span.kind >= SPAN_CALL && span.kind <= SPAN_GPU_RANGE) || span.start_ns + shift_ns < 0)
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
            if (device->kind == DEVICE_GPU && known->kind <= DEVICE_HIP && known->index == device->index) {
                device->kind = known->kind;
                device->name = copy_text(memory, trace, known->name);
                device->total_bytes = known->total_bytes;
            }
        }
    }
}

void import_merge(struct profile *memory, const struct profile *trace) {
    bool is_recording = strcmp(profile_text(memory, memory->source), PROFILE_FROM_MEMPROF) == 0;
    int64_t start_ns = trace->origin_unix_ns - memory->origin_unix_ns;
    int64_t gap_ns = GREATER(start_ns - memory->end_ns, memory->history_start_ns - (start_ns + trace->end_ns));
    vec_each (warning, &trace->warnings)
        profile_warn(memory, "%s", profile_text(trace, *warning));
    if (!memory->origin_unix_ns || !trace->origin_unix_ns) {
        profile_warn(memory,
                     "The %s has no wall-clock times, so the two files cannot be lined up. The trace is left out.",
                     trace->origin_unix_ns ? "snapshot" : "trace");
    } else if (gap_ns > 0) {
        profile_warn(memory,
                     "The snapshot and the trace do not overlap in time: the trace %s. Are they of the same run? The "
                     "trace is left out.",
                     start_ns > memory->end_ns ? "starts after the snapshot ends" : "ends before the snapshot starts");
    } else {
        if (start_ns < 0 && !is_recording)
            profile_shift(memory, -start_ns);
        copy_spans(memory, trace, is_recording);
        name_devices(memory, trace);
        memory->activity = memory->activity.kernels ? memory->activity : trace->activity;
        memory->rank = memory->rank < 0 ? trace->rank : memory->rank;
        profile_sort(memory);
        if (!is_recording)
            summarize_ranges(memory);
    }
}
