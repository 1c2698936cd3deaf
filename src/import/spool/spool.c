/* Reads a spool, whose process may be running or dead. */
#include <errno.h>
#include <stdio.h>

#include "base/numbers.h"
#include "base/units.h"
#include "frameworks/hidden_pools.h"
#include "import/import.h"
#include "import/readers.h"
#include "import/spool/spool_reader.h"
#include "profile/coverage.h"
#include "profile/links.h"

static const char *const loss_meanings[SPOOL_LOSSES] = {
    [LOST_STACKS] = "stacks were not kept, though byte totals are exact.",
    [LOST_BLOCK_DETAIL] = "blocks count in the totals but have no stack or place in the timeline.",
    [LOST_EVENTS] = "events could not be recorded, so the figures may be off by those.",
    [LOST_RANGES] = "ranges were not kept: too many were open at once, or the spool was full.",
    [LOST_ACTIVITY] = "records of GPU activity were dropped by the runtime, so kernel and copy counts are too low.",
    [LOST_TIMES] = ("kernels, copies or fills came with no times: they are counted, but are not in the timeline. Work "
                    "that is still queued at a stop, a snapshot or the exit has none, so synchronize first."),
    [LOST_UNKNOWN_FREES] = ("frees were of addresses that were not live (freed twice, or allocated before memprof "
                            "attached), and were ignored."),
    [LOST_MISSED_FREES] =
        "allocations were at addresses that were still live; the earlier blocks were counted as freed then.",
    [LOST_UNBALANCED_POPS] = "range pops had no push, and were ignored.",
    [LOST_TENSOR_FACTS] = "tensors have no shape, module or role, because the spool's disk was full.",
    [LOST_RING_ROOM] = "times a ring could not grow, so it holds less than was asked for.",
};

static const char *why_no_room(uint64_t growth_errno, struct arena *arena) {
    switch (growth_errno) {
    case 0:
        return "The spool was at its cap; raise --spool-size.";
    case ENOSPC:
    case EDQUOT:
        return "The spool's disk was full; name another folder with --spool-dir.";
    case EFBIG:
        return "The spool reached the limit on a file's size; raise `ulimit -f`.";
    case ENOMEM:
        return "The spool ran out of memory or address space, of which it takes a sixteenth of `ulimit -v` at most.";
    default:
        return arena_format(arena, "The process could no longer use its spool's file: %s.",
                            strerror((int)growth_errno));
    }
}

static void warn_of_loss(struct spool_reader *reader, enum spool_loss loss) {
    const struct spool_header *header = reader->header;
    struct arena arena = {0};
    const char *meaning = loss_meanings[loss];
    if (loss == LOST_STACKS || loss == LOST_BLOCK_DETAIL || loss == LOST_RING_ROOM)
        meaning = arena_format(&arena, "%s %s", meaning, why_no_room(header->growth_errno, &arena));
    profile_warn(reader->profile, "%s %s", units_count(header->losses[loss]).text, meaning);
    arena_free(&arena);
}

static uint64_t find_end(struct spool_reader *reader) {
    const struct spool_header *header = reader->header;
    uint64_t end_ns = GREATER(header->copied_ns, header->latest_ns);
    for (size_t i = 0; i < COUNT_OF(spool_span_rings); i++)
        spool_each (spool_span, span, reader, spool_span_rings[i])
            end_ns = GREATER(end_ns, span->end_ns);
    return (uint64_t)spool_number(reader, end_ns);
}

/* A copy that the program took of itself is a region or a dump, and has no ending. */
static text_id read_ending(struct spool_reader *reader) {
    uint64_t exit_word = reader->header->exit_word;
    if (reader->header->copied_ns || exit_word == 1)
        return 0;
    if (!exit_word)
        return profile_add_text(reader->profile, ENDING_UNSEEN);
    char text[48];
    snprintf(text, sizeof text, "exited with status %llu", (unsigned long long)(exit_word - 1));
    return profile_add_text(reader->profile, text);
}

static void read_run(struct spool_reader *reader) {
    struct profile *profile = reader->profile;
    struct spool_header *header = reader->header;
    profile->source = profile_add_text(profile, PROFILE_FROM_MEMPROF);
    profile->command = profile_add_bytes(profile, header->command, strnlen(header->command, sizeof header->command));
    profile->host = profile_add_bytes(profile, header->host, strnlen(header->host, sizeof header->host));
    profile->job = profile_add_bytes(profile, header->job, strnlen(header->job, sizeof header->job));
    profile->ending = read_ending(reader);
    profile->has_window = request_has_window(&header->windows[WINDOW_STANDING].request);
    profile->pid = header->pid;
    profile->launcher_pid = header->launcher_pid;
    profile->rank = header->rank;
    profile->origin_unix_ns = spool_number(reader, header->origin_unix_ns);
    profile->peak_reset_ns = spool_number(reader, header->peak_reset_ns);
    reader->end_ns = find_end(reader);
    profile->end_ns = (int64_t)reader->end_ns;

    if (header->first_start_ns)
        vec_push(&profile->pauses,
                 (struct pause){0, spool_number(reader, LESSER(header->first_start_ns, reader->end_ns))});
    spool_each (spool_pause, pause, reader, SPOOL_PAUSES)
        vec_push(&profile->pauses,
                 (struct pause){spool_number(reader, pause->start_ns), spool_number(reader, pause->end_ns)});
    if (header->paused_ns)
        vec_push(&profile->pauses, (struct pause){spool_number(reader, header->paused_ns), profile->end_ns});
}

static void read_warnings(struct spool_reader *reader) {
    for (uint64_t i = 0, count = spool_count(reader, SPOOL_NOTES); i < count; i++) {
        const spool_ref *note = spool_nth(reader, SPOOL_NOTES, i);
        if (note)
            profile_warn(reader->profile, "%s", spool_raw_text(reader, *note));
    }
    for (enum spool_loss loss = 0; loss < SPOOL_LOSSES; loss++)
        if (reader->header->losses[loss])
            warn_of_loss(reader, loss);
    /* The runtime's records are always a poll or two behind, so only a longer delay is worth a warning. */
    uint64_t withheld_ns = reader->header->activity.withheld_since_ns;
    if (withheld_ns && withheld_ns < reader->end_ns && reader->end_ns - withheld_ns > 3 * TRACE_POLL_NS)
        profile_warn(reader->profile,
                     "Kernels and copies launched after %s may be missing: the GPU was busy, and the runtime still "
                     "held their records. Memory is complete.",
                     units_duration((int64_t)(withheld_ns - LESSER(withheld_ns, reader->start_ns))).text);
}

static void warn_of_hidden_pools(struct spool_reader *reader) {
    struct profile *profile = reader->profile;
    struct arena arena = {0};
    const struct framework **of_stack = hidden_pools_of_stacks(profile, &arena);
    vec_each (device, &profile->devices) {
        vec_each (holder, &device->holders) {
            const struct framework *framework = of_stack[holder->stack];
            /* The switches leave a framework's pool of pinned memory as it is. */
            if (framework && holder->peak_bytes && !device_kind_is_host(device->kind) &&
                !hidden_pool_is_recorded(profile, framework))
                profile_warn(profile,
                             "%s takes memory into a pool that memprof cannot see into, so its sites show what the "
                             "pool holds and not single arrays. To see those, %s.",
                             framework->name, framework->to_see_into_pool);
        }
    }
    arena_free(&arena);
}

bool spool_matches(const struct input *input) {
    return input_starts(input, SPOOL_MAGIC, sizeof SPOOL_MAGIC - 1);
}

static bool take_copy(struct input *input, struct spool_copy *copy, struct error *error) {
    if (input->plain_path)
        return spool_copy_file(copy, input->plain_path, error);
    if (input_need(input, 4 * GIB))
        return fail(error, "is too large a spool to read from a pipe or a packed file; unpack it first");
    return spool_copy_take(copy, (struct spool_header *)input->at, input_size(input), false, error);
}

/* Applies the request of the configuration file, which stands for the whole run. */
static void apply_standing_request(struct profile *profile, const struct spool_window *standing, bool had_demand) {
    /* `memprof trace` may have asked for what the standing request leaves out. */
    if (!had_demand)
        import_narrow(profile, &standing->request, WHOLE_RUN);
    if (standing->opened_ns)
        return;
    const char *hint = "";
    if (standing->request.switches & TRACE_STEPS)
        hint = " Steps are ranges named `step`, or else the steps of a PyTorch optimizer.";
    profile_warn(profile, "The configuration's window has not begun, so the timeline lacks it.%s", hint);
}

bool spool_read(struct input *input, struct profile *profile, struct error *error) {
    struct spool_copy copy;
    if (!take_copy(input, &copy, error))
        return false;
    profile->unfinished_entries = copy.rolled_back;
    struct spool_reader reader = {.header = copy.header, .size_bytes = copy.size_bytes, .profile = profile};
    reader.damaged = copy.header->open_range_count > SPOOL_MAX_OPEN_RANGES ||
                     copy.header->tables[SPOOL_DEVICES].state.count > SPOOL_MAX_DEVICES;
    static void (*const steps[])(struct spool_reader *) = {
        spool_enter_region, read_run,           read_warnings,        spool_index_tensors,
        spool_read_figures, spool_read_tensors, spool_read_history,   spool_read_activity,
        spool_read_pools,   spool_read_walks,   warn_of_hidden_pools, spool_leave_region};
    for (size_t i = 0; i < COUNT_OF(steps) && !reader.damaged; i++)
        steps[i](&reader);
    struct spool_window standing = copy.header->windows[WINDOW_STANDING];
    bool had_demand = copy.header->windows[WINDOW_ON_DEMAND].serial != 0;
    spool_names_free(&reader);
    map_free(&reader.texts);
    map_free(&reader.tensors);
    map_free(&reader.tensor_facts);
    spool_copy_free(&copy);
    if (reader.damaged)
        return fail(error, "is a damaged spool: its tables contradict one another");
    profile_sort(profile);
    links_project_ranges(profile);
    if (standing.serial)
        apply_standing_request(profile, &standing, had_demand);
    return true;
}
