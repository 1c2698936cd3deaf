#include "analysis/usage/keepers.h"

#include <string.h>

#include "base/numbers.h"

enum { LEAST_PILED_BLOCKS = 3 };

const struct walk *walk_at(const struct device *device, enum walk_moment moment) {
    vec_each (walk, &device->walks)
        if (walk->moment == moment)
            return walk;
    return NULL;
}

const struct walk *walk_at_last_failure(const struct device *device) {
    const struct walk *walk = walk_at(device, WALK_LAST_FAILURE);
    if (!walk)
        walk = walk_at(device, WALK_FIRST_FAILURE);
    return walk && walk->failures == device->figures.failures ? walk : NULL;
}

static int by_bytes(const void *left, const void *right) {
    const struct keeper *a = left, *b = right;
    return a->bytes != b->bytes ? ORDER(b->bytes, a->bytes) : strcmp(a->path, b->path);
}

struct tally {
    text_id keeper;
    const struct kept_block *largest;
    uint64_t bytes, blocks;
};

/* With NO_SITE, of all blocks. */
struct keepers keepers_of_site(const struct subject *subject, const struct walk *walk, site_id site) {
    VEC(struct tally) tallies = {0};
    struct map places = {0};
    for (size_t i = 0; i < walk->block_count; i++) {
        const struct kept_block *block = &subject->device->kept_blocks.items[walk->first_block + i];
        if (site != NO_SITE && subject_site(subject, block->stack) != site)
            continue;
        uint64_t place = map_get(&places, block->keeper);
        if (!place) {
            vec_push(&tallies, (struct tally){.keeper = block->keeper, .largest = block});
            place = tallies.count;
            map_put(&places, block->keeper, place);
        }
        struct tally *tally = &tallies.items[place - 1];
        tally->bytes += block->size_bytes;
        tally->blocks++;
        if (block->size_bytes > tally->largest->size_bytes)
            tally->largest = block;
    }
    struct keepers keepers = {.walk = walk, .items = arena_array(subject->arena, struct keeper, tallies.count + 1)};
    vec_each (tally, &tallies) {
        text_id example = tally->largest->path ? tally->largest->path : tally->keeper;
        keepers.items[keepers.count++] = (struct keeper){.path = profile_text(subject->profile, tally->keeper),
                                                         .example = profile_text(subject->profile, example),
                                                         .bytes = tally->bytes,
                                                         .blocks = tally->blocks};
        keepers.found_bytes += tally->bytes;
    }
    vec_sort(&keepers, by_bytes);
    vec_free(&tallies);
    map_free(&places);
    return keepers;
}

struct keepers keepers_in(const struct subject *subject, const struct walk *walk) {
    return keepers_of_site(subject, walk, NO_SITE);
}

/* A variable that each step overwrites holds one of the site's blocks too. */
static void keep_those_that_pile_up(struct keepers *keepers, bool is_one_buffer, bool skips_garbage) {
    size_t kept = 0;
    vec_each (keeper, keepers)
        if ((is_one_buffer || keeper->blocks >= LEAST_PILED_BLOCKS) &&
            !(skips_garbage && strstr(keeper->path, KEEPER_IS_GARBAGE)))
            keepers->items[kept++] = *keeper;
    keepers->count = is_one_buffer ? LESSER(kept, 1) : kept;
}

struct keepers keepers_of_pile(const struct subject *subject, site_id site, int64_t since_ns, bool is_one_buffer) {
    struct keepers best = {0};
    vec_each (walk, &subject->device->walks) {
        if (walk->time_ns < since_ns)
            continue;
        struct keepers keepers = keepers_of_site(subject, walk, site);
        /* What kept the pile as it grew may itself be garbage by the end of the script. */
        keep_those_that_pile_up(&keepers, is_one_buffer, best.count && walk->moment == WALK_END);
        if (keepers.count && (!best.count || keepers.items[0].bytes > best.items[0].bytes))
            best = keepers;
    }
    return best;
}

const char *keeper_of_pile(const struct subject *subject, site_id site, int64_t since_ns, bool is_one_buffer) {
    struct keepers keepers = keepers_of_pile(subject, site, since_ns, is_one_buffer);
    return keepers.count ? keepers.items[0].path : NULL;
}
