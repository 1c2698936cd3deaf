#include "analysis/usage/peak.h"

#include "base/buffer.h"
#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"
#include "profile/history.h"

static int compare_shares(const void *left, const void *right) {
    const struct share *a = left, *b = right;
    return a->bytes != b->bytes ? ORDER(b->bytes, a->bytes) : ORDER(a->id, b->id);
}

/* `group_of` is indexed by stack; with none, each stack is a group. */
static struct shares group(struct shares stacks, const uint32_t *group_of, struct arena *arena) {
    struct shares groups = {arena_array(arena, struct share, stacks.count), 0};
    struct map places = {0};
    vec_sort(&stacks, compare_shares);
    vec_each (stack, &stacks) {
        uint32_t id = group_of ? group_of[stack->stack] : stack->stack;
        uint64_t place = map_get(&places, id);
        if (!place) {
            groups.items[groups.count++] = (struct share){id, stack->stack};
            map_put(&places, id, place = groups.count);
        }
        groups.items[place - 1].bytes += stack->bytes;
        groups.items[place - 1].blocks += stack->blocks;
    }
    map_free(&places);
    vec_sort(&groups, compare_shares);
    return groups;
}

static struct shares held(const struct device *device, bool at_peak, struct arena *arena) {
    struct shares shares = {arena_array(arena, struct share, device->holders.count), 0};
    vec_each (holder, &device->holders) {
        struct share share = {holder->stack, holder->stack, at_peak ? holder->peak_bytes : holder->live_bytes,
                              at_peak ? holder->peak_blocks : holder->live_blocks};
        if (share.bytes || share.blocks)
            shares.items[shares.count++] = share;
    }
    vec_sort(&shares, compare_shares);
    return shares;
}

struct shares peak_by_stack(const struct profile *profile, const struct device *device, struct arena *arena) {
    stack_id *known = xcalloc(profile->stacks.all.count, sizeof *known);
    vec_each (holder, &device->holders)
        known[holder->stack] = profile_stack_is_known(profile, holder->stack) ? holder->stack : 0;
    struct shares shares = group(held(device, true, arena), known, arena);
    free(known);
    return shares;
}

struct shares shares_by_site(struct shares stacks, const struct sites *sites, struct arena *arena) {
    return group(stacks, sites->of_stack, arena);
}

struct shares peak_by_site(const struct device *device, const struct sites *sites, struct arena *arena) {
    return shares_by_site(held(device, true, arena), sites, arena);
}

struct shares end_by_site(const struct device *device, const struct sites *sites, struct arena *arena) {
    return shares_by_site(held(device, false, arena), sites, arena);
}

const struct span *fullest_run(const struct profile *profile, const struct device *device, const char *name) {
    const struct span *best = NULL;
    uint64_t best_bytes = 0;
    struct levels levels = device ? levels_build(device) : (struct levels){0};
    vec_each (span, &profile->spans) {
        if (span->kind != SPAN_RANGE || !text_is(profile_text(profile, span->name), name) ||
            span->end_ns < profile->history_start_ns)
            continue;
        uint64_t bytes = device ? levels_highest(&levels, history_events_until(device, span->start_ns - 1),
                                                 history_events_until(device, span->end_ns))
                                : 0;
        if (!best || bytes > best_bytes) {
            best = span;
            best_bytes = bytes;
        }
    }
    levels_free(&levels);
    return best;
}

struct shares live_by_stack(const struct profile *profile, const struct device *device, size_t moment,
                            struct arena *arena) {
    if (moment == NO_MOMENT)
        return held(device, true, arena);
    struct shares shares = {arena_array(arena, struct share, profile->stacks.all.count), 0};
    vec_each (block, &device->blocks) {
        struct share *share = &shares.items[block->stack];
        if (block_is_live(block, moment))
            *share = (struct share){block->stack, block->stack, share->bytes + block->size_bytes, share->blocks + 1};
    }
    for (size_t stack = 0; stack < profile->stacks.all.count; stack++)
        if (shares.items[stack].blocks)
            shares.items[shares.count++] = shares.items[stack];
    vec_sort(&shares, compare_shares);
    return shares;
}

/* Gives the level too. */
static size_t find_fullest(const struct device *device, size_t first, size_t last, uint64_t *bytes) {
    struct level level = level_at_start(device);
    size_t best = first;
    *bytes = 0;
    for (size_t moment = 0; moment <= last; moment++) {
        if (moment)
            level_apply(&level, device, &device->events.items[moment - 1]);
        if (moment >= first && level.live_bytes > *bytes) {
            *bytes = level.live_bytes;
            best = moment;
        }
    }
    return best;
}

size_t fullest_moment(const struct device *device, int64_t from_ns, int64_t to_ns) {
    uint64_t bytes;
    return find_fullest(device, history_events_until(device, from_ns - 1), history_events_until(device, to_ns), &bytes);
}

size_t peak_moment(const struct profile *profile, const struct device *device) {
    int64_t time_ns = device->figures.peak_ns;
    uint64_t bytes;
    size_t moment =
        find_fullest(device, history_events_until(device, time_ns - 1), history_events_until(device, time_ns), &bytes);
    return bytes == device->figures.peak_bytes && (time_ns >= profile->history_start_ns || !profile->dropped_entries)
               ? moment
               : NO_MOMENT;
}

bool device_has_memory(const struct device *device) {
    const struct figures *figures = &device->figures;
    return figures->allocs || figures->frees || figures->failures || figures->peak_bytes ||
           figures->peak_reserved_bytes || figures->segments || device->events.count;
}

const struct device *device_to_show(const struct profile *profile) {
    const struct device *best = NULL;
    vec_each (device, &profile->devices)
        if (device_has_memory(device) &&
            (!best || device_kind_is_host(device->kind) < device_kind_is_host(best->kind) ||
             (device_kind_is_host(device->kind) == device_kind_is_host(best->kind) &&
              device->figures.peak_bytes > best->figures.peak_bytes)))
            best = device;
    return best;
}

const char *moment_label(const struct device *device, int64_t time_ns, struct arena *arena) {
    if (device->unknown & UNKNOWN_TIME)
        return arena_format(arena, "entry %s", units_count((uint64_t)time_ns).text);
    return arena_format(arena, "%s", units_duration(time_ns).text);
}

const char *peak_headline(const struct profile *profile, const struct device *device, struct arena *arena) {
    const struct figures *figures = &device->figures;
    bool has_history = !(device->unknown & UNKNOWN_HISTORY);
    struct buffer line = {0};
    buffer_format(&line, has_history ? "Peak %s on %s" : "%s in use on %s", units_bytes(figures->peak_bytes).text,
                  device_label(device->kind, device->index).text);
    if (!has_history)
        buffer_text(&line, " when the snapshot was taken");
    else if (figures->peak_bytes)
        buffer_format(&line, " at %s", moment_label(device, figures->peak_ns, arena));
    struct id_list ranges = profile_metadata(profile, device->peak_ranges);
    for (size_t i = ranges.count > 3 ? ranges.count - 3 : 0, first = i; i < ranges.count; i++)
        buffer_format(&line, "%s%s", i == first ? ", during " : " > ", profile_text(profile, ranges.ids[i]));
    if (figures->peak_reserved_bytes != figures->peak_bytes)
        buffer_format(&line, " (%s %s)",
                      figures->peak_reserved_bytes == figures->reserved_at_peak_bytes ? "reserved" : "reserved up to",
                      units_bytes(figures->peak_reserved_bytes).text);
    const char *headline = arena_copy(arena, line.items, line.count);
    vec_free(&line);
    return headline;
}
