#include "analysis/replay/rewrite.h"

#include "analysis/replay/room.h"
#include "base/text.h"

/* Where births are not known, addresses keep the blocks of one segment together and in their order. */
static int by_birth(const void *left, const void *right, void *blocks) {
    const struct block *a = (const struct block *)blocks + *(const uint32_t *)left;
    const struct block *b = (const struct block *)blocks + *(const uint32_t *)right;
    return a->born_ns != b->born_ns ? ORDER(a->born_ns, b->born_ns) : ORDER(a->address, b->address);
}

void original_init(struct original *original, const struct profile *profile, const struct device *device) {
    *original = (struct original){.asked = as_asked_of(profile, device)};
    const struct device *asked = &original->asked.device;
    baseline_init(&original->baseline, profile, asked);
    for (uint32_t i = 0; i < asked->blocks.count; i++)
        if (asked->blocks.items[i].alloc_event == NO_EVENT)
            vec_push(&original->older_blocks, i);
    if (original->older_blocks.count)
        qsort_r(original->older_blocks.items, original->older_blocks.count, sizeof(uint32_t), by_birth,
                asked->blocks.items);
}

void original_free(struct original *original) {
    vec_free(&original->older_blocks);
    survey_free(&original->baseline.survey);
    as_asked_free(&original->asked);
}

static uint32_t add_block(struct rewrite *rewrite, struct block block, uint32_t pool) {
    block.alloc_event = block.free_event = NO_EVENT;
    vec_push(&rewrite->device.blocks, block);
    vec_push(&rewrite->pool_of_block, pool);
    return (uint32_t)rewrite->device.blocks.count - 1;
}

void rewrite_begin(struct rewrite *rewrite, const struct original *original) {
    const struct device *asked = &original->asked.device;
    const uint32_t *pools = original->baseline.survey.homes.pool_of_block;
    *rewrite = (struct rewrite){.original = original, .device = *asked};
    memset(&rewrite->device.events, 0, sizeof rewrite->device.events);
    memset(&rewrite->device.blocks, 0, sizeof rewrite->device.blocks);
    for (size_t i = 0; i < asked->blocks.count; i++)
        add_block(rewrite, asked->blocks.items[i], pools ? pools[i] : DEFAULT_POOL);
}

void rewrite_end(struct rewrite *rewrite) {
    vec_free(&rewrite->device.events);
    vec_free(&rewrite->device.blocks);
    vec_free(&rewrite->pool_of_block);
}

uint32_t rewrite_add_block(struct rewrite *rewrite, uint32_t like, uint64_t size_bytes) {
    struct block block = rewrite->device.blocks.items[like];
    block.size_bytes = size_bytes;
    return add_block(rewrite, block, rewrite->pool_of_block.items[like]);
}

void rewrite_copy_event(struct rewrite *rewrite, const struct event *event) {
    struct device *device = &rewrite->device;
    if (event->kind == EVENT_FAILURE)
        return;
    if (event->kind == EVENT_ALLOC)
        device->blocks.items[event->subject].alloc_event = (uint32_t)device->events.count;
    if (event->kind == EVENT_FREE)
        device->blocks.items[event->subject].free_event = (uint32_t)device->events.count;
    vec_push(&device->events, *event);
}

/* It takes the time of the event before it, which decides the settings that it meets. */
static void add_event(struct rewrite *rewrite, enum event_kind kind, uint32_t block) {
    const struct device *device = &rewrite->device;
    struct event event = {.subject = block, .stack = device->blocks.items[block].stack, .kind = (uint8_t)kind};
    if (device->events.count)
        event.time_ns = vec_last(&device->events)->time_ns;
    rewrite_copy_event(rewrite, &event);
}

void rewrite_alloc(struct rewrite *rewrite, uint32_t block) {
    add_event(rewrite, EVENT_ALLOC, block);
}

void rewrite_free(struct rewrite *rewrite, uint32_t block) {
    add_event(rewrite, EVENT_FREE, block);
}

void rewrite_copy_history(struct rewrite *rewrite) {
    vec_each (block, &rewrite->original->older_blocks)
        rewrite_alloc(rewrite, *block);
    vec_each (event, &rewrite->original->asked.device.events)
        rewrite_copy_event(rewrite, event);
}

/* The original's survey, but for the blocks. The segments of the start are empty, since events allocate every block.
 * The caller frees `start.segments`. */
static struct survey survey_of_rewrite(const struct rewrite *rewrite) {
    const struct survey *recorded = &rewrite->original->baseline.survey;
    struct survey survey = *recorded;
    survey.device = &rewrite->device;
    survey.homes.pool_of_block = rewrite->pool_of_block.items;
    survey.start = (struct layout){0};
    vec_each (laid, &recorded->start.segments)
        vec_push(&survey.start.segments, (struct laid_segment){.segment = laid->segment});
    return survey;
}

static struct script script_of(const struct rewrite *rewrite, const struct survey *survey,
                               const struct allocator_settings *settings) {
    return (struct script){.survey = survey,
                           .guesses = rewrite->original->baseline.guesses,
                           .settings = settings ? *settings : survey->settings,
                           .has_other_settings = true};
}

struct replay rewrite_play(const struct rewrite *rewrite, const struct allocator_settings *settings,
                           uint64_t capacity_bytes) {
    struct survey survey = survey_of_rewrite(rewrite);
    struct replay replay =
        whatif_play_within(script_of(rewrite, &survey, settings), capacity_bytes ? capacity_bytes : ROOM_MOST_BYTES);
    vec_free(&survey.start.segments);
    /* Only PyTorch's snapshots count a block at the size that was asked for. */
    if (!text_is(profile_text(survey.profile, survey.profile->source), PROFILE_FROM_PYTORCH))
        replay.peak_bytes = replay.peak_given_bytes;
    return replay;
}

uint64_t rewrite_least_capacity(const struct rewrite *rewrite, const struct allocator_settings *settings) {
    struct survey survey = survey_of_rewrite(rewrite);
    uint64_t least_bytes = whatif_least_capacity(script_of(rewrite, &survey, settings));
    vec_free(&survey.start.segments);
    return least_bytes;
}
