#include "profile/schema.h"

#define FIELD(type, member) offsetof(struct type, member), sizeof(((struct type *)0)->member)
#define PLAIN(type, member, domain)                                                                                    \
    { FIELD(type, member), domain, false }
#define DELTA(type, member, domain)                                                                                    \
    { FIELD(type, member), domain, true }

// clang-format off
static const struct column frame_columns[] = {
    PLAIN(frame, name, A_TEXT), PLAIN(frame, file, A_TEXT), PLAIN(frame, module, A_TEXT),
    PLAIN(frame, line, ANY_NUMBER), PLAIN(frame, offset, ANY_NUMBER), PLAIN(frame, flags, ANY_NUMBER),
};

static const struct column run_columns[] = {
    PLAIN(profile, source, A_TEXT), PLAIN(profile, command, A_TEXT), PLAIN(profile, host, A_TEXT),
    PLAIN(profile, ending, A_TEXT), PLAIN(profile, pid, ANY_NUMBER), PLAIN(profile, rank, ANY_NUMBER),
    PLAIN(profile, origin_unix_ns, ANY_NUMBER), PLAIN(profile, end_ns, A_TIME),
    PLAIN(profile, history_start_ns, A_TIME), PLAIN(profile, peak_reset_ns, A_TIME),
    PLAIN(profile, kept_entries, A_SIZE), PLAIN(profile, dropped_entries, A_SIZE),
    PLAIN(profile, dropped_spans, A_SIZE), PLAIN(profile, activity.kernels, A_SIZE),
    PLAIN(profile, activity.kernel_ns, A_SIZE), PLAIN(profile, activity.copies, A_SIZE),
    PLAIN(profile, activity.fills, A_SIZE), PLAIN(profile, unfinished_entries, A_SIZE),
    PLAIN(profile, activity.untimed_kernels, A_SIZE), PLAIN(profile, activity.is_unknown, ANY_NUMBER),
    PLAIN(profile, job, A_TEXT), PLAIN(profile, launcher_pid, ANY_NUMBER),
    PLAIN(profile, dropped_phases, A_SIZE), PLAIN(profile, knows_uses, ANY_NUMBER),
    PLAIN(profile, has_window, ANY_NUMBER), PLAIN(profile, is_cut_to_window, ANY_NUMBER),
};

#define WAIT_COLUMNS(kind) \
    PLAIN(device, waits[kind].cost.highest_with_bytes, A_SIZE), PLAIN(device, waits[kind].cost.highest_without_bytes, A_SIZE), \
    PLAIN(device, waits[kind].cost.bytes_at_peak, A_SIZE), PLAIN(device, waits[kind].cost.blocks_at_peak, A_SIZE), \
    PLAIN(device, waits[kind].cost.bytes_at_failure, A_SIZE), PLAIN(device, waits[kind].cost.blocks_at_failure, A_SIZE), \
    PLAIN(device, waits[kind].stack, A_STACK)

static const struct column device_columns[] = {
    PLAIN(device, kind, ANY_NUMBER), PLAIN(device, index, ANY_NUMBER), PLAIN(device, name, A_TEXT),
    PLAIN(device, uuid, A_TEXT), PLAIN(device, total_bytes, A_SIZE), PLAIN(device, unknown, ANY_NUMBER),
    PLAIN(device, context_stack, A_STACK), PLAIN(device, old_settings, A_TEXT), PLAIN(device, peak_ranges, A_METADATA),
    PLAIN(device, floor_count, ANY_NUMBER), PLAIN(device, floor_ns, A_TIME), PLAIN(device, outline_ns, A_TIME),
    PLAIN(device, figures.peak_bytes, A_SIZE), PLAIN(device, figures.reserved_at_peak_bytes, A_SIZE),
    PLAIN(device, figures.peak_reserved_bytes, A_SIZE), PLAIN(device, figures.peak_ns, A_TIME),
    PLAIN(device, figures.peak_reserved_ns, A_TIME), PLAIN(device, figures.live_bytes, A_SIZE),
    PLAIN(device, figures.live_blocks, A_SIZE), PLAIN(device, figures.reserved_bytes, A_SIZE),
    PLAIN(device, figures.segments, A_SIZE), PLAIN(device, figures.allocs, A_SIZE),
    PLAIN(device, figures.frees, A_SIZE), PLAIN(device, figures.failures, A_SIZE),
    PLAIN(device, figures.driver_used_bytes, A_SIZE), PLAIN(device, figures.driver_tracked_bytes, A_SIZE),
    PLAIN(device, figures.phase_peak_bytes[JOB_FORWARD], A_SIZE),
    PLAIN(device, figures.phase_peak_bytes[JOB_BACKWARD], A_SIZE),
    PLAIN(device, figures.phase_peak_bytes[JOB_OPTIMIZER], A_SIZE),
    PLAIN(device, figures.unmapped_at_peak_bytes, A_SIZE), PLAIN(device, figures.most_unmapped_bytes, A_SIZE),
    WAIT_COLUMNS(WAIT_QUEUED), WAIT_COLUMNS(WAIT_STREAM), WAIT_COLUMNS(WAIT_ZEROED), PLAIN(device, garbage_found_ns, A_TIME),
    PLAIN(device, figures.earlier_bytes, A_SIZE),
};

static const struct column warning_columns[] = {{0, sizeof(text_id), A_TEXT, false}};
static const struct column floor_columns[] = {{0, sizeof(uint64_t), A_SIZE, true}};
static const struct column pause_columns[] = {PLAIN(pause, start_ns, A_TIME), PLAIN(pause, end_ns, A_TIME)};

static const struct column range_columns[] = {
    PLAIN(range_totals, name, A_TEXT), PLAIN(range_totals, count, A_SIZE), PLAIN(range_totals, total_ns, A_SIZE),
    PLAIN(range_totals, peak_bytes, A_SIZE), PLAIN(range_totals, peak_unknown, ANY_NUMBER),
    PLAIN(range_totals, has_peak_device, ANY_NUMBER), PLAIN(range_totals, peak_device_kind, ANY_NUMBER),
    PLAIN(range_totals, peak_device_index, ANY_NUMBER),
};

static const struct column pool_columns[] = {
    PLAIN(pool, name, A_TEXT), PLAIN(pool, owner, ANY_NUMBER), PLAIN(pool, model, ANY_NUMBER),
    PLAIN(pool, settings, A_TEXT), PLAIN(pool, unknown, ANY_NUMBER),
};

static const struct column holder_columns[] = {
    DELTA(holder, stack, A_STACK), PLAIN(holder, peak_bytes, A_SIZE), PLAIN(holder, peak_blocks, A_SIZE),
    PLAIN(holder, live_bytes, A_SIZE), PLAIN(holder, live_blocks, A_SIZE), PLAIN(holder, allocs, A_SIZE),
    PLAIN(holder, allocated_bytes, ANY_NUMBER), PLAIN(holder, driver_calls, A_SIZE), PLAIN(holder, driver_ns, A_SIZE),
    PLAIN(holder, refills, A_SIZE), PLAIN(holder, released_bytes, ANY_NUMBER),
    PLAIN(holder, largest_bytes, A_SIZE), PLAIN(holder, largest_ns, A_TIME), PLAIN(holder, earlier_largest_bytes, A_SIZE),
    PLAIN(holder, habits, ANY_NUMBER), PLAIN(holder, needed_blocks, ANY_NUMBER), PLAIN(holder, keeper, A_TEXT),
};

static const struct column outline_columns[] = {
    DELTA(outline_bucket, lowest_bytes, A_SIZE), DELTA(outline_bucket, highest_bytes, A_SIZE),
    DELTA(outline_bucket, reserved_bytes, A_SIZE),
};

static const struct column failure_columns[] = {
    PLAIN(failure, time_ns, A_TIME), PLAIN(failure, size_bytes, ANY_NUMBER), PLAIN(failure, stream, ANY_NUMBER),
    PLAIN(failure, live_bytes, A_SIZE), PLAIN(failure, reserved_bytes, A_SIZE), PLAIN(failure, free_bytes, A_SIZE),
    PLAIN(failure, total_bytes, A_SIZE), PLAIN(failure, stack, A_STACK), PLAIN(failure, detail, A_TEXT),
    PLAIN(failure, first_block, ANY_NUMBER), PLAIN(failure, block_count, ANY_NUMBER),
    PLAIN(failure, first_segment, ANY_NUMBER), PLAIN(failure, segment_count, ANY_NUMBER),
    PLAIN(failure, has_state, ANY_NUMBER), PLAIN(failure, has_free_bytes, ANY_NUMBER),
    PLAIN(failure, limit_bytes, ANY_NUMBER), PLAIN(failure, pool, A_TEXT), PLAIN(failure, tensor, A_METADATA),
    PLAIN(failure, phase, ANY_NUMBER),
};

/* Which events begin and end a block is not stored: the events say. */
static const struct column block_columns[] = {
    DELTA(block, address, ANY_NUMBER), PLAIN(block, size_bytes, A_SIZE), PLAIN(block, stream, ANY_NUMBER),
    DELTA(block, born_ns, ANY_NUMBER), PLAIN(block, padding_bytes, ANY_NUMBER), PLAIN(block, stack, A_STACK),
    PLAIN(block, pool, A_TEXT), PLAIN(block, flags, ANY_NUMBER),
    PLAIN(block, tensor, A_METADATA), PLAIN(block, use, ANY_NUMBER), PLAIN(block, phase, ANY_NUMBER),
    PLAIN(block, fate, ANY_NUMBER), PLAIN(block, asked_bytes, A_SIZE),
    PLAIN(block, marks, ANY_NUMBER), PLAIN(block, turn, ANY_NUMBER),
};

static const struct column segment_columns[] = {
    DELTA(segment, address, ANY_NUMBER), PLAIN(segment, size_bytes, A_SIZE), PLAIN(segment, stream, ANY_NUMBER),
    PLAIN(segment, stack, A_STACK), PLAIN(segment, pool, A_TEXT), PLAIN(segment, flags, ANY_NUMBER),
    PLAIN(segment, at_start, ANY_NUMBER),
};

static const struct column event_columns[] = {
    DELTA(event, time_ns, A_TIME), PLAIN(event, kind, ANY_NUMBER), DELTA(event, subject, ANY_NUMBER),
    PLAIN(event, stack, A_STACK), PLAIN(event, thread, ANY_NUMBER),
};

static const struct column sample_columns[] = {
    DELTA(driver_sample, time_ns, A_TIME), DELTA(driver_sample, used_bytes, A_SIZE),
};

static const struct column phase_columns[] = {
    DELTA(phase_start, time_ns, A_TIME), PLAIN(phase_start, phase, ANY_NUMBER), PLAIN(phase_start, flags, ANY_NUMBER),
    PLAIN(phase_start, model, A_TEXT), PLAIN(phase_start, module, A_TEXT),
};

static const struct column late_free_columns[] = {
    DELTA(late_free, time_ns, A_TIME), DELTA(late_free, address, ANY_NUMBER), PLAIN(late_free, asked_bytes, A_SIZE),
    PLAIN(late_free, stream, ANY_NUMBER), DELTA(late_free, events_before, ANY_NUMBER), PLAIN(late_free, pool, A_TEXT),
};

static const struct column settings_columns[] = {
    DELTA(settings_change, time_ns, A_TIME), PLAIN(settings_change, settings, A_TEXT),
};

static const struct column lane_columns[] = {
    PLAIN(lane, kind, ANY_NUMBER), PLAIN(lane, device_kind, ANY_NUMBER), PLAIN(lane, device_index, ANY_NUMBER),
    PLAIN(lane, name, A_TEXT), PLAIN(lane, id, ANY_NUMBER),
};

static const struct column span_columns[] = {
    DELTA(span, start_ns, A_TIME), DELTA(span, end_ns, A_TIME), PLAIN(span, kind, ANY_NUMBER),
    PLAIN(span, lane, A_LANE), PLAIN(span, name, A_TEXT), PLAIN(span, metadata, A_METADATA),
    PLAIN(span, bytes, A_SIZE), DELTA(span, correlation, ANY_NUMBER),
};

static const struct column walk_columns[] = {
    PLAIN(walk, moment, ANY_NUMBER), PLAIN(walk, time_ns, A_TIME), PLAIN(walk, live_bytes, A_SIZE),
    PLAIN(walk, failures, A_SIZE), PLAIN(walk, first_block, ANY_NUMBER), PLAIN(walk, block_count, ANY_NUMBER),
    PLAIN(walk, has_gaps, ANY_NUMBER),
};

static const struct column kept_block_columns[] = {
    DELTA(kept_block, address, ANY_NUMBER), PLAIN(kept_block, size_bytes, A_SIZE), DELTA(kept_block, born_ns, ANY_NUMBER),
    PLAIN(kept_block, stack, A_STACK), PLAIN(kept_block, keeper, A_TEXT), PLAIN(kept_block, path, A_TEXT),
};

static const struct column record_columns[] = {
    DELTA(stack_record, time_ns, A_TIME), DELTA(stack_record, stack, A_STACK), PLAIN(stack_record, number, ANY_NUMBER),
    PLAIN(stack_record, bytes, A_SIZE), PLAIN(stack_record, blocks, A_SIZE), PLAIN(stack_record, lowest_bytes, A_SIZE),
    PLAIN(stack_record, lowest_blocks, A_SIZE), DELTA(stack_record, allocs, A_SIZE), DELTA(stack_record, frees, A_SIZE),
    PLAIN(stack_record, fell_ns, A_TIME),
};

#define ROWS(type, member, columns) \
    offsetof(struct type, member), sizeof *((struct type *)0)->member.items, columns, COUNT_OF(columns)

const struct table schema_frames = {
    TABLE_FRAMES, SECTION_SUMMARY, OF_PROFILE, 0, sizeof(struct frame), frame_columns, COUNT_OF(frame_columns)};
const struct table schema_run = {
    TABLE_RUN, SECTION_SUMMARY, OF_PROFILE, 0, sizeof(struct profile), run_columns, COUNT_OF(run_columns)};

const struct table schema_tables[] = {
    {TABLE_DEVICES, SECTION_SUMMARY, OF_PROFILE, ROWS(profile, devices, device_columns)},
    {7, SECTION_SUMMARY, OF_PROFILE, ROWS(profile, warnings, warning_columns)},
    {8, SECTION_SUMMARY, OF_PROFILE, ROWS(profile, ranges, range_columns)},
    {9, SECTION_SUMMARY, OF_PROFILE, ROWS(profile, pauses, pause_columns)},
    {10, SECTION_SUMMARY, OF_DEVICE, ROWS(device, holders, holder_columns)},
    {11, SECTION_SUMMARY, OF_DEVICE, ROWS(device, floors, floor_columns)},
    {12, SECTION_SUMMARY, OF_DEVICE, ROWS(device, outline, outline_columns)},
    {13, SECTION_SUMMARY, OF_DEVICE, ROWS(device, failures, failure_columns)},
    {14, SECTION_SUMMARY, OF_DEVICE, ROWS(device, failure_blocks, block_columns)},
    {15, SECTION_SUMMARY, OF_DEVICE, ROWS(device, failure_segments, segment_columns)},
    {16, SECTION_HISTORY, OF_DEVICE, ROWS(device, blocks, block_columns)},
    {17, SECTION_HISTORY, OF_DEVICE, ROWS(device, segments, segment_columns)},
    {18, SECTION_HISTORY, OF_DEVICE, ROWS(device, events, event_columns)},
    {19, SECTION_HISTORY, OF_DEVICE, ROWS(device, samples, sample_columns)},
    {20, SECTION_ACTIVITY, OF_PROFILE, ROWS(profile, lanes, lane_columns)},
    {21, SECTION_ACTIVITY, OF_PROFILE, ROWS(profile, spans, span_columns)},
    {22, SECTION_SUMMARY, OF_DEVICE, ROWS(device, pools, pool_columns)},
    {23, SECTION_SUMMARY, OF_DEVICE, ROWS(device, peak_blocks, block_columns)},
    {24, SECTION_HISTORY, OF_PROFILE, ROWS(profile, phases, phase_columns)},
    {25, SECTION_SUMMARY, OF_DEVICE, ROWS(device, settings_changes, settings_columns)},
    {26, SECTION_HISTORY, OF_DEVICE, ROWS(device, late_frees, late_free_columns)},
    {27, SECTION_SUMMARY, OF_DEVICE, ROWS(device, walks, walk_columns)},
    {28, SECTION_SUMMARY, OF_DEVICE, ROWS(device, kept_blocks, kept_block_columns)},
    {29, SECTION_SUMMARY, OF_DEVICE, ROWS(device, records, record_columns)},
};
// clang-format on

const size_t schema_table_count = COUNT_OF(schema_tables);
const char *const schema_section_tags[SECTIONS] = {"SUMM", "HIST", "ACTV"};
