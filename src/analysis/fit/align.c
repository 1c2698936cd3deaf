#include "analysis/fit/align.h"

/* Small differences are settled by trying every way of lining up a window of requests. After a larger one, the series
 * are taken up again at the nearest place where a few requests in a row come from the same lines. */
enum { WINDOW = 48, LANDMARK_REQUESTS = 6 };

/* Two requests can be partners only if they have the same line. Each further trait that they share doubles their score,
 * so that a few sure pairs outweigh many that chance could give. */
enum { LEAST_SCORE = 1, TRAITS = 4, BEST_SCORE = LEAST_SCORE << TRAITS };

struct series {
    const struct fit_run *run;
    const uint32_t *requests;
    size_t count, at;
};

struct aligner {
    struct series ours, theirs;
    const struct scaling *scaling;
    uint32_t *partners;
    uint64_t total_score;
};

struct offsets {
    size_t ours, theirs;
};

int scaling_power(const struct scaling *scaling, uint64_t our_bytes, uint64_t their_bytes) {
    for (int power = 0; power < LAW_TERMS; power++)
        if (law_sizes_agree(our_bytes, scaling->factors[power], their_bytes, scaling->are_rounded))
            return power;
    return -1;
}

static size_t left_in(const struct series *series) {
    return series->count - series->at;
}

static size_t index_at(const struct series *series, size_t offset) {
    return series->requests[series->at + offset];
}

static const struct request *request_at(const struct series *series, size_t offset) {
    return &series->run->requests.items[index_at(series, offset)];
}

static unsigned score(const struct aligner *aligner, size_t our_offset, size_t their_offset) {
    const struct request *ours = request_at(&aligner->ours, our_offset);
    const struct request *theirs = request_at(&aligner->theirs, their_offset);
    if (ours->line != theirs->line)
        return 0;
    unsigned points = LEAST_SCORE;
    if (ours->detail == theirs->detail)
        points *= 2;
    int power = scaling_power(aligner->scaling, ours->bytes, theirs->bytes);
    if (power >= 0)
        points *= 2;
    if (ours->frees_before == theirs->frees_before)
        points *= 2;
    if (ours->is_scratch == theirs->is_scratch)
        points *= 2;
    /* Where sizes are powers of two, any two meet some high power. */
    return power > 2 ? points * 3 / 4 : points;
}

static void pair(struct aligner *aligner, struct offsets offsets) {
    aligner->partners[index_at(&aligner->ours, offsets.ours)] = (uint32_t)index_at(&aligner->theirs, offsets.theirs);
    aligner->total_score += score(aligner, offsets.ours, offsets.theirs);
}

static void advance(struct aligner *aligner, struct offsets offsets) {
    aligner->ours.at += offsets.ours;
    aligner->theirs.at += offsets.theirs;
}

/* How many of the next requests, up to `most`, agree one for one with at least this score. */
static size_t agreeing(const struct aligner *aligner, size_t most, unsigned least_score) {
    size_t left = LESSER(left_in(&aligner->ours), left_in(&aligner->theirs)), count = 0;
    while (count < LESSER(most, left) && score(aligner, count, count) >= least_score)
        count++;
    return count;
}

static void pair_one_for_one(struct aligner *aligner, size_t count) {
    for (size_t i = 0; i < count; i++)
        pair(aligner, (struct offsets){i, i});
    advance(aligner, (struct offsets){count, count});
}

/* Gives the number of pairs on the path with the highest score. */
static size_t best_path(const struct aligner *aligner, struct offsets size, struct offsets path[WINDOW]) {
    uint16_t best[WINDOW + 1][WINDOW + 1];
    memset(best, 0, (size.ours + 1) * sizeof best[0]);
    for (size_t i = size.ours; i-- > 0;) {
        for (size_t j = size.theirs; j-- > 0;) {
            unsigned paired = best[i + 1][j + 1] + score(aligner, i, j);
            unsigned skipped = GREATER(best[i + 1][j], best[i][j + 1]);
            best[i][j] = (uint16_t)GREATER(paired, skipped);
        }
    }
    size_t count = 0;
    for (size_t i = 0, j = 0; best[i][j];) {
        unsigned points = score(aligner, i, j);
        if (points && best[i][j] == best[i + 1][j + 1] + points)
            path[count++] = (struct offsets){i++, j++};
        else if (best[i][j] == best[i + 1][j])
            i++;
        else
            j++;
    }
    return count;
}

/* Keeps only the first half of the path, since its end is bent towards the window's corner. False if the window holds
 * too little that lines up. */
static bool pair_in_window(struct aligner *aligner) {
    struct offsets size = {LESSER(left_in(&aligner->ours), WINDOW), LESSER(left_in(&aligner->theirs), WINDOW)};
    struct offsets path[WINDOW];
    size_t count = best_path(aligner, size, path);
    bool sees_both_ends = size.ours < WINDOW && size.theirs < WINDOW;
    if (!count || (!sees_both_ends && 2 * count < LESSER(size.ours, size.theirs)))
        return false;
    size_t kept = sees_both_ends ? count : (count + 1) / 2;
    for (size_t i = 0; i < kept; i++)
        pair(aligner, path[i]);
    advance(aligner, (struct offsets){path[kept - 1].ours + 1, path[kept - 1].theirs + 1});
    return true;
}

/* Notes where this landmark first stands in its own series. Gives its offset + 1 in the other, or 0. */
static uint64_t note_landmark(const struct series *series, size_t offset, struct map *own, const struct map *other) {
    if (offset + LANDMARK_REQUESTS > left_in(series))
        return 0;
    uint64_t landmark = 0;
    for (size_t i = 0; i < LANDMARK_REQUESTS; i++)
        landmark = hash_step(landmark, request_at(series, offset + i)->line);
    if (!map_get(own, landmark))
        map_put(own, landmark, offset + 1);
    return map_get(other, landmark);
}

/* Goes to the nearest landmark that both series have. False if there is none. */
static bool skip_to_landmark(struct aligner *aligner) {
    struct map ours = {0}, theirs = {0};
    size_t longest = GREATER(left_in(&aligner->ours), left_in(&aligner->theirs));
    bool is_found = false;
    for (size_t offset = 0; !is_found && offset < longest; offset++) {
        uint64_t in_theirs = note_landmark(&aligner->ours, offset, &ours, &theirs);
        uint64_t in_ours = note_landmark(&aligner->theirs, offset, &theirs, &ours);
        if (in_theirs)
            advance(aligner, (struct offsets){offset, in_theirs - 1});
        else if (in_ours)
            advance(aligner, (struct offsets){in_ours - 1, offset});
        is_found = in_theirs || in_ours;
    }
    map_free(&ours);
    map_free(&theirs);
    return is_found;
}

static void align(struct aligner *aligner, struct series ours, struct series theirs) {
    aligner->ours = ours;
    aligner->theirs = theirs;
    while (left_in(&aligner->ours) && left_in(&aligner->theirs)) {
        size_t most = LESSER(GREATER(left_in(&aligner->ours), left_in(&aligner->theirs)), WINDOW);
        if (agreeing(aligner, most, BEST_SCORE) == most) {
            pair_one_for_one(aligner, LESSER(most, WINDOW / 2));
        } else if (!pair_in_window(aligner)) {
            size_t count = agreeing(aligner, WINDOW, LEAST_SCORE);
            if (count)
                pair_one_for_one(aligner, count);
            else if (!skip_to_landmark(aligner))
                return;
        }
    }
}

enum direction { FROM_THE_START, FROM_THE_END };

static struct series series_of(const struct fit_run *run, enum direction direction, bool with_scratch,
                               struct arena *arena) {
    uint32_t *requests = arena_array(arena, uint32_t, run->requests.count + 1);
    size_t count = 0;
    for (size_t i = run->older_count; i < run->requests.count; i++) {
        size_t index = direction == FROM_THE_END ? run->requests.count - 1 - (i - run->older_count) : i;
        if (with_scratch || !run->requests.items[index].is_scratch)
            requests[count++] = (uint32_t)index;
    }
    return (struct series){run, requests, count};
}

/* Lines up what lies between each two pairs. */
static void fill_gaps(struct aligner *aligner, struct series ours, struct series theirs) {
    while (ours.at < ours.count && theirs.at < theirs.count) {
        struct series our_gap = ours, their_gap = theirs;
        while (ours.at < ours.count && aligner->partners[ours.requests[ours.at]] == NO_PARTNER)
            ours.at++;
        uint32_t partner = ours.at < ours.count ? aligner->partners[ours.requests[ours.at]] : NO_PARTNER;
        while (theirs.at < theirs.count && theirs.requests[theirs.at] != partner)
            theirs.at++;
        our_gap.count = ours.at++;
        their_gap.count = theirs.at++;
        align(aligner, our_gap, their_gap);
    }
}

/* Scratch memory comes second, since one run may have far more of it than the other. Gives the total score. */
static uint64_t align_from(enum direction direction, const struct fit_run *ours, const struct fit_run *theirs,
                           const struct scaling *scaling, uint32_t *partners) {
    struct arena arena = {0};
    struct aligner aligner = {.scaling = scaling, .partners = partners};
    for (size_t i = 0; i < ours->requests.count; i++)
        partners[i] = NO_PARTNER;
    align(&aligner, series_of(ours, direction, false, &arena), series_of(theirs, direction, false, &arena));
    fill_gaps(&aligner, series_of(ours, direction, true, &arena), series_of(theirs, direction, true, &arena));
    arena_free(&arena);
    return aligner.total_score;
}

void align_histories(const struct fit_run *ours, const struct fit_run *theirs, const struct scaling *scaling,
                     uint32_t *partners) {
    uint64_t total_score = align_from(FROM_THE_START, ours, theirs, scaling, partners);
    size_t most_pairs = LESSER(ours->requests.count - ours->older_count, theirs->requests.count - theirs->older_count);
    bool begin_with_the_program = !ours->older_count && !theirs->older_count;
    if (begin_with_the_program || total_score == BEST_SCORE * most_pairs)
        return;
    /* Two rings that have wrapped begin anywhere, but end at the same place. Not every file says that it has. */
    uint32_t *from_the_end = xcalloc(ours->requests.count + 1, sizeof *from_the_end);
    if (align_from(FROM_THE_END, ours, theirs, scaling, from_the_end) > total_score)
        memcpy(partners, from_the_end, ours->requests.count * sizeof *partners);
    free(from_the_end);
}
