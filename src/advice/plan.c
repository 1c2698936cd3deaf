/* Changes are added from the cheapest on until the run fits, so the last is the cheapest that could have done it. Then
 * each of the others, the dearest first, is taken out or made milder if the rest still fit. */
#include "advice/plan.h"

#include <string.h>

size_t plan_count_degrees(const struct remedies *remedies, size_t first) {
    size_t end = first + 1;
    unsigned change = remedies->items[first].degrees_of;
    while (change && end < remedies->count && remedies->items[end].degrees_of == change)
        end++;
    return end - first;
}

static void choose_only(bool *degrees, size_t count, size_t degree) {
    memset(degrees, 0, count * sizeof *degrees);
    degrees[degree] = true;
}

bool plan_choose_degree(struct trial *trial, enum standard standard, size_t first, bool *chosen, uint64_t *peak_bytes) {
    size_t count = plan_count_degrees(&trial->remedies, first), least = 0, enough = count - 1;
    choose_only(chosen + first, count, enough);
    if (!trial_fits(trial, chosen, standard, peak_bytes))
        return false;
    while (least < enough) {
        size_t middle = (least + enough) / 2;
        uint64_t bytes;
        choose_only(chosen + first, count, middle);
        if (trial_fits(trial, chosen, standard, &bytes)) {
            enough = middle;
            *peak_bytes = bytes;
        } else {
            least = middle + 1;
        }
    }
    choose_only(chosen + first, count, enough);
    return true;
}

struct changes {
    size_t *items; /* the first remedy of each */
    size_t count, capacity;
};

static struct changes changes_by_price(const struct remedies *remedies, enum standard standard) {
    struct changes changes = {0};
    for (enum price price = 0; price < PRICES; price++)
        for (size_t i = 0; i < remedies->count; i += plan_count_degrees(remedies, i))
            if (remedies->items[i].price == price && (standard == STANDARD_POSSIBLE || !remedies->items[i].is_rough))
                vec_push(&changes, i);
    return changes;
}

static void leave_out(const struct trial *trial, size_t first, bool *chosen) {
    memset(chosen + first, 0, plan_count_degrees(&trial->remedies, first) * sizeof *chosen);
}

/* Gives the changes that it added, with the one that made the run fit last. */
static bool add_until_it_fits(struct trial *trial, enum standard standard, bool *chosen, struct changes *added) {
    uint64_t lowest_bytes, peak_bytes;
    if (trial_fits(trial, chosen, standard, &lowest_bytes))
        return true;
    struct changes changes = changes_by_price(&trial->remedies, standard);
    bool fits = false;
    for (size_t i = 0; i < changes.count && !fits; i++) {
        fits = plan_choose_degree(trial, standard, changes.items[i], chosen, &peak_bytes);
        /* One that does nothing yet may help once another has lowered the phase that hides it. */
        if (fits || peak_bytes <= lowest_bytes + lowest_bytes / 10) {
            vec_push(added, changes.items[i]);
            lowest_bytes = peak_bytes;
        } else {
            leave_out(trial, changes.items[i], chosen);
        }
    }
    vec_free(&changes);
    return fits;
}

bool plan_find(struct trial *trial, enum standard standard, bool *chosen) {
    memset(chosen, 0, trial->remedies.count * sizeof *chosen);
    struct changes added = {0};
    bool fits = add_until_it_fits(trial, standard, chosen, &added);
    for (size_t i = added.count; fits && i > 1; i--) {
        size_t first = added.items[i - 2];
        uint64_t peak_bytes;
        leave_out(trial, first, chosen);
        if (trial_fits(trial, chosen, standard, &peak_bytes))
            continue;
        if (plan_count_degrees(&trial->remedies, first) > 1)
            plan_choose_degree(trial, standard, first, chosen, &peak_bytes);
        else
            chosen[first] = true;
    }
    vec_free(&added);
    return fits;
}
