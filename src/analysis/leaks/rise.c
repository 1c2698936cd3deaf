#include "analysis/leaks/rise.h"

#include <math.h>
#include <string.h>

#include "base/numbers.h"

/* Three floors show a trend, and the last record has none yet. */
enum { LEAST_PLACES = 4 };

/* A cache of things that turn up at random slows down as it fills; a leak does not. */
#define LEAST_PACE 0.6

struct floor {
    double place, bytes, blocks;
    const struct stack_record *record;
};

/* One stack's, with one for each place. */
struct floors {
    struct floor *items;
    size_t count, capacity;
    const struct climb *climb;
    size_t rises;
    int64_t fell_ns; /* when the stack gave back half of the last, or INT64_MAX */
};

struct site_floors {
    struct floors *items;
    size_t count, capacity;
};

static double place_of(struct axis axis, const struct stack_record *record) {
    if (!axis.steps)
        return (double)record->allocs;
    if (!axis.all_allocs)
        return (double)steps_begun_by(axis.steps, record->time_ns);
    double all_steps = (double)axis.steps->count + (double)axis.steps->dropped;
    return floor(all_steps * (double)record->allocs / (double)axis.all_allocs) + 1;
}

/* What follows a stack's last record may be the end of the program, so it is taken to keep what that record added. */
static struct floor last_floor(const struct floors *floors) {
    struct floor last = *vec_last(floors);
    last.bytes = (double)last.record->bytes;
    last.blocks = (double)last.record->blocks;
    if (floors->count > 1) {
        const struct floor *before = vec_last(floors) - 1;
        double added_blocks = last.blocks - (double)before->record->blocks;
        double added_bytes = last.bytes - (double)before->record->bytes;
        /* A buffer that is copied into a larger one is there twice at each record. */
        bool is_copied = added_blocks == 0 && before->record->blocks == 2 * before->record->lowest_blocks;
        last.bytes = before->bytes + (is_copied ? added_bytes / 2 : added_bytes);
        last.blocks = before->blocks + added_blocks;
    }
    return last;
}

/* A loop that runs again, as evaluation does after each epoch, may beat its earlier top. So may garbage that is
 * collected less and less often. */
static void drop_later_runs(struct floors *floors) {
    double half_top_bytes = (double)vec_last(floors)->record->bytes / 2;
    for (size_t i = LEAST_PLACES - 1; i + 1 < floors->count; i++) {
        const struct floor *top = &floors->items[i];
        if (top->bytes < top[-1].bytes / 2 && (double)top->record->bytes >= half_top_bytes) {
            floors->count = i + 1;
            return;
        }
    }
}

/* With no steps to go by, one turn of a loop may set many records. Only what outlasts all later ones is a floor. */
static void keep_what_lasts(struct floors *floors) {
    size_t first_kept = floors->count - 1;
    for (size_t i = floors->count - 1; i > 0; i--) {
        bool is_before_last = i == floors->count - 1;
        if (is_before_last || floors->items[i - 1].bytes < floors->items[first_kept].bytes)
            floors->items[--first_kept] = floors->items[i - 1];
    }
    floors->count -= first_kept;
    memmove(floors->items, floors->items + first_kept, floors->count * sizeof *floors->items);
}

static struct floors floors_of(const struct climb *climb, struct axis axis) {
    struct floors floors = {.climb = climb};
    vec_each (record, climb) {
        struct floor next = {place_of(axis, record), (double)record->lowest_bytes, (double)record->lowest_blocks,
                             record};
        if (floors.count && vec_last(&floors)->place >= next.place)
            floors.count--;
        vec_push(&floors, next);
    }
    if (!floors.count)
        return floors;
    if (axis.steps)
        drop_later_runs(&floors);
    else
        keep_what_lasts(&floors);
    /* A queue that has filled sets one more record, as it takes an item before it drops the oldest. */
    const struct floor *last = vec_last(&floors);
    if (floors.count > 1 && !last->record->fell_ns && last->bytes == last[-1].bytes)
        floors.count--;
    *vec_last(&floors) = last_floor(&floors);
    floors.fell_ns = vec_last(&floors)->record->fell_ns ? vec_last(&floors)->record->fell_ns : INT64_MAX;
    for (size_t i = 1; i + 1 < floors.count; i++)
        if (floors.items[i].bytes > floors.items[i - 1].bytes)
            floors.rises++;
    return floors;
}

/* Where records were left out, the floor is taken to have risen evenly. */
static struct floor floor_at(const struct floors *floors, double place) {
    size_t reached = vec_count_up_to(floors, place, place);
    if (!reached)
        return (struct floor){0};
    struct floor found = floors->items[reached - 1];
    if (reached < floors->count) {
        const struct floor *next = &floors->items[reached];
        double share = (place - found.place) / (next->place - found.place);
        found.bytes += share * (next->bytes - found.bytes);
        found.blocks += share * (next->blocks - found.blocks);
    }
    return found;
}

/* A stack's last floor stands only until the stack gives it back, as it does when another takes over from it. `places`
 * has the site's records. */
static struct floor total_at(const struct site_floors *site, const struct floors *places, double place) {
    size_t next = LESSER(vec_count_up_to(places, place, place), places->count - 1);
    struct floor total = {0};
    vec_each (floors, site) {
        if (floors->fell_ns < places->items[next].record->time_ns)
            continue;
        struct floor part = floor_at(floors, place);
        total.bytes += part.bytes;
        total.blocks += part.blocks;
    }
    return total;
}

static bool leads(const struct floors *one, const struct floors *other) {
    if (one->rises != other->rises)
        return one->rises > other->rises;
    return one->fell_ns > other->fell_ns;
}

/* One site can have several stacks, side by side or one after another. Those count that piled up too, or held on for as
 * long as the leader did. */
static struct floors keep_those_that_hold(struct site_floors *site) {
    struct floors leader = site->items[0];
    vec_each (floors, site)
        if (leads(floors, &leader))
            leader = *floors;
    int64_t top_ns = vec_last(&leader)->record->time_ns;
    size_t kept = 0;
    vec_each (floors, site) {
        int64_t fell_ns = floors->fell_ns;
        bool holds_on = fell_ns >= leader.fell_ns && fell_ns > top_ns;
        bool is_beside_leader = floors->rises && fell_ns > leader.climb->items->time_ns;
        if (floors->climb == leader.climb || holds_on || is_beside_leader)
            site->items[kept++] = *floors;
        else
            vec_free(floors);
    }
    site->count = kept;
    return leader;
}

static int by_place(const void *left, const void *right) {
    const struct floor *a = left, *b = right;
    return a->place != b->place ? ORDER(a->place, b->place) : ORDER(a->record->time_ns, b->record->time_ns);
}

/* The site's latest record at each place, from the leader's first on. */
static struct floors places_of(const struct site_floors *site, double first_place) {
    struct floors all = {0};
    vec_each (floors, site)
        vec_each (each, floors)
            if (each->place >= first_place)
                vec_push(&all, *each);
    vec_sort(&all, by_place);
    size_t distinct = 0;
    vec_each (each, &all) {
        if (distinct && all.items[distinct - 1].place == each->place)
            distinct--;
        all.items[distinct++] = *each;
    }
    all.count = distinct;
    return all;
}

static double mean_gap(const struct floors *leader, const struct floors *places) {
    const struct floors *longest = leader->count > 1 ? leader : places;
    double length = vec_last(longest)->place - longest->items[0].place;
    double gaps = (double)longest->count - 1;
    /* Where only a sample was kept, the records' numbers tell how many there were, unless one place has several. */
    const struct climb *climb = leader->climb;
    if (longest == leader && vec_last(climb)->number >= climb->count && leader->count == climb->count)
        gaps = (double)(vec_last(leader)->record->number - leader->items[0].record->number);
    return GREATER(length / gaps, 1);
}

static void measure_gain(const struct site_floors *site, const struct floors *places, struct rise *rise) {
    double from = places->items[places->count > LEAST_PLACES ? 1 : 0].place;
    double to = places->items[places->count - 2].place;
    struct floor start = total_at(site, places, from), middle = total_at(site, places, (from + to) / 2),
                 end = total_at(site, places, to);
    rise->from_place = from;
    rise->length = to - from;
    rise->gained_bytes = end.bytes - start.bytes;
    rise->gained_blocks = end.blocks - start.blocks;
    /* Blocks are the better measure, since their sizes may vary. */
    if (rise->gained_blocks > 0)
        rise->is_steady = end.blocks - middle.blocks >= LEAST_PACE * (middle.blocks - start.blocks);
    else
        rise->is_steady = end.bytes - middle.bytes >= LEAST_PACE * (middle.bytes - start.bytes);
    rise->first_bytes = (uint64_t)GREATER(total_at(site, places, rise->first_place).bytes, 0);
    rise->last_bytes = (uint64_t)GREATER(total_at(site, places, rise->last_place).bytes, 0);
}

bool rise_measure(struct climbs climbs, struct axis axis, struct rise *rise) {
    struct site_floors site = {0};
    vec_each (climb, &climbs)
        vec_push(&site, floors_of(climb, axis));
    if (!site.count)
        return false;
    struct floors leader = keep_those_that_hold(&site);
    struct floors places = places_of(&site, leader.items[0].place);
    *rise = (struct rise){
        .leader = leader.climb, .first = leader.items[0].record, .fell_ns = leader.fell_ns, .places = places.count};
    if (places.count >= LEAST_PLACES) {
        rise->last = vec_last(&places)->record;
        rise->first_place = places.items[0].place;
        rise->last_place = vec_last(&places)->place;
        rise->gap = mean_gap(&leader, &places);
        measure_gain(&site, &places, rise);
    }
    vec_free(&places);
    vec_each (floors, &site)
        vec_free(floors);
    vec_free(&site);
    return rise->gained_bytes > 0;
}
