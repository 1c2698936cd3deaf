/* Release 0.1.0 kept each stack's floor in spans of time. They are all that its wrapped recordings have of their start.
 */
#include "analysis/leaks/piles.h"
#include "base/numbers.h"

enum { STRETCHES = 8 };

struct trend {
    uint64_t floors[STRETCHES];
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

void piles_add_from_floors(const struct subject *subject, struct piles *piles) {
    const struct device *device = subject->device;
    /* The last span may hold the frees at exit. */
    size_t usable = device->floor_count ? device->floor_count - 1 : 0;
    size_t width = usable / STRETCHES;
    if (!width || !device->floor_ns || !subject->profile->dropped_entries)
        return;
    size_t first = usable - 1 - width * (STRETCHES - 1);
    struct trend *trends = xcalloc(sites_count(subject->sites), sizeof *trends);
    for (size_t i = 0; i < device->holders.count; i++) {
        struct trend *trend = &trends[subject_site(subject, device->holders.items[i].stack)];
        trend->stack = device->holders.items[i].stack;
        for (size_t stretch = 0; stretch < STRETCHES; stretch++)
            trend->floors[stretch] += device->floors.items[i * device->floor_count + first + stretch * width];
    }
    vec_each (pile, piles)
        trends[pile->site].has_pile = true;
    double seconds = (double)(width * (STRETCHES - 1)) * (double)device->floor_ns / (double)NS_PER_S;
    for (site_id site = 0; site < sites_count(subject->sites); site++) {
        const uint64_t *floors = trends[site].floors;
        if (!trends[site].has_pile && keeps_rising(floors))
            vec_push(piles, (struct pile){.site = site,
                                          .stack = trends[site].stack,
                                          .step_kind = STEP_MARKED,
                                          .is_per_second = true,
                                          .last_ns = subject->profile->end_ns,
                                          .steps = seconds,
                                          .step_bytes = (double)(floors[STRETCHES - 1] - floors[0]) / seconds,
                                          .last_bytes = floors[STRETCHES - 1]});
    }
    free(trends);
}
