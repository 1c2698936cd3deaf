#include "analysis/replay/whatif.h"

#include "analysis/training/phases.h"
#include "base/numbers.h"
#include "profile/history.h"
#include "profile/layout.h"

#define CAPACITY_STEP (2 * MIB)

struct player {
    const struct profile *profile;
    const struct sites *sites;
    const struct device *device;
    bool has_model, keeps_start, follows_driver;
    const bool *is_left_out;
    struct allocator allocator;
    struct layout start;
    struct map pools;
    struct chunk **chunks; /* for each block */
    uint64_t live_bytes;
    struct replay result;
};

static uint64_t pool_number(struct player *player, uint64_t stream, text_id pool) {
    if (player->device->unknown & UNKNOWN_STREAMS)
        return 1;
    uint64_t key = hash_step(hash_step(1, stream), pool);
    if (!map_get(&player->pools, key))
        map_put(&player->pools, key, player->pools.count + 1);
    return map_get(&player->pools, key);
}

static bool is_cached(const struct player *player, const struct block *block) {
    return player->has_model && !(block->flags & MEMORY_PLAIN);
}

static bool is_left_out(const struct player *player, stack_id stack) {
    return player->is_left_out && player->is_left_out[player->sites->of_stack[stack]];
}

static bool take(struct player *player, const struct block *block) {
    struct chunk **chunk = &player->chunks[block - player->device->blocks.items];
    if (is_left_out(player, block->stack))
        return true;
    player->live_bytes += block->size_bytes;
    player->result.peak_bytes = GREATER(player->result.peak_bytes, player->live_bytes);
    if (!is_cached(player, block))
        return allocator_reserve(&player->allocator, block->size_bytes);
    if (!*chunk)
        *chunk = allocator_take(&player->allocator, pool_number(player, block->stream, block->pool), block->size_bytes);
    if (block->alloc_event != NO_EVENT) {
        player->result.allocs++;
        player->result.same_addresses += *chunk && (*chunk)->address == block->address;
    }
    return *chunk;
}

static void give(struct player *player, uint32_t index) {
    const struct block *block = &player->device->blocks.items[index];
    if (is_left_out(player, block->stack))
        return;
    player->live_bytes -= block->size_bytes;
    if (!is_cached(player, block))
        player->allocator.reserved_bytes -= block->size_bytes;
    else if (player->chunks[index])
        allocator_give(&player->allocator, player->chunks[index]);
    player->chunks[index] = NULL;
}

static void lay_segment(struct player *player, const struct laid_segment *laid) {
    const struct segment *segment = &laid->segment;
    struct chunk *hole = allocator_add_segment(&player->allocator, pool_number(player, segment->stream, segment->pool),
                                               segment->size_bytes == 2 * MIB, segment->address, segment->size_bytes);
    for (size_t i = 0; i < laid->block_count; i++) {
        const struct block *block = player->start.blocks.items[laid->first_block + i].block;
        if (!is_left_out(player, block->stack))
            player->chunks[block - player->device->blocks.items] =
                allocator_place(&player->allocator, &hole, block->address, block->size_bytes + block->padding_bytes);
    }
}

static bool begin(struct player *player) {
    struct allocator *allocator = &player->allocator;
    vec_each (laid, &player->start.segments)
        if (player->keeps_start && !(laid->segment.flags & MEMORY_PLAIN))
            lay_segment(player, laid);
    if (!allocator_reserve(allocator, 0))
        allocator_empty_cache(allocator);
    bool fits = allocator_reserve(allocator, 0);
    vec_each (laid, &player->start.blocks)
        fits = fits && take(player, laid->block);
    return fits;
}

/* Segments go back when the program empties the cache, or when a request that the driver refused is tried again. */
static bool was_forced(const struct device *device, const struct event *event) {
    const struct event *next = event;
    while (next < vec_last(&device->events) && next->kind == EVENT_SEGMENT_FREE)
        next++;
    return next->kind == EVENT_FAILURE ||
           (next->kind == EVENT_SEGMENT_ALLOC && event->stack && next->stack == event->stack);
}

static bool retry_failure(struct player *player, const struct failure *failure) {
    struct allocator *allocator = &player->allocator;
    if (!player->has_model) {
        bool fits = allocator_reserve(allocator, failure->size_bytes);
        allocator->reserved_bytes -= fits ? failure->size_bytes : 0;
        return fits;
    }
    struct chunk *chunk = allocator_take(allocator, pool_number(player, failure->stream, 0), failure->size_bytes);
    if (chunk)
        allocator_give(allocator, chunk);
    return chunk;
}

static bool play_event(struct player *player, const struct event *event) {
    const struct device *device = player->device;
    bool has_limit = player->allocator.capacity_bytes;
    if (event->kind == EVENT_ALLOC) {
        bool fits = take(player, &device->blocks.items[event->subject]);
        player->allocator.next_address = 0;
        return fits;
    }
    if (event->kind == EVENT_FREE)
        give(player, event->subject);
    if (event->kind == EVENT_SEGMENT_ALLOC && player->follows_driver && !player->allocator.next_address)
        player->allocator.next_address = device->segments.items[event->subject].address;
    if (event->kind == EVENT_SEGMENT_FREE && (event == device->events.items || event[-1].kind != EVENT_SEGMENT_FREE) &&
        !(has_limit && was_forced(device, event)))
        allocator_empty_cache(&player->allocator);
    if (event->kind == EVENT_FAILURE && has_limit && !is_left_out(player, event->stack))
        return retry_failure(player, &device->failures.items[event->subject]);
    return true;
}

/* Takes the player by value, so that it can be played again. */
static struct replay play(struct player player, uint64_t capacity_bytes) {
    player.allocator.capacity_bytes = capacity_bytes;
    player.chunks = xcalloc(player.device->blocks.count + 1, sizeof(struct chunk *));
    player.result.fits = begin(&player);
    vec_each (event, &player.device->events) {
        if (!player.result.fits)
            break;
        player.result.fits = play_event(&player, event);
        player.result.refused = player.result.fits ? NULL : event;
    }
    player.result.peak_reserved_bytes = player.allocator.peak_reserved_bytes;
    allocator_free(&player.allocator);
    map_free(&player.pools);
    free(player.chunks);
    return player.result;
}

/* By bisection: the run fits in the result, and not in one step less. */
static uint64_t least_capacity(struct player player) {
    uint64_t step = player.has_model ? CAPACITY_STEP : 1;
    struct replay roomy = play(player, UINT64_MAX);
    if (!roomy.fits)
        return NO_CAPACITY;
    uint64_t enough = round_up(roomy.peak_reserved_bytes, step) / step;
    uint64_t too_little = roomy.peak_bytes ? (roomy.peak_bytes - 1) / step : 0;
    while (player.has_model && too_little + 1 < enough) {
        uint64_t middle = too_little + (enough - too_little) / 2;
        *(play(player, middle * step).fits ? &enough : &too_little) = middle;
    }
    return enough * step;
}

static void add_caveat(struct whatif *answer, bool applies, const char *text) {
    if (applies)
        answer->caveats[answer->caveat_count++] = text;
}

static void list_caveats(const struct player *player, struct whatif_question question, struct whatif *answer) {
    const struct device *device = player->device;
    bool moves_blocks = question.settings || question.capacity_bytes || question.wants_least_capacity;
    add_caveat(answer, player->profile->dropped_entries || player->profile->pauses.count,
               "the timeline holds only a part of the run");
    add_caveat(answer, moves_blocks && answer->has_model && player->start.segments.count,
               "memory was in use before the history starts, and how it got there is not known");
    add_caveat(answer, answer->has_model && (device->unknown & (UNKNOWN_ASKED_SIZES | UNKNOWN_STREAMS)),
               "the source has neither streams nor the sizes that were asked for; PyTorch's own snapshot has both");
    add_caveat(answer, device->failures.count,
               "the run met an out-of-memory error, and what it would have asked for next is not known");
    add_caveat(answer,
               answer->has_model && (answer->unchanged.same_addresses < answer->unchanged.allocs ||
                                     answer->unchanged.peak_reserved_bytes != answer->recorded_reserved_bytes),
               "the model does not reproduce this recording exactly");
    add_caveat(answer, moves_blocks && !answer->has_model, "the driver's rounding and pools are not modelled");
}

bool whatif_answer(const struct profile *profile, const struct sites *sites, const struct device *device,
                   struct whatif_question question, struct whatif *answer, struct error *error) {
    *answer = (struct whatif){.has_model = device_is_torch(profile, device) && device->kind <= DEVICE_HIP};
    if (!device->events.count)
        return fail(error, "this file has no history to replay");
    if (question.settings && !answer->has_model)
        return fail(error, "those are settings of PyTorch's GPU allocator, which this device's memory is not from");
    struct player player = {profile, sites, device, answer->has_model, .follows_driver = true};
    struct allocator_settings *own = &player.allocator.settings;
    add_caveat(answer, !allocator_settings_parse(own, profile_text(profile, device->settings), error),
               "the run had allocator settings that the model lacks");
    vec_each (segment, &device->segments)
        own->expandable |= (segment->flags & MEMORY_MAPPED) != 0;
    struct allocator_settings asked = *own;
    if (question.settings && !allocator_settings_parse(&asked, question.settings, error))
        return false;

    struct level level = level_at_start(device);
    for (size_t i = 0; i <= device->events.count; i++) {
        answer->recorded_peak_bytes = GREATER(answer->recorded_peak_bytes, level.live_bytes);
        answer->recorded_reserved_bytes = GREATER(answer->recorded_reserved_bytes, level.reserved_bytes);
        if (i < device->events.count)
            level_apply(&level, device, &device->events.items[i]);
    }
    player.start = layout_after(device, 0);
    player.keeps_start = answer->has_model && !own->expandable && !(device->unknown & UNKNOWN_SEGMENTS);
    answer->unchanged = play(player, 0);
    if (answer->unchanged.same_addresses < answer->unchanged.allocs) {
        player.allocator.prefers_older = true;
        struct replay newer = play(player, 0);
        player.allocator.prefers_older = newer.same_addresses > answer->unchanged.same_addresses;
        answer->unchanged = player.allocator.prefers_older ? newer : answer->unchanged;
    }

    /* Under other settings the recorded segments would not have been made, so the blocks are allocated afresh. */
    bool is_same = asked.expandable == own->expandable && asked.max_split_bytes == own->max_split_bytes &&
                   asked.divisions == own->divisions;
    player.keeps_start &= is_same;
    player.follows_driver = is_same;
    player.is_left_out = question.is_left_out;
    *own = asked;
    answer->changed = is_same && !question.is_left_out && !question.capacity_bytes
                          ? answer->unchanged
                          : play(player, question.capacity_bytes);
    if (question.wants_least_capacity)
        answer->least_capacity_bytes = least_capacity(player);
    list_caveats(&player, question, answer);
    layout_free(&player.start);
    return true;
}
