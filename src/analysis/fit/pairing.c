#include "analysis/fit/pairing.h"

#include <math.h>

#include "analysis/fit/endings.h"
#include "analysis/fit/twins.h"

struct pairer {
    const struct fit_run *ours, *theirs;
    struct scaling scaling;
    uint32_t *partners;
    bool *is_taken; /* for each of their requests */
};

/* ---- Requests that are in no order: those of older blocks, and those that the alignment left over ---- */

/* Like requests of one run, which are a stretch of a sorted list. */
struct bag {
    struct loose {
        uint64_t key, bytes;
        uint32_t request;
    } * items;
    size_t count, capacity;
};

static int by_key_and_size(const void *left, const void *right) {
    const struct loose *a = left, *b = right;
    if (a->key != b->key)
        return ORDER(a->key, b->key);
    return a->bytes != b->bytes ? ORDER(a->bytes, b->bytes) : ORDER(a->request, b->request);
}

static void take(struct pairer *pairer, const struct loose *ours, const struct loose *theirs) {
    pairer->partners[ours->request] = theirs->request;
    pairer->is_taken[theirs->request] = true;
}

/* Starts from the smallest. Otherwise sizes of 1, 2 and 4 that become 2, 4 and 8 would look as if two had stayed. */
static void pair_by_powers(struct pairer *pairer, struct bag ours, struct bag theirs) {
    bool we_are_larger = pairer->ours->value > pairer->theirs->value;
    /* Each power's candidate only ever moves on, since the sizes rise. */
    size_t next[LAW_TERMS] = {0};
    struct bag smaller = we_are_larger ? theirs : ours, larger = we_are_larger ? ours : theirs;
    bool *is_used = xcalloc(larger.count + 1, sizeof *is_used);
    /* Where some must stay single, a high power would too often join two that have nothing in common. */
    int powers = ours.count == theirs.count ? LAW_TERMS : 2;
    vec_each (small, &smaller) {
        for (int power = 0; power < powers; power++) {
            double factor = we_are_larger ? 1 / pairer->scaling.factors[power] : pairer->scaling.factors[power];
            bool agrees = false;
            size_t *at = &next[power];
            for (; *at < larger.count; ++*at) {
                uint64_t bytes = larger.items[*at].bytes;
                agrees = !is_used[*at] && law_sizes_agree(small->bytes, factor, bytes, pairer->scaling.are_rounded);
                if (agrees || (!is_used[*at] && (double)bytes > (double)small->bytes * factor))
                    break;
            }
            if (!agrees)
                continue;
            is_used[*at] = true;
            take(pairer, we_are_larger ? &larger.items[*at] : small, we_are_larger ? small : &larger.items[*at]);
            break;
        }
    }
    free(is_used);
}

/* What no power explains is paired in order of size, if both runs have as many. */
static void pair_by_rank(struct pairer *pairer, struct bag ours, struct bag theirs) {
    size_t our_count = 0, their_count = 0;
    vec_each (loose, &ours)
        if (pairer->partners[loose->request] == NO_PARTNER)
            ours.items[our_count++] = *loose;
    vec_each (loose, &theirs)
        if (!pairer->is_taken[loose->request])
            theirs.items[their_count++] = *loose;
    for (size_t i = 0; our_count == their_count && i < our_count; i++)
        take(pairer, &ours.items[i], &theirs.items[i]);
}

static struct bag stretch_of(const struct bag *all, size_t *at, uint64_t key) {
    while (*at < all->count && all->items[*at].key < key)
        ++*at;
    struct bag bag = {.items = all->items + *at};
    for (; *at < all->count && all->items[*at].key == key; ++*at)
        bag.count++;
    return bag;
}

enum likeness { SAME_DETAIL, SAME_LINE };

static struct loose loose_of(const struct fit_run *run, uint32_t index, enum likeness likeness) {
    const struct request *request = &run->requests.items[index];
    return (struct loose){likeness == SAME_DETAIL ? request->detail : request->line, request->bytes, index};
}

/* Pairs what is still single among the first so many requests of each run. */
static void pair_loose(struct pairer *pairer, size_t our_count, size_t their_count, enum likeness likeness) {
    struct bag ours = {0}, theirs = {0};
    for (uint32_t i = 0; i < our_count; i++)
        if (pairer->partners[i] == NO_PARTNER)
            vec_push(&ours, loose_of(pairer->ours, i, likeness));
    for (uint32_t i = 0; i < their_count; i++)
        if (!pairer->is_taken[i])
            vec_push(&theirs, loose_of(pairer->theirs, i, likeness));
    vec_sort(&ours, by_key_and_size);
    vec_sort(&theirs, by_key_and_size);
    for (size_t our_at = 0, their_at = 0; our_at < ours.count && their_at < theirs.count;) {
        uint64_t key = ours.items[our_at].key;
        struct bag our_bag = stretch_of(&ours, &our_at, key), their_bag = stretch_of(&theirs, &their_at, key);
        pair_by_powers(pairer, our_bag, their_bag);
        pair_by_rank(pairer, our_bag, their_bag);
    }
    vec_free(&ours);
    vec_free(&theirs);
}

/* ---- How many of each kind are live at once. Our requests are of the kinds of their partners. ---- */

/* Gives each of their requests the number of the first that is like it. */
static uint32_t *number_kinds(const struct fit_run *theirs, struct arena *arena) {
    uint32_t *kinds = arena_array(arena, uint32_t, theirs->requests.count + 1);
    struct map firsts = {0};
    for (uint32_t i = 0; i < theirs->requests.count; i++) {
        uint64_t key = request_kind(&theirs->requests.items[i]);
        if (!map_get(&firsts, key))
            map_put(&firsts, key, (uint64_t)i + 1);
        kinds[i] = (uint32_t)(map_get(&firsts, key) - 1);
    }
    map_free(&firsts);
    return kinds;
}

static bool is_of_unknown_kind(const struct fit_run *run, size_t index) {
    return index < run->older_count && !run->requests.items[index].has_stack;
}

/* `partners` is NULL for their own run. */
static uint32_t *most_live(const struct fit_run *run, const uint32_t *partners, const uint32_t *kinds,
                           size_t kind_count, struct arena *arena) {
    uint32_t *live = arena_array(arena, uint32_t, kind_count + 1), *most = arena_array(arena, uint32_t, kind_count + 1);
    vec_each (move, &run->moves) {
        uint32_t theirs = partners ? partners[move->request] : move->request;
        if (theirs == NO_PARTNER || is_of_unknown_kind(run, move->request))
            continue;
        uint32_t kind = kinds[theirs];
        if (move->is_free)
            live[kind]--;
        else
            live[kind]++;
        most[kind] = GREATER(most[kind], live[kind]);
    }
    return most;
}

static void count_crowds(const struct fit_run *ours, struct pairing *pairing, struct arena *arena) {
    struct arena scratch = {0};
    size_t their_count = pairing->theirs->requests.count;
    const uint32_t *kinds = number_kinds(pairing->theirs, &scratch);
    const uint32_t *our_most = most_live(ours, pairing->partners, kinds, their_count, &scratch);
    const uint32_t *their_most = most_live(pairing->theirs, NULL, kinds, their_count, &scratch);
    pairing->crowds = arena_array(arena, struct crowd, ours->requests.count + 1);
    pairing->is_only_theirs = arena_array(arena, bool, their_count + 1);
    bool *is_shared = arena_array(&scratch, bool, their_count + 1);
    for (size_t i = 0; i < ours->requests.count; i++) {
        if (pairing->partners[i] == NO_PARTNER)
            continue;
        uint32_t kind = kinds[pairing->partners[i]];
        is_shared[kind] = true;
        if (!is_of_unknown_kind(ours, i) && their_most[kind])
            pairing->crowds[i] = (struct crowd){our_most[kind], their_most[kind]};
    }
    for (size_t i = 0; i < their_count; i++)
        pairing->is_only_theirs[i] = !is_shared[kinds[i]];
    arena_free(&scratch);
}

struct pairing pairing_of(const struct fit_run *ours, const struct fit_run *theirs, struct arena *arena) {
    size_t our_count = ours->requests.count, their_count = theirs->requests.count;
    struct pairer pairer = {.ours = ours,
                            .theirs = theirs,
                            .scaling.are_rounded = ours->sizes_are_rounded || theirs->sizes_are_rounded,
                            .partners = arena_array(arena, uint32_t, our_count + 1),
                            .is_taken = xcalloc(their_count + 1, sizeof(bool))};
    for (int power = 0; power < LAW_TERMS; power++)
        pairer.scaling.factors[power] = pow((double)theirs->value / (double)ours->value, power);

    align_histories(ours, theirs, &pairer.scaling, pairer.partners);
    twins_correct(ours, theirs, &pairer.scaling, pairer.partners);
    endings_pair(ours, theirs, &pairer.scaling, pairer.partners);
    for (size_t i = 0; i < our_count; i++)
        if (pairer.partners[i] != NO_PARTNER)
            pairer.is_taken[pairer.partners[i]] = true;
    pair_loose(&pairer, ours->older_count, theirs->older_count, SAME_DETAIL);
    twins_lend(ours, pairer.partners);
    pair_loose(&pairer, our_count, their_count, SAME_DETAIL);
    pair_loose(&pairer, our_count, their_count, SAME_LINE);
    twins_lend(ours, pairer.partners);
    free(pairer.is_taken);

    struct pairing pairing = {.theirs = theirs, .partners = pairer.partners};
    count_crowds(ours, &pairing, arena);
    return pairing;
}
