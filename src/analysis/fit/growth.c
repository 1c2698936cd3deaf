#include "analysis/fit/growth.h"

#include "analysis/fit/staging.h"
#include "profile/tensors.h"

/* All that decides a law. Like layers and steps have the same, so each law is worked out once. */
struct evidence {
    size_t count;
    struct law_point sizes[FIT_MOST_RUNS];
    const char *shapes[FIT_MOST_RUNS];
    size_t crowd_count;
    struct law_point crowds[FIT_MOST_RUNS];
    uint64_t plateau_bytes;
    bool are_rounded;
};

static void add_size(struct evidence *evidence, const struct fit_run *run, const struct request *request) {
    const struct profile *profile = run->subject->profile;
    evidence->shapes[evidence->count] =
        profile_text(profile, tensor_fact(profile, fit_run_block(run, request), FACT_SHAPE));
    evidence->sizes[evidence->count++] = (struct law_point){run->value, request->bytes};
    evidence->are_rounded |= run->sizes_are_rounded;
}

static void gather(struct evidence *evidence, const struct fit_run *run, size_t index, const struct pairing *pairings,
                   size_t pairing_count) {
    /* It is hashed, so its padding must be zero too. */
    memset(evidence, 0, sizeof *evidence);
    add_size(evidence, run, &run->requests.items[index]);
    evidence->plateau_bytes = staging_plateau_bytes(run, index);
    for (const struct pairing *pairing = pairings; pairing < pairings + pairing_count; pairing++) {
        const struct fit_run *theirs = pairing->theirs;
        if (pairing->partners[index] == NO_PARTNER)
            continue;
        add_size(evidence, theirs, &theirs->requests.items[pairing->partners[index]]);
        if (!fit_run_is_whole(theirs) || !pairing->crowds[index].theirs)
            continue;
        if (!evidence->crowd_count)
            evidence->crowds[evidence->crowd_count++] = (struct law_point){run->value, pairing->crowds[index].ours};
        evidence->crowds[evidence->crowd_count++] = (struct law_point){theirs->value, pairing->crowds[index].theirs};
    }
}

/* Reads the next size of a text such as [4, 256, 576]. Gives 0 after the last. */
static uint64_t next_dimension(const char **shape) {
    char *end;
    uint64_t size = strtoull(*shape + strspn(*shape, "[, "), &end, 10);
    *shape = end;
    return size;
}

/* Each dimension may have a simple law where their product has none, as with one more token than there are patches. */
static bool law_from_shapes(const struct evidence *evidence, struct law *law) {
    struct evidence dimensions = *evidence;
    *law = law_of_power(evidence->sizes[0], 0);
    while (true) {
        size_t ended = 0;
        for (size_t i = 0; i < evidence->count; i++) {
            dimensions.sizes[i].size = next_dimension(&dimensions.shapes[i]);
            if (!dimensions.sizes[i].size)
                ended++;
        }
        if (ended)
            break;
        struct law factor, share = {{1 / (double)dimensions.sizes[0].size}};
        if (!law_exact_dimension(dimensions.sizes, dimensions.count, &factor) || !law_product(law, &factor, law))
            return false;
        law_product(law, &share, law);
    }
    for (size_t i = 0; i < evidence->count; i++)
        if (law_bytes_at(law, evidence->sizes[i].value) != evidence->sizes[i].size)
            return false;
    return true;
}

/* Whether the larger run holds at least half as many more as it would if their number followed the parameter. */
static bool crowd_grows(const struct evidence *evidence) {
    if (!evidence->crowd_count)
        return false;
    const struct law_point *large = &evidence->crowds[0], *small = &evidence->crowds[1];
    if (large->value < small->value) {
        large = &evidence->crowds[1];
        small = &evidence->crowds[0];
    }
    return (double)large->size / (double)small->size >= (1 + (double)large->value / (double)small->value) / 2;
}

/* A history cannot be given more blocks without knowing the loop that makes them, so each of those that it has stands
 * for its share of the rest. Blocks that also grow in size are more often a copy that the smaller run could skip. */
static void grow_with_crowd(const struct evidence *evidence, struct growth *growth) {
    struct law number, ignored, share = {{1 / (double)evidence->crowds[0].size}}, crowded;
    if (!law_exact(evidence->crowds, evidence->crowd_count, false, &number)) {
        double slope = ((double)evidence->crowds[0].size - (double)evidence->crowds[1].size) /
                       ((double)evidence->crowds[0].value - (double)evidence->crowds[1].value);
        number = law_between_powers(evidence->crowds, &ignored);
        /* A loop often has a few blocks of the kind before or after it. */
        if (law_degree(&ignored) <= 1)
            number =
                (struct law){{(double)evidence->crowds[0].size - slope * (double)evidence->crowds[0].value, slope}};
    }
    if (!law_product(&number, &share, &number) || !law_product(&growth->law, &number, &crowded))
        return;
    if (law_degree(&growth->law) == 0)
        *growth = (struct growth){.law = crowded, .rival = growth->law, .doubt = DOUBT_CROWD};
    else
        *growth = (struct growth){.law = growth->law, .rival = crowded, .doubt = DOUBT_CROWD};
}

/* It grows with what is summed, which is taken to be in proportion unless another run shows that it stays. */
static struct growth growth_of_staging(const struct evidence *evidence) {
    bool stays = evidence->count > 1 && evidence->sizes[1].size == evidence->sizes[0].size;
    struct growth growth = {.law = law_of_power(evidence->sizes[0], stays ? 0 : 1)};
    growth.law.plateau = (double)evidence->plateau_bytes;
    return growth;
}

static struct growth growth_from(const struct evidence *evidence) {
    struct growth growth = {0};
    if (evidence->plateau_bytes)
        return growth_of_staging(evidence);
    if (!law_exact(evidence->sizes, evidence->count, evidence->are_rounded, &growth.law) &&
        !law_from_shapes(evidence, &growth.law)) {
        growth.law = law_between_powers(evidence->sizes, &growth.rival);
        growth.doubt = DOUBT_SIZES;
    }
    if (crowd_grows(evidence))
        grow_with_crowd(evidence, &growth);
    return growth;
}

/* It is taken to grow like the fastest of the other blocks of its size. Otherwise what was there before the history is
 * taken to stay, and what came during it to grow in proportion, which is the more careful guess. */
static struct growth guess(const struct fit_run *run, size_t index, const struct growth *of_same_size) {
    struct law_point point = {run->value, run->requests.items[index].bytes};
    struct growth growth = {.law = law_of_power(point, index < run->older_count ? 0 : 1), .doubt = DOUBT_NO_PARTNER};
    if (of_same_size)
        growth.law = of_same_size->law;
    growth.rival = law_of_power(point, law_degree(&growth.law) == 0 ? 1 : 0);
    return growth;
}

struct growths growths_of(const struct fit_run *run, const struct pairing *pairings, size_t pairing_count,
                          struct arena *arena) {
    VEC(struct growth) all = {0};
    struct map by_evidence = {0}, by_size = {0};
    uint32_t *of_request = arena_array(arena, uint32_t, run->requests.count + 1);
    for (size_t i = 0; i < run->requests.count; i++) {
        struct evidence evidence;
        gather(&evidence, run, i, pairings, pairing_count);
        of_request[i] = NO_PARTNER;
        if (evidence.count < 2 && !evidence.plateau_bytes)
            continue;
        uint64_t key = hash_bytes(&evidence, sizeof evidence);
        if (!map_get(&by_evidence, key)) {
            vec_push(&all, growth_from(&evidence));
            map_put(&by_evidence, key, all.count);
            uint64_t same_size = map_get(&by_size, evidence.sizes[0].size);
            bool is_fastest =
                !same_size || law_degree(&vec_last(&all)->law) > law_degree(&all.items[same_size - 1].law);
            if (vec_last(&all)->doubt == DOUBT_NONE && !evidence.plateau_bytes && is_fastest)
                map_put(&by_size, evidence.sizes[0].size, all.count);
        }
        of_request[i] = (uint32_t)(map_get(&by_evidence, key) - 1);
    }
    for (size_t i = 0; i < run->requests.count; i++) {
        if (of_request[i] != NO_PARTNER)
            continue;
        uint64_t same_size = map_get(&by_size, run->requests.items[i].bytes);
        of_request[i] = (uint32_t)all.count;
        vec_push(&all, guess(run, i, same_size ? &all.items[same_size - 1] : NULL));
    }
    struct growths growths = {all.count ? arena_copy(arena, all.items, all.count * sizeof *all.items) : NULL, all.count,
                              of_request};
    map_free(&by_evidence);
    map_free(&by_size);
    vec_free(&all);
    return growths;
}
