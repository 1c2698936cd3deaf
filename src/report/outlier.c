#include "report/outlier.h"

#include "analysis/compare/parts.h"
#include "base/text.h"
#include "base/units.h"
#include "report/changes.h"

enum { NAMED_ROLES = 3, NAMED_SITES = 3 };

struct outlier {
    struct named_footprint highest, typical;
    struct diff diff;
    struct worded_finding words;
    struct arena *arena;
};

/* What a larger input makes larger. */
static bool follows_input(enum category category) {
    return category == CATEGORY_INPUTS || category == CATEGORY_ACTIVATIONS || category == CATEGORY_TEMPORARIES ||
           category == CATEGORY_KV_CACHE;
}

static enum category category_of(const struct change *role) {
    enum category category;
    return category_named(role->site, &category) ? category : CATEGORY_UNKNOWN;
}

static int64_t excess_that_follows_input(const struct outlier *outlier) {
    int64_t bytes = 0;
    vec_each (role, &outlier->diff.categories)
        if (follows_input(category_of(role)))
            bytes += change_bytes(role);
    return bytes;
}

static const char *factor_text(uint64_t before, uint64_t after, struct arena *arena) {
    if (after == 2 * before)
        return "twice";
    return arena_format(arena, "%.3g times", (double)after / (double)before);
}

/* NULL unless its inputs are larger, and account for most of the excess. */
static const char *blame_input(struct outlier *outlier) {
    const struct largest_tensor *usual = &outlier->typical.footprint->largest[CATEGORY_INPUTS];
    const struct largest_tensor *own = &outlier->highest.footprint->largest[CATEGORY_INPUTS];
    struct shape_change change = shapes_compare(usual, own);
    if (!change.changed_dimensions || own->bytes <= usual->bytes ||
        excess_that_follows_input(outlier) < (int64_t)(outlier->words.bytes / 2))
        return NULL;
    worded_add_evidence(&outlier->words, outlier->arena, "Its largest input is %s %s, where that of %s is %s.",
                        own->type, own->shape, outlier->typical.name, usual->shape);
    if (change.dimensions > 1 && change.changed_dimensions == 1 && change.first_changed == 0 && change.before) {
        outlier->words.cause = "larger_batch";
        outlier->words.advice = "give every rank the same batch size";
        return arena_format(outlier->arena, "its batch is %s as large",
                            factor_text(change.before, change.after, outlier->arena));
    }
    outlier->words.cause = "larger_input";
    outlier->words.advice = "give every rank inputs of the same size: cap their length, or balance the batches by it";
    return arena_format(outlier->arena, "its inputs are %s as large",
                        factor_text(usual->bytes, own->bytes, outlier->arena));
}

/* NULL unless one known role accounts for most of the excess. */
static const char *blame_role(struct outlier *outlier) {
    vec_each (role, &outlier->diff.categories) {
        enum category category = category_of(role);
        if (category == CATEGORY_UNKNOWN || change_bytes(role) <= (int64_t)(outlier->words.bytes / 2))
            continue;
        if (category == CATEGORY_PARAMETERS || category == CATEGORY_OPTIMIZER_STATE)
            outlier->words.advice = "split the model evenly over the ranks, and keep any extra copy of it on the CPU";
        return arena_format(outlier->arena, "it holds more %s", role->site);
    }
    return NULL;
}

static void name_roles(struct outlier *outlier) {
    struct arena *arena = outlier->arena;
    size_t count = 0;
    vec_each (role, &outlier->diff.categories) {
        enum category category = category_of(role);
        /* A tenth of the excess is worth a line. */
        if (count == NAMED_ROLES || category == CATEGORY_UNKNOWN ||
            change_bytes(role) <= (int64_t)(outlier->words.bytes / 10))
            continue;
        const struct largest_tensor *usual = &outlier->typical.footprint->largest[category];
        const struct largest_tensor *own = &outlier->highest.footprint->largest[category];
        const char *shapes = "";
        if (own->shape && usual->shape && !text_is(own->shape, usual->shape))
            shapes = arena_format(arena, "; the largest is %s %s, against %s %s", own->type, own->shape, usual->type,
                                  usual->shape);
        worded_add_evidence(&outlier->words, arena, "%s of %s at the peak%s.", change_text(role, arena), role->site,
                            shapes);
        count++;
    }
}

static void name_sites(struct outlier *outlier) {
    size_t count = 0;
    vec_each (change, &outlier->diff) {
        if (change_bytes(change) <= 0 || count == NAMED_SITES)
            continue;
        if (!outlier->words.site)
            outlier->words.site = change->site;
        worded_add_evidence(&outlier->words, outlier->arena, "%s (%s) at %s.", change_text(change, outlier->arena),
                            change_ratio_text(change, outlier->arena), change->site);
        count++;
    }
}

struct worded_finding word_outlier(struct named_footprint highest, struct named_footprint typical,
                                   struct arena *arena) {
    struct outlier outlier = {
        .highest = highest,
        .typical = typical,
        .diff = diff_of(*typical.footprint, *highest.footprint, arena),
        .words = {.kind = "outlier",
                  .advice = "spread that work over the ranks; for every site, run memprof diff on the two files",
                  .bytes = highest.footprint->peak_bytes - typical.footprint->peak_bytes},
        .arena = arena};
    const char *reason = blame_input(&outlier);
    if (!reason)
        reason = blame_role(&outlier);
    outlier.words.title =
        arena_format(arena, "The %s of %s is %s above the typical one, that of %s%s%s",
                     highest.footprint->lacks_history ? "memory" : "peak", highest.name,
                     units_bytes(outlier.words.bytes).text, typical.name, reason ? ": " : "", reason ? reason : "");
    name_roles(&outlier);
    if (typical.footprint->is_partial || typical.footprint->lacks_history) {
        worded_add_evidence(&outlier.words, arena, "But %s %s, and might have needed more.", typical.name,
                            typical.footprint->lacks_history ? "has no history" : "did not finish");
        worded_insist(&outlier.words);
    }
    /* A larger input is the cause, whichever lines it shows on. */
    if (!outlier.words.cause)
        name_sites(&outlier);
    return outlier.words;
}
