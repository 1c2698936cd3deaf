#include "analysis/training/climbs.h"

#include "analysis/training/roles.h"
#include "base/numbers.h"
#include "profile/history.h"

struct follower {
    uint64_t bytes, blocks;
    VEC(struct stack_record) records;
};

static void follow_alloc(struct follower *follower, const struct block *block, struct stack_record record) {
    follower->bytes += block->size_bytes;
    follower->blocks++;
    if (follower->records.count && follower->bytes <= vec_last(&follower->records)->bytes)
        return;
    record.bytes = record.lowest_bytes = follower->bytes;
    record.blocks = record.lowest_blocks = follower->blocks;
    record.number = (uint32_t)follower->records.count;
    vec_push(&follower->records, record);
}

static void follow_free(struct follower *follower, const struct block *block, int64_t time_ns) {
    follower->bytes -= block->size_bytes;
    follower->blocks--;
    struct stack_record *latest = follower->records.count ? vec_last(&follower->records) : NULL;
    if (!latest || follower->bytes >= latest->lowest_bytes)
        return;
    latest->lowest_bytes = follower->bytes;
    latest->lowest_blocks = follower->blocks;
    if (!latest->fell_ns && climb_has_fallen(follower->bytes, latest->bytes))
        latest->fell_ns = GREATER(time_ns, 1);
}

/* For each stack, the first of those at the same place in the job, which stands for them all. */
static stack_id *find_climbers(const struct subject *subject) {
    size_t stack_count = subject->profile->stacks.all.count;
    stack_id *climbers = xcalloc(stack_count, sizeof *climbers);
    struct roles roles = roles_of(subject);
    struct map first_stacks = {0}; /* each is one more than the stack, since a map cannot hold 0 */
    for (stack_id stack = 0; stack < stack_count; stack++) {
        uint64_t key = hash_step(roles_origin_key(&roles, stack), subject_site(subject, stack));
        /* An operator's workspace is no part of what its results pile up. */
        if (subject_has_training_frames(subject))
            key = hash_step(key, subject->phases.traits[stack] & IN_WORKSPACE);
        if (!map_get(&first_stacks, key))
            map_put(&first_stacks, key, stack + 1ULL);
        climbers[stack] = (stack_id)(map_get(&first_stacks, key) - 1);
    }
    map_free(&first_stacks);
    return climbers;
}

static void follow_history(const struct device *device, const stack_id *climbers, struct follower *of_stack) {
    vec_each (block, &device->blocks) {
        if (block_is_live(block, 0)) {
            of_stack[climbers[block->stack]].bytes += block->size_bytes;
            of_stack[climbers[block->stack]].blocks++;
        }
    }
    uint64_t allocs = 0, frees = 0;
    vec_each (event, &device->events) {
        if (event->kind != EVENT_ALLOC && event->kind != EVENT_FREE)
            continue;
        const struct block *block = &device->blocks.items[event->subject];
        if (event->kind == EVENT_ALLOC) {
            struct stack_record record = {
                .stack = climbers[block->stack], .time_ns = event->time_ns, .allocs = allocs, .frees = frees};
            follow_alloc(&of_stack[climbers[block->stack]], block, record);
            allocs++;
        } else {
            follow_free(&of_stack[climbers[block->stack]], block, event->time_ns);
            frees++;
        }
    }
}

static struct climbs from_history(const struct subject *subject) {
    size_t stack_count = subject->profile->stacks.all.count;
    struct follower *of_stack = xcalloc(stack_count, sizeof *of_stack);
    stack_id *climbers = find_climbers(subject);
    follow_history(subject->device, climbers, of_stack);
    free(climbers);
    struct climbs climbs = {arena_array(subject->arena, struct climb, stack_count)};
    for (stack_id stack = 0; stack < stack_count; stack++) {
        struct follower *follower = &of_stack[stack];
        size_t count = follower->records.count;
        if (count)
            climbs.items[climbs.count++] = (struct climb){
                arena_copy(subject->arena, follower->records.items, count * sizeof(struct stack_record)), count};
        vec_free(&follower->records);
    }
    free(of_stack);
    return climbs;
}

/* A damaged file may have any rows, so a series also ends where it does not rise. */
static bool follows(const struct stack_record *record, const struct stack_record *before) {
    return record->stack == before->stack && record->number > before->number && record->time_ns >= before->time_ns &&
           record->allocs >= before->allocs && record->bytes > before->bytes;
}

static struct climbs from_recorder(const struct subject *subject) {
    struct climbs climbs = {arena_array(subject->arena, struct climb, subject->device->records.count)};
    vec_each (record, &subject->device->records) {
        if (!climbs.count || !follows(record, record - 1))
            climbs.items[climbs.count++].items = record;
        vec_last(&climbs)->count++;
    }
    return climbs;
}

static int by_site(const void *left, const void *right) {
    const struct climb *a = left, *b = right;
    if (a->site != b->site)
        return ORDER(a->site, b->site);
    return a->items->time_ns != b->items->time_ns ? ORDER(a->items->time_ns, b->items->time_ns)
                                                  : ORDER(a->items->stack, b->items->stack);
}

struct climbs climbs_of(const struct subject *subject) {
    struct climbs climbs = subject->device->records.count ? from_recorder(subject) : from_history(subject);
    vec_each (climb, &climbs)
        climb->site = subject_site(subject, climb->items->stack);
    vec_sort(&climbs, by_site);
    return climbs;
}
