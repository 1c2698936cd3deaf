#include "analysis/replay/whatif.h"

#include "base/numbers.h"
#include "profile/history.h"
#include "profile/layout.h"
#include "profile/pools.h"

#define CAPACITY_STEP (2 * MIB)

struct player {
    const struct profile *profile;
    const struct sites *sites;
    const struct device *device;
    const struct pool *modelled; /* NULL if only live bytes are replayed */
    bool keeps_start;            /* the segments that were there at the start are laid out as they were */
    bool follows_driver;         /* new segments get the addresses that the driver gave */
    const bool *is_left_out;
    struct allocator allocator;
    struct layout start;
    struct map pools;
    struct chunk **chunks; /* for each block */
    uint64_t live_bytes;
    struct replay result;
};

static uint64_t pool_number(struct player *player, uint64_t stream, text_id pool) {
    if (player->modelled->unknown & UNKNOWN_STREAMS)
        return 1;
    uint64_t key = hash_step(hash_step(1, stream), pool);
    if (!map_get(&player->pools, key))
        map_put(&player->pools, key, player->pools.count + 1);
    return map_get(&player->pools, key);
}

static bool is_cached(const struct player *player, const struct block *block) {
    return player->modelled && pool_of_block(player->device, block)->model == MODEL_PYTORCH_CACHING;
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
        if (*chunk && (*chunk)->address == block->address)
            player->result.same_addresses++;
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
        if (player->keeps_start && pool_of_segment(player->device, &laid->segment)->model == MODEL_PYTORCH_CACHING)
            lay_segment(player, laid);
    /* Reserving nothing asks whether those segments alone are within the capacity. */
    if (!allocator_reserve(allocator, 0))
        allocator_empty_cache(allocator);
    if (!allocator_reserve(allocator, 0))
        return false;
    vec_each (laid, &player->start.blocks)
        if (!take(player, laid->block))
            return false;
    return true;
}

static bool starts_giving_back(const struct device *device, const struct event *event) {
    bool is_first = event == device->events.items || event[-1].kind != EVENT_SEGMENT_FREE;
    return event->kind == EVENT_SEGMENT_FREE && is_first;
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
    if (!player->modelled) {
        bool fits = allocator_reserve(allocator, failure->size_bytes);
        if (fits)
            allocator->reserved_bytes -= failure->size_bytes;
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
    if (starts_giving_back(device, event) && !(has_limit && was_forced(device, event)))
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
        if (!player.result.fits)
            player.result.refused = event;
    }
    player.result.peak_reserved_bytes = player.allocator.peak_reserved_bytes;
    allocator_free(&player.allocator);
    map_free(&player.pools);
    free(player.chunks);
    return player.result;
}

/* By bisection: the run fits in the result, and not in one step less. */
static uint64_t least_capacity(struct player player) {
    uint64_t step = player.modelled ? CAPACITY_STEP : 1;
    struct replay roomy = play(player, UINT64_MAX);
    if (!roomy.fits)
        return NO_CAPACITY;
    uint64_t enough = round_up(roomy.peak_reserved_bytes, step) / step;
    uint64_t too_little = roomy.peak_bytes ? (roomy.peak_bytes - 1) / step : 0;
    while (player.modelled && too_little + 1 < enough) {
        uint64_t middle = too_little + (enough - too_little) / 2;
        if (play(player, middle * step).fits)
            enough = middle;
        else
            too_little = middle;
    }
    return enough * step;
}

const struct pool *whatif_modelled_pool(const struct device *device) {
    vec_each (pool, &device->pools)
        if (pool->model == MODEL_PYTORCH_CACHING)
            return pool;
    return NULL;
}

bool whatif_own_settings(const struct profile *profile, const struct device *device,
                         struct allocator_settings *settings) {
    const struct pool *pool = whatif_modelled_pool(device);
    struct error ignored;
    *settings = (struct allocator_settings){0};
    bool are_all_known = !pool || allocator_settings_parse(settings, profile_text(profile, pool->settings), &ignored);
    /* A recording does not have the settings, but shows this one. */
    vec_each (segment, &device->segments)
        if (segment->flags & MEMORY_MAPPED)
            settings->expandable = true;
    return are_all_known;
}

static void measure_recorded(const struct device *device, struct whatif *answer) {
    struct level level = level_at_start(device);
    answer->recorded_peak_bytes = level.live_bytes;
    answer->recorded_reserved_bytes = level.reserved_bytes;
    vec_each (event, &device->events) {
        level_apply(&level, device, event);
        answer->recorded_peak_bytes = GREATER(answer->recorded_peak_bytes, level.live_bytes);
        answer->recorded_reserved_bytes = GREATER(answer->recorded_reserved_bytes, level.reserved_bytes);
    }
}

/* Releases of PyTorch choose differently between equal free blocks. The player keeps the way that matches better. */
static struct replay play_unchanged(struct player *player) {
    struct replay usual = play(*player, 0);
    if (usual.same_addresses == usual.allocs)
        return usual;
    player->allocator.prefers_older = true;
    struct replay other = play(*player, 0);
    if (other.same_addresses > usual.same_addresses)
        return other;
    player->allocator.prefers_older = false;
    return usual;
}

static bool are_same_settings(const struct allocator_settings *one, const struct allocator_settings *other) {
    return one->expandable == other->expandable && one->max_split_bytes == other->max_split_bytes &&
           one->divisions == other->divisions;
}

static void list_caveats(const struct player *player, struct whatif_question question, struct whatif *answer) {
    const struct pool *modelled = player->modelled;
    const struct replay *same = &answer->unchanged;
    bool moves_blocks = question.settings || question.capacity_bytes || question.wants_least_capacity;
    bool is_exact =
        same->same_addresses == same->allocs && same->peak_reserved_bytes == answer->recorded_reserved_bytes;
    answer->caveats[CAVEAT_PARTIAL_RUN] = player->profile->dropped_entries || player->profile->pauses.count;
    answer->caveats[CAVEAT_OLDER_MEMORY] = moves_blocks && modelled && player->start.segments.count;
    answer->caveats[CAVEAT_COARSE_SOURCE] = modelled && (modelled->unknown & (UNKNOWN_ASKED_SIZES | UNKNOWN_STREAMS));
    answer->caveats[CAVEAT_RAN_OUT] = player->device->failures.count > 0;
    answer->caveats[CAVEAT_INEXACT_MODEL] = modelled && !is_exact;
    answer->caveats[CAVEAT_NO_MODEL] = moves_blocks && !modelled;
}

struct whatif whatif_answer(const struct profile *profile, const struct sites *sites, const struct device *device,
                            struct whatif_question question) {
    struct player player = {.profile = profile,
                            .sites = sites,
                            .device = device,
                            .modelled = whatif_modelled_pool(device),
                            .follows_driver = true,
                            .start = layout_after(device, 0)};
    struct whatif answer = {.has_model = player.modelled != NULL};
    struct allocator_settings *settings = &player.allocator.settings;
    answer.caveats[CAVEAT_UNKNOWN_SETTINGS] = !whatif_own_settings(profile, device, settings);
    player.keeps_start = player.modelled && !settings->expandable && !(player.modelled->unknown & UNKNOWN_SEGMENTS);
    measure_recorded(device, &answer);
    answer.unchanged = play_unchanged(&player);

    /* Under other settings the recorded segments would not have been made, so the blocks are allocated afresh. */
    bool changes_settings = question.settings && !are_same_settings(question.settings, settings);
    if (changes_settings) {
        *settings = *question.settings;
        player.keeps_start = false;
        player.follows_driver = false;
    }
    player.is_left_out = question.is_left_out;
    bool changes = changes_settings || question.is_left_out || question.capacity_bytes;
    answer.changed = changes ? play(player, question.capacity_bytes) : answer.unchanged;
    if (question.wants_least_capacity)
        answer.least_capacity_bytes = least_capacity(player);
    list_caveats(&player, question, &answer);
    layout_free(&player.start);
    return answer;
}
