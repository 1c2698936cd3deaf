#include "import/torch/skipped.h"

struct counts {
    size_t of[WORDS + 1];
    struct values segment_entries; /* the few that take or give back a whole segment */
};

static struct counts count_actions(struct tree *tree, struct values trace) {
    struct counts counts = {0};
    vec_each (item, &trace) {
        const struct entry *entry = tree_entry(tree, *item);
        if (!entry)
            continue;
        counts.of[entry->action]++;
        if (entry->action == WORD_segment_alloc || entry->action == WORD_segment_free)
            vec_push(&counts.segment_entries, *item);
    }
    return counts;
}

/* Adds the address of each entry of this kind to `seen`, and says whether any was there already. */
static bool repeats_address(struct tree *tree, struct values trace, enum word action, struct map *seen) {
    vec_each (item, &trace) {
        const struct entry *entry = tree_entry(tree, *item);
        if (!entry || entry->action != action)
            continue;
        if (map_get(seen, entry->address))
            return true;
        map_put(seen, entry->address, 1);
    }
    return false;
}

static bool happens_twice_at_an_address(struct tree *tree, struct values trace, enum word action) {
    struct map seen = {0};
    bool repeats = repeats_address(tree, trace, action, &seen);
    map_free(&seen);
    return repeats;
}

static size_t count_waiting_blocks(const struct tree *tree, struct values segments) {
    size_t count = 0;
    vec_each (segment, &segments) {
        struct value list = tree_get(tree_content(tree, *segment, OBJECT_DICT), WORD_blocks);
        struct values blocks = tree_content(tree, list, OBJECT_LIST);
        vec_each (block, &blocks)
            if (state_is_waiting(tree_get(tree_content(tree, *block, OBJECT_DICT), WORD_state)))
                count++;
    }
    return count;
}

static struct map addresses_of(const struct tree *tree, struct values segments) {
    struct map addresses = {0};
    vec_each (segment, &segments)
        map_put(&addresses, tree_number(tree_content(tree, *segment, OBJECT_DICT), WORD_address, 0), 1);
    return addresses;
}

/* A segment was given back, and yet is there at the end or is given back again. */
static bool lacks_segment_allocs(struct tree *tree, struct values trace, struct values segments) {
    struct map seen = addresses_of(tree, segments);
    bool lacks = repeats_address(tree, trace, WORD_segment_free, &seen);
    map_free(&seen);
    return lacks;
}

/* A segment was taken, and yet is not there at the end or is taken again. */
static bool lacks_segment_frees(struct tree *tree, struct values trace, struct values segments) {
    struct map final = addresses_of(tree, segments);
    bool lacks = false;
    vec_each (item, &trace) {
        const struct entry *entry = tree_entry(tree, *item);
        if (entry && entry->action == WORD_segment_alloc && !map_take(&final, entry->address))
            lacks = true;
    }
    map_free(&final);
    return lacks;
}

struct skipped_actions torch_find_skipped(struct tree *tree, struct values trace, struct values segments) {
    struct counts counts = count_actions(tree, trace);
    size_t requested = counts.of[WORD_free_requested];
    size_t completed = counts.of[WORD_free_completed] + counts.of[WORD_free];
    struct skipped_actions skipped = {0};
    /* A free that has not completed leaves its block waiting. */
    if (!completed && requested)
        skipped.completed_frees = requested > count_waiting_blocks(tree, segments);
    if (!completed && !requested)
        skipped.frees = happens_twice_at_an_address(tree, trace, WORD_alloc);
    /* The allocator takes a segment only to allocate from it. */
    if (!counts.of[WORD_alloc] && (requested || completed))
        skipped.allocs = counts.of[WORD_segment_alloc] || counts.of[WORD_segment_map] ||
                         happens_twice_at_an_address(tree, trace, WORD_free_requested) ||
                         happens_twice_at_an_address(tree, trace, WORD_free_completed);
    if (!counts.of[WORD_segment_alloc] && counts.of[WORD_segment_free])
        skipped.segments = lacks_segment_allocs(tree, counts.segment_entries, segments);
    if (counts.of[WORD_segment_alloc] && !counts.of[WORD_segment_free])
        skipped.segments = lacks_segment_frees(tree, counts.segment_entries, segments);
    vec_free(&counts.segment_entries);
    return skipped;
}
