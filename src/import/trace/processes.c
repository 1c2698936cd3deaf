/* Keeps apart the processes of a trace. Traces of several ranks are often merged into one, in which the numbers of
 * threads, streams and calls repeat. */
#include "base/units.h"
#include "import/trace/trace_reader.h"

uint32_t trace_process_of(struct trace_reader *reader, const struct trace_event *event) {
    uint64_t key = hash_bytes(event->process.text, event->process.size);
    uint64_t known = map_get(&reader->process_index, key);
    if (known)
        return (uint32_t)(known - 1);
    text_id name = profile_add_bytes(reader->profile, event->process.text, event->process.size);
    vec_push(&reader->processes, (struct trace_process){.name = name});
    map_put(&reader->process_index, key, reader->processes.count);
    return (uint32_t)(reader->processes.count - 1);
}

static uint32_t claim_lane(struct trace_reader *reader, struct lane lane, uint32_t process) {
    uint32_t index = profile_add_lane(reader->profile, lane);
    if (index == reader->lane_processes.count)
        vec_push(&reader->lane_processes, process);
    return index;
}

/* The first process to use a thread's number keeps it. The others get it with their own number above it. */
uint32_t trace_lane_of_process(struct trace_reader *reader, struct lane lane, uint32_t process) {
    uint32_t index = claim_lane(reader, lane, process);
    if (reader->lane_processes.items[index] == process)
        return index;
    lane.id += (uint64_t)(process + 1) << 32;
    return claim_lane(reader, lane, process);
}

/* Nothing says which process a kernel is of, so one whose number two processes used is joined to neither's call. */
static void drop_shared_correlations(struct trace_reader *reader) {
    const uint64_t shared = UINT64_MAX;
    struct map callers = {0}; /* correlation -> process + 1 */
    vec_each (span, &reader->profile->spans) {
        if (span->kind != SPAN_CALL || !span->correlation)
            continue;
        uint64_t caller = (uint64_t)reader->lane_processes.items[span->lane] + 1;
        uint64_t earlier = map_get(&callers, span->correlation);
        map_put(&callers, span->correlation, earlier && earlier != caller ? shared : caller);
    }
    vec_each (span, &reader->profile->spans)
        if (map_get(&callers, span->correlation) == shared)
            span->correlation = 0;
    map_free(&callers);
}

void trace_settle_processes(struct trace_reader *reader) {
    vec_each (process, &reader->processes)
        if (process->is_program)
            reader->program_count++;
    if (reader->program_count < 2)
        return;
    drop_shared_correlations(reader);
    profile_warn(reader->profile,
                 "The trace holds %s processes. Each one's memory is on devices of its own; their kernels and ranges "
                 "are counted together.",
                 units_count(reader->program_count).text);
}
