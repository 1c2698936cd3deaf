#include "analysis/replay/player.h"

#include "analysis/replay/room.h"
#include "analysis/replay/start.h"
#include "frameworks/pytorch_calls.h"
#include "profile/pools.h"

enum block_state { BLOCK_ABSENT, BLOCK_HELD, BLOCK_WAITING };

struct player {
    const struct script *script;
    const struct survey *survey;
    const struct device *device;
    struct allocator allocator;
    struct private_pool **pools; /* for each of the survey's; NULL until it is needed */
    struct chunk **chunks;       /* for each block */
    uint8_t *states;             /* for each block: enum block_state */
    VEC(uint32_t) waiting;       /* blocks whose free has been asked for; some may be gone since */
    size_t next_shortage, next_sign, next_stage;
    struct room room; /* the script's, under the settings of the moment */
    uint64_t live_bytes, waiting_bytes, given_bytes;
    struct replay result;
};

static bool is_cached(const struct player *player, const struct block *block) {
    return player->survey->modelled && pool_of_block(player->device, block)->model == MODEL_PYTORCH_CACHING;
}

static bool is_cached_segment(const struct player *player, const struct segment *segment) {
    return pool_of_segment(player->device, segment)->model == MODEL_PYTORCH_CACHING;
}

static bool is_left_out(const struct player *player, stack_id stack) {
    const struct script *script = player->script;
    return script->is_left_out && script->is_left_out[script->sites->of_stack[stack]];
}

static bool is_believed(const struct player *player, const struct shortage *shortage) {
    return shortage && (!shortage->is_doubtful || player->script->guesses.trusts_doubtful);
}

/* The id of a pool that was released can be used again, for a new one. */
static struct private_pool *pool_for(struct player *player, uint32_t number) {
    if (number == DEFAULT_POOL)
        return NULL;
    struct private_pool **pool = &player->pools[number];
    if (!*pool || (*pool)->is_released) {
        const struct seen_pool *seen = &player->survey->homes.pools[number];
        *pool = heap_new_pool(&player->allocator.heap);
        (*pool)->has_own_allocator = seen->has_own_allocator;
        (*pool)->never_splits = player->script->guesses.has_unsplit_pools && !seen->has_split && !seen->is_of_graph;
    }
    return *pool;
}

static void end_pool(struct player *player, uint32_t number, bool at_once) {
    if (number != DEFAULT_POOL && player->pools[number])
        heap_end_pool(&player->allocator.heap, player->pools[number], at_once);
}

static uint64_t stream_for(const struct player *player, uint64_t stream) {
    return player->survey->modelled->unknown & UNKNOWN_STREAMS ? 0 : stream;
}

/* A pool that the program asked for may be a MemPool or be shared by graphs. But no graph is captured on the default
 * stream, and none has segments given back for it. */
static bool is_in_capture(const struct player *player, uint32_t pool, uint64_t stream) {
    const struct survey *survey = player->survey;
    if (pool == DEFAULT_POOL || !stream || survey->gives_back[pool])
        return false;
    return survey->homes.pools[pool].is_of_graph || !player->script->is_hopeful;
}

/* In a capture, PyTorch 2.16 gives nothing back to the driver. 2.11, which names no pools in its history, does so for
 * any request, but empties the whole cache for none in a private pool. */
static struct allocation request_for(struct player *player, uint64_t size_bytes, uint64_t stream, uint32_t pool) {
    struct allocation request = {
        .size_bytes = size_bytes, .stream = stream_for(player, stream), .pool = pool_for(player, pool)};
    if (player->survey->modelled->unknown & UNKNOWN_POOLS)
        request.keeps_cache = pool != DEFAULT_POOL;
    else
        request.frees_nothing = is_in_capture(player, pool, stream);
    return request;
}

/* The recorded shortage of the request at this event, or NULL. */
static const struct shortage *shortage_at(struct player *player, const struct event *event) {
    const struct shortages *shortages = &player->survey->shortages;
    if (!event || player->script->rule != ROOM_AS_RECORDED)
        return NULL;
    size_t index = (size_t)(event - player->device->events.items);
    while (player->next_shortage < shortages->list.count &&
           shortages->list.items[player->next_shortage].request_event < index)
        player->next_shortage++;
    if (player->next_shortage == shortages->list.count)
        return NULL;
    const struct shortage *shortage = &shortages->list.items[player->next_shortage];
    return shortage->request_event == index && is_believed(player, shortage) ? shortage : NULL;
}

/* The file gives neither the device's size nor a limit, and other processes can take more of it at any time. But bounds
 * that just allow what this request was given refuse every attempt that the real ones did. */
static void refuse_as_recorded(struct allocator *allocator, const struct shortage *shortage, bool failed,
                               struct allocation *request) {
    request->keeps_cache = !shortage->gave_back;
    request->skips_holes = shortage->follows_late_frees;
    if (shortage->was_mapped_in_part) {
        allocator->room.capacity_bytes = shortage->granted_bytes + allocator->outside_bytes;
    } else if (failed) {
        allocator->room.limit_bytes = 1;
    } else if (shortage->gave_back) {
        uint64_t asked_bytes = LESSER(request->size_bytes, ALLOCATOR_MOST_REQUEST);
        allocator->room.limit_bytes =
            shortage->settled_bytes + allocator_segment_bytes(&allocator->settings, asked_bytes);
    }
}

/* `event` is NULL for a block that is older than the history. */
static struct chunk *ask(struct player *player, struct allocation request, const struct event *event) {
    struct allocator *allocator = &player->allocator;
    bool failed = event && event->kind == EVENT_FAILURE;
    const struct shortage *shortage = shortage_at(player, event);
    if (shortage)
        refuse_as_recorded(allocator, shortage, failed, &request);
    struct chunk *chunk = allocator_take(allocator, request);
    if (!chunk && !failed && player->script->rule != ROOM_OR_FAIL) {
        allocator->room = (struct room){0};
        chunk = allocator_take(allocator, request);
    }
    allocator->room = player->room;
    allocator->next_address = 0;
    return chunk;
}

static bool take_outside(struct player *player, uint64_t size_bytes) {
    if (player->script->rule != ROOM_OR_FAIL)
        player->allocator.room = (struct room){0};
    bool fits = allocator_take_outside(&player->allocator, size_bytes);
    player->allocator.room = player->room;
    return fits;
}

static bool take_cached(struct player *player, uint32_t index, const struct event *event) {
    const struct block *block = &player->device->blocks.items[index];
    struct chunk **chunk = &player->chunks[index];
    if (!*chunk) {
        uint32_t pool = player->survey->homes.pool_of_block[index];
        *chunk = ask(player, request_for(player, block->size_bytes, block->stream, pool), event);
    }
    if (event) {
        player->result.allocs++;
        if (*chunk && (*chunk)->address == block->address)
            player->result.same_addresses++;
    }
    return *chunk != NULL;
}

static uint64_t given_size(const struct player *player, uint32_t index) {
    const struct chunk *chunk = player->chunks[index];
    return chunk ? chunk->size_bytes : player->device->blocks.items[index].size_bytes;
}

static bool take(struct player *player, uint32_t index, const struct event *event) {
    const struct block *block = &player->device->blocks.items[index];
    if (is_left_out(player, block->stack))
        return true;
    bool fits = is_cached(player, block) ? take_cached(player, index, event) : take_outside(player, block->size_bytes);
    struct replay *result = &player->result;
    player->states[index] = BLOCK_HELD;
    player->live_bytes += block->size_bytes;
    result->peak_bytes = GREATER(result->peak_bytes, player->live_bytes);
    result->peak_held_bytes = GREATER(result->peak_held_bytes, player->live_bytes - player->waiting_bytes);
    player->given_bytes += given_size(player, index);
    result->peak_given_bytes = GREATER(result->peak_given_bytes, player->given_bytes);
    return fits;
}

static void give(struct player *player, uint32_t index) {
    const struct block *block = &player->device->blocks.items[index];
    if (player->states[index] == BLOCK_ABSENT)
        return;
    if (player->states[index] == BLOCK_WAITING)
        player->waiting_bytes -= block->size_bytes;
    else
        player->given_bytes -= given_size(player, index);
    if (player->waiting.count && *vec_last(&player->waiting) == index)
        player->waiting.count--;
    player->states[index] = BLOCK_ABSENT;
    player->live_bytes -= block->size_bytes;
    if (player->chunks[index])
        heap_give(&player->allocator.heap, player->chunks[index]);
    else
        player->allocator.outside_bytes -= block->size_bytes;
    player->chunks[index] = NULL;
}

static void request_free(struct player *player, uint32_t index) {
    if (player->states[index] != BLOCK_HELD || !player->chunks[index])
        return;
    player->states[index] = BLOCK_WAITING;
    player->waiting_bytes += player->device->blocks.items[index].size_bytes;
    player->given_bytes -= given_size(player, index);
    vec_push(&player->waiting, index);
}

/* Before it empties the cache for a request, PyTorch waits for the streams that still use freed blocks. */
static void finish_frees(void *context) {
    struct player *player = context;
    while (player->waiting.count) {
        player->waiting.count--;
        give(player, player->waiting.items[player->waiting.count]);
    }
}

static void lay_segment(struct player *player, struct start *start, const struct laid_segment *laid, uint32_t pool) {
    const struct layout *layout = &player->survey->start;
    const struct segment *segment = &laid->segment;
    struct bin *bin = heap_bin(&player->allocator.heap, pool_for(player, pool), stream_for(player, segment->stream),
                               start_is_small(start, layout, laid));
    struct chunk *hole = start_add_segment(start, bin, segment);
    for (size_t i = 0; i < laid->block_count; i++) {
        const struct laid_block *placed = &layout->blocks.items[laid->first_block + i];
        const struct block *block = placed->block;
        bool is_last = i + 1 == laid->block_count;
        uint64_t next_address = is_last ? segment->address + segment->size_bytes : placed[1].block->address;
        if (is_cached(player, block) && !is_left_out(player, block->stack))
            player->chunks[block - player->device->blocks.items] = start_place_block(start, &hole, block, next_address);
    }
}

/* Under other settings the default pool's blocks are allocated afresh. A private pool's segments stay in any case,
 * since what it needs is not in its live blocks. */
static void lay_start(struct player *player) {
    const struct survey *survey = player->survey;
    if (!survey->modelled || (survey->modelled->unknown & UNKNOWN_SEGMENTS))
        return;
    struct start start = {.allocator = &player->allocator, .settings = &survey->settings};
    vec_each (laid, &survey->start.segments) {
        uint32_t pool = homes_pool_named(&survey->homes, laid->segment.pool);
        if (is_cached_segment(player, &laid->segment) && (pool != DEFAULT_POOL || !player->script->has_other_settings))
            lay_segment(player, &start, laid, pool);
    }
    map_free(&start.open_gaps);
}

static bool start_fits(struct player *player) {
    uint64_t limit_bytes = player->room.limit_bytes;
    if (player->script->rule == ROOM_OR_FAIL && limit_bytes && player->allocator.heap.reserved_bytes > limit_bytes)
        return false;
    return take_outside(player, 0);
}

static bool begin(struct player *player) {
    lay_start(player);
    if (!start_fits(player))
        heap_release_idle(&player->allocator.heap);
    if (!start_fits(player))
        return false;
    vec_each (laid, &player->survey->start.blocks)
        if (!take(player, (uint32_t)(laid->block - player->device->blocks.items), NULL))
            return false;
    return true;
}

/* What the allocator gave back for a request is left to the model. The rest was the program's doing: it emptied the
 * cache, or deleted a MemPool, which empties that pool alone. */
static void play_giving_back(struct player *player, const struct event *event) {
    const struct survey *survey = player->survey;
    bool is_by_program = !is_believed(player, survey_shortage_of(survey, event));
    end_pool(player, survey_released_pool(survey, event), is_by_program);
    bool is_of_default_pool = survey->homes.pool_of_segment[event->subject] == DEFAULT_POOL;
    if (is_by_program &&
        (is_of_default_pool || pytorch_steering_call(survey->profile, event->stack) == STEERS_EMPTY_CACHE))
        heap_release_idle(&player->allocator.heap);
    player->allocator.next_address = 0;
}

static bool play_failure(struct player *player, const struct event *event) {
    const struct script *script = player->script;
    const struct failure *failure = &player->device->failures.items[event->subject];
    bool must_fit = script->rule == ROOM_OR_FAIL;
    if (is_left_out(player, event->stack))
        return true;
    if (!player->survey->modelled) {
        if (!must_fit)
            return true;
        bool fits = take_outside(player, failure->size_bytes);
        if (fits)
            player->allocator.outside_bytes -= failure->size_bytes;
        return fits;
    }
    bool has_bound = player->room.capacity_bytes || player->room.limit_bytes;
    if (script->rule == ROOM_IF_POSSIBLE && !has_bound)
        return true;
    uint32_t pool = player->survey->homes.pool_of_failure[event->subject];
    struct chunk *chunk = ask(player, request_for(player, failure->size_bytes, failure->stream, pool), event);
    if (chunk)
        heap_give(&player->allocator.heap, chunk);
    return chunk || !must_fit;
}

static bool play_event(struct player *player, const struct event *event) {
    if (event->kind == EVENT_ALLOC)
        return take(player, event->subject, event);
    if (event->kind == EVENT_FAILURE)
        return play_failure(player, event);
    if (event->kind == EVENT_FREE_REQUESTED) {
        request_free(player, event->subject);
        return true;
    }
    if (event->kind == EVENT_FREE) {
        give(player, event->subject);
        return true;
    }
    const struct segment *segment = &player->device->segments.items[event->subject];
    if (!is_cached_segment(player, segment))
        return true;
    if (event->kind == EVENT_SEGMENT_FREE)
        play_giving_back(player, event);
    else if (!player->script->has_other_settings && !player->allocator.next_address)
        player->allocator.next_address = segment->address;
    return true;
}

static void end_pools_early(struct player *player, size_t event) {
    const struct survey *survey = player->survey;
    for (; player->next_sign < survey->last_signs.count; player->next_sign++) {
        const struct last_sign *sign = &survey->last_signs.items[player->next_sign];
        if (sign->event > event)
            return;
        end_pool(player, sign->pool, false);
    }
}

/* What the script changes in the run's last settings, it changes in every stage. */
static struct allocator_settings settings_in(const struct script *script, const struct stage *stage) {
    struct allocator_settings settings = stage->settings;
    struct buffer changes = {0};
    struct error ignored;
    allocator_settings_write_changes(&changes, &script->survey->settings, &script->settings);
    allocator_settings_parse(&settings, buffer_string(&changes), &ignored);
    vec_free(&changes);
    return settings;
}

static struct room room_under(const struct script *script, const struct allocator_settings *settings) {
    struct room room = script->room;
    uint64_t device_bytes = script->rule == ROOM_OR_FAIL ? room.capacity_bytes : script->survey->device->total_bytes;
    if (!device_bytes)
        return room;
    uint64_t limit_bytes = settings->memory_fraction > 0 ? room_share(device_bytes, settings->memory_fraction) : 0;
    if (script->rule != ROOM_AS_RECORDED)
        room.limit_bytes = limit_bytes;
    room.collect_above_bytes = room_collection_level(settings, limit_bytes);
    return room;
}

static void enter_stages_until(struct player *player, int64_t time_ns) {
    const struct survey *survey = player->survey;
    size_t first = player->next_stage;
    while (player->next_stage < survey->stages.count && survey->stages.items[player->next_stage].start_ns <= time_ns)
        player->next_stage++;
    if (player->next_stage == first)
        return;
    player->allocator.settings = settings_in(player->script, &survey->stages.items[player->next_stage - 1]);
    player->room = room_under(player->script, &player->allocator.settings);
    player->allocator.room = player->room;
}

struct replay player_play(const struct script *script) {
    const struct survey *survey = script->survey;
    const struct device *device = survey->device;
    struct player player = {.script = script,
                            .survey = survey,
                            .device = device,
                            .room = script->room,
                            .pools = xcalloc(survey->homes.pool_count + 1, sizeof(struct private_pool *)),
                            .chunks = xcalloc(device->blocks.count + 1, sizeof(struct chunk *)),
                            .states = xcalloc(device->blocks.count + 1, sizeof(uint8_t))};
    player.allocator = (struct allocator){
        .settings = script->settings, .room = script->room, .finish_frees = finish_frees, .context = &player};
    heap_init(&player.allocator.heap, script->guesses.prefers_older);
    enter_stages_until(&player, survey->profile->history_start_ns);
    player.result.fits = begin(&player);
    for (size_t i = 0; player.result.fits && i < device->events.count; i++) {
        enter_stages_until(&player, device->events.items[i].time_ns);
        player.result.fits = play_event(&player, &device->events.items[i]);
        if (!player.result.fits)
            player.result.refused = &device->events.items[i];
        if (script->is_hopeful)
            end_pools_early(&player, i);
    }
    player.result.peak_reserved_bytes = player.allocator.peak_reserved_bytes;
    heap_free(&player.allocator.heap);
    vec_free(&player.waiting);
    free(player.pools);
    free(player.chunks);
    free(player.states);
    return player.result;
}
