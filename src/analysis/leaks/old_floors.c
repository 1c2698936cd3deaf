/* Release 0.1.0 kept each stack's floor in spans of time. They are all that its wrapped recordings have of their start.
 */
#include "analysis/leaks/piles.h"
#include "base/numbers.h"

enum { STRETCHES = 8 };

struct trend {
    uint64_t *floors; /* for each span; NULL if the site has allocated nothing */
    stack_id stack;
    bool has_pile;
};

/* Never down, up in most stretches, and still going up in the last. */
static bool keeps_rising(const uint64_t *floors) {
    size_t rises = 0;
    for (size_t i = 1; i < STRETCHES; i++) {
        if (floors[i] < floors[i - 1])
            return false;
        if (floors[i] > floors[i - 1])
            rises++;
    }
    return floors[STRETCHES - 1] > floors[STRETCHES - 2] && rises >= STRETCHES - 2;
}

/* It leaves out the spans before the floor first moved, in which the program may have been waiting. */
static bool find_pile(const struct subject *subject, const uint64_t *all_floors, struct pile *pile) {
    const struct device *device = subject->device;
    /* The last span may hold the frees at exit. */
    size_t last = device->floor_count - 2, start = 0;
    while (start < last && all_floors[start + 1] == all_floors[0])
        start++;
    size_t width = (last - start) / (STRETCHES - 1);
    if (!width)
        return false;
    uint64_t floors[STRETCHES];
    for (size_t i = 0; i < STRETCHES; i++)
        floors[i] = all_floors[last - width * (STRETCHES - 1 - i)];
    if (!keeps_rising(floors))
        return false;
    pile->steps = (double)(width * (STRETCHES - 1)) * (double)device->floor_ns / (double)NS_PER_S;
    pile->step_bytes = (double)(floors[STRETCHES - 1] - floors[0]) / pile->steps;
    pile->last_bytes = floors[STRETCHES - 1];
    return true;
}

void piles_add_from_floors(const struct subject *subject, struct piles *piles) {
    const struct device *device = subject->device;
    if (device->floor_count <= STRETCHES || !device->floor_ns || !subject->profile->dropped_entries)
        return;
    struct trend *trends = xcalloc(sites_count(subject->sites), sizeof *trends);
    for (size_t i = 0; i < device->holders.count; i++) {
        struct trend *trend = &trends[subject_site(subject, device->holders.items[i].stack)];
        trend->stack = device->holders.items[i].stack;
        if (!trend->floors)
            trend->floors = arena_array(subject->arena, uint64_t, device->floor_count);
        for (size_t span = 0; span < device->floor_count; span++)
            trend->floors[span] += device->floors.items[i * device->floor_count + span];
    }
    vec_each (pile, piles)
        trends[pile->site].has_pile = true;
    for (site_id site = 0; site < sites_count(subject->sites); site++) {
        struct pile pile = {.site = site,
                            .stack = trends[site].stack,
                            .step_kind = STEP_MARKED,
                            .is_per_second = true,
                            .last_ns = subject->profile->end_ns};
        if (trends[site].floors && !trends[site].has_pile && find_pile(subject, trends[site].floors, &pile))
            vec_push(piles, pile);
    }
    free(trends);
}
