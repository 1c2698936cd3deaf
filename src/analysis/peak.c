#include "analysis/peak.h"

#include "base/buffer.h"
#include "base/numbers.h"
#include "base/units.h"

static int compare_shares(const void *left, const void *right) {
    const struct share *a = left, *b = right;
    return a->bytes != b->bytes ? ORDER(b->bytes, a->bytes) : ORDER(a->id, b->id);
}

/* `group_of` is indexed by stack. */
static struct shares group(const struct device *device, const uint32_t *group_of, bool at_peak, struct arena *arena) {
    struct shares shares = {arena_array(arena, struct share, device->holders.count), 0};
    uint64_t *largest = xcalloc(device->holders.count, sizeof *largest);
    struct map places = {0};
    vec_each (holder, &device->holders) {
        uint64_t bytes = at_peak ? holder->peak_bytes : holder->live_bytes,
                 blocks = at_peak ? holder->peak_blocks : holder->live_blocks;
        if (!bytes && !blocks)
            continue;
        uint64_t place = map_get(&places, group_of[holder->stack]);
        if (!place)
            map_put(&places, group_of[holder->stack], place = ++shares.count);
        struct share *share = &shares.items[place - 1];
        share->id = group_of[holder->stack];
        share->bytes += bytes;
        share->blocks += blocks;
        if (bytes >= largest[place - 1]) {
            largest[place - 1] = bytes;
            share->stack = holder->stack;
        }
    }
    free(largest);
    map_free(&places);
    vec_sort(&shares, compare_shares);
    return shares;
}

struct shares peak_by_stack(const struct profile *profile, const struct device *device, struct arena *arena) {
    stack_id *known = xcalloc(profile->stacks.all.count, sizeof *known);
    vec_each (holder, &device->holders)
        known[holder->stack] = profile_stack_is_known(profile, holder->stack) ? holder->stack : 0;
    struct shares shares = group(device, known, true, arena);
    free(known);
    return shares;
}

struct shares peak_by_site(const struct device *device, const struct sites *sites, struct arena *arena) {
    return group(device, sites->of_stack, true, arena);
}

struct shares end_by_site(const struct device *device, const struct sites *sites, struct arena *arena) {
    return group(device, sites->of_stack, false, arena);
}

bool device_has_memory(const struct device *device) {
    const struct figures *figures = &device->figures;
    return figures->allocs || figures->frees || figures->failures || figures->peak_bytes ||
           figures->peak_reserved_bytes || figures->segments || device->events.count;
}

static bool is_host(const struct device *device) {
    return device->kind == DEVICE_CPU || device->kind == DEVICE_PINNED;
}

const struct device *device_to_show(const struct profile *profile) {
    const struct device *best = NULL;
    vec_each (device, &profile->devices)
        if (device_has_memory(device) &&
            (!best || is_host(device) < is_host(best) ||
             (is_host(device) == is_host(best) && device->figures.peak_bytes > best->figures.peak_bytes)))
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
