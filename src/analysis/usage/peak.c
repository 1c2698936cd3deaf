#include "analysis/usage/peak.h"

#include "base/numbers.h"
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
            place = groups.count;
            map_put(&places, id, place);
        }
        groups.items[place - 1].bytes += stack->bytes;
        groups.items[place - 1].blocks += stack->blocks;
    }
    map_free(&places);
    vec_sort(&groups, compare_shares);
    return groups;
}

enum when { AT_THE_PEAK, AT_THE_END };

static struct shares held(const struct device *device, enum when when, struct arena *arena) {
    struct shares shares = {arena_array(arena, struct share, device->holders.count), 0};
    vec_each (holder, &device->holders) {
        struct share share = {.id = holder->stack,
                              .stack = holder->stack,
                              .bytes = when == AT_THE_PEAK ? holder->peak_bytes : holder->live_bytes,
                              .blocks = when == AT_THE_PEAK ? holder->peak_blocks : holder->live_blocks};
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
    struct shares shares = group(held(device, AT_THE_PEAK, arena), known, arena);
    free(known);
    return shares;
}

struct shares shares_by_site(struct shares stacks, const struct sites *sites, struct arena *arena) {
    return group(stacks, sites->of_stack, arena);
}

struct shares peak_by_site(const struct device *device, const struct sites *sites, struct arena *arena) {
    return shares_by_site(held(device, AT_THE_PEAK, arena), sites, arena);
}

struct shares end_by_site(const struct device *device, const struct sites *sites, struct arena *arena) {
    return shares_by_site(held(device, AT_THE_END, arena), sites, arena);
}

struct shares live_by_stack(const struct profile *profile, const struct device *device, size_t moment,
                            struct arena *arena) {
    if (moment == NO_MOMENT)
        return held(device, AT_THE_PEAK, arena);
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

size_t fullest_moment(const struct device *device, int64_t from_ns, int64_t to_ns, uint64_t *bytes) {
    size_t first = history_events_until(device, from_ns - 1), last = history_events_until(device, to_ns);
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

size_t peak_moment(const struct profile *profile, const struct device *device) {
    int64_t time_ns = device->figures.peak_ns;
    uint64_t bytes;
    size_t moment = fullest_moment(device, time_ns, time_ns, &bytes);
    bool was_dropped = profile->dropped_entries && time_ns < profile->history_start_ns;
    return bytes == device->figures.peak_bytes && !was_dropped ? moment : NO_MOMENT;
}

bool device_has_memory(const struct device *device) {
    const struct figures *figures = &device->figures;
    return figures->allocs || figures->frees || figures->failures || figures->peak_bytes ||
           figures->peak_reserved_bytes || figures->segments || figures->earlier_bytes || device->events.count;
}

static bool is_shown_before(const struct device *device, const struct device *other) {
    if (device_kind_is_host(device->kind) != device_kind_is_host(other->kind))
        return device_kind_is_host(other->kind);
    return device->figures.peak_bytes > other->figures.peak_bytes;
}

const struct device *device_to_show(const struct profile *profile) {
    const struct device *best = NULL;
    vec_each (device, &profile->devices)
        if (device_has_memory(device) && (!best || is_shown_before(device, best)))
            best = device;
    return best;
}
