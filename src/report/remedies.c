#include "report/remedies.h"

#include "base/buffer.h"
#include "base/units.h"
#include "report/fields.h"
#include "report/finding_text.h"
#include "report/fit_command.h"

enum { BEST_REMEDIES = 3 };

/* ---- Sentences ---- */

const char *remedies_word_outcome(struct outcome after, struct arena *arena) {
    struct label peak = units_bytes(after.peak_bytes);
    if (after.most_bytes)
        return arena_format(arena, "between %s and %s", peak.text, units_bytes(after.most_bytes).text);
    return arena_format(arena, "%s%s", after.is_lower_bound ? "at least " : "", peak.text);
}

static const char *word_saving(const struct advice *advice, const struct advised *advised) {
    struct arena *arena = advice->subject->arena;
    const char *at_most = advised->after.is_lower_bound ? "at most " : "";
    struct label saved = units_bytes(advised->saved_bytes);
    if (advice->failure) {
        const char *verdict = "";
        if (advised->is_enough)
            verdict = ", and should fit";
        else if (advice->capacity_bytes && advised->after.peak_bytes > advice->capacity_bytes)
            verdict = ", so this alone is not enough";
        return arena_format(arena, "needs %s%s", remedies_word_outcome(advised->after, arena), verdict);
    }
    if (advised->remedy.lowers_only_reserved)
        return arena_format(arena, "saves %s%s of reserved memory, leaving %s; the peak stays", at_most, saved.text,
                            units_bytes(advised->reserved_bytes).text);
    return arena_format(arena, "saves %s%s (%s), for a peak of %s", at_most, saved.text,
                        units_percent(advised->saved_bytes, advice->peak_bytes).text,
                        remedies_word_outcome(advised->after, arena));
}

static void add_indented(struct buffer *text, const char *lines, int indent) {
    while (*lines) {
        int length = (int)strcspn(lines, "\n");
        buffer_format(text, "%*s%.*s\n", indent, "", length, lines);
        lines += length + (lines[length] ? 1 : 0);
    }
}

static const char *word_plan(const struct advice *advice) {
    const struct plan *plan = &advice->plan;
    struct arena *arena = advice->subject->arena;
    const char *capacity = arena_format(arena, "%s", units_bytes(advice->capacity_bytes).text);
    const char *peak = remedies_word_outcome(plan->after, arena);
    if (advice->other_bytes)
        capacity = arena_format(arena, "%s (of which the driver and others took %s)", capacity,
                                units_bytes(advice->other_bytes).text);
    if (plan->fit == FIT_NO)
        return arena_format(arena, "No set of remedies fits in %s. With all that apply, the peak is %s.", capacity,
                            peak);
    if (!plan->remedies.count && plan->fit == FIT_YES)
        return arena_format(arena, "It fits in %s as it is.", capacity);
    if (!plan->remedies.count)
        return arena_format(arena, "As far as this file tells, it may fit in %s as it is.", capacity);
    if (plan->fit == FIT_YES)
        return arena_format(arena, "The cheapest way to fit in %s, with a peak of %s:", capacity, peak);
    if (plan->is_likely)
        return arena_format(arena, "The cheapest way that should fit in %s, with a peak of %s:", capacity, peak);
    return arena_format(arena, "No set is sure to fit in %s. This may, with a peak of %s:", capacity, peak);
}

static struct worded_remedy word_remedy(const struct advice *advice, const struct advised *advised) {
    return (struct worded_remedy){advised->remedy.title, word_saving(advice, advised), advised->remedy.how,
                                  advised->is_enough};
}

static struct worded_remedies word_remedies_of_plan(const struct advice *advice) {
    const struct remedies *plan = &advice->plan.remedies;
    struct worded_remedies worded = {arena_array(advice->subject->arena, struct worded_remedy, plan->count + 1)};
    vec_each (remedy, plan)
        worded.items[worded.count++] = (struct worded_remedy){.title = remedy->title, .how = remedy->how};
    return worded;
}

static const char *why_none_applies(const struct advice *advice) {
    if (!subject_has_training_frames(advice->subject))
        return "The remedies are for PyTorch jobs, and for leaks in any program. This run is not PyTorch's, and no "
               "leak was found in it.";
    if (!advice->has_passes)
        return "The file has no whole step of a model, which most remedies need.";
    return "Those that are not in use already would each save under 2%.";
}

enum { MOST_CAVEATS = 6 };

struct caveats {
    const char *items[MOST_CAVEATS];
    size_t count;
};

static struct caveats list_caveats(const struct advice *advice) {
    struct caveats caveats = {0};
    if (!advice->remedies.count)
        caveats.items[caveats.count++] = why_none_applies(advice);
    if (advice->failure)
        caveats.items[caveats.count++] =
            "The run ended at a failed allocation, so each peak is a lower bound, and what "
            "would only help later in the step is not listed. Ask again once it runs.";
    else if (advice->is_partial)
        caveats.items[caveats.count++] = "The file does not cover a whole run, so each saving is an upper bound.";
    if (advice->lacks_peak)
        caveats.items[caveats.count++] =
            "The whole steps that the timeline keeps lack the run's peak, or that of one of "
            "its phases, so each saving is an upper bound. Record with more --max-entries.";
    if (subject_has_training_frames(advice->subject) && !advice->has_facts)
        caveats.items[caveats.count++] =
            "This file has no shapes, modules or holders, so some savings are only bounds, "
            "and half precision, no_grad and idle tensors are not considered. A recording by "
            "`memprof record` has them.";
    if (advice->lacks_rank_count)
        caveats.items[caveats.count++] =
            "Sharding is not considered, since no collective in the timeline tells the number of ranks.";
    size_t others = 0;
    vec_each (finding, advice->findings)
        if (finding->kind != FINDING_OUT_OF_MEMORY)
            others++;
    if (others && !advice->remedies.count)
        caveats.items[caveats.count++] = "`memprof stats` has findings for this run, each with something to try.";
    return caveats;
}

const char *remedies_first_caveat(const struct advice *advice) {
    return list_caveats(advice).items[0];
}

/* ---- The command's answer ---- */

/* Those that should be enough come first, the cheapest first, and then the others by their savings. */
static int by_merit(const void *left, const void *right) {
    const struct advised *a = left, *b = right;
    if (a->is_enough != b->is_enough)
        return ORDER(b->is_enough, a->is_enough);
    if (a->is_enough && a->remedy.price != b->remedy.price)
        return ORDER(a->remedy.price, b->remedy.price);
    return ORDER(b->saved_bytes, a->saved_bytes);
}

static void print_plan(struct terminal *terminal, const struct advice *advice) {
    terminal_styled(terminal, advice->plan.fit == FIT_NO ? STYLE_BAD : STYLE_STRONG, "%s\n", word_plan(advice));
    struct worded_remedies plan = word_remedies_of_plan(advice);
    vec_each (remedy, &plan)
        remedy_print(terminal, "-", remedy, true);
    terminal_print(terminal, "\n");
}

void remedies_print(struct terminal *terminal, const struct advice *advice) {
    const struct device *device = advice->subject->device;
    struct device_label label = device_label(device->kind, device->index);
    struct label peak = units_bytes(advice->peak_bytes);
    if (advice->failure)
        terminal_styled(terminal, STYLE_BAD, "The run failed on %s, and needs at least %s.", label.text, peak.text);
    else
        terminal_styled(terminal, STYLE_STRONG, "Peak %s%s on %s.", advice->is_partial ? "at least " : "", peak.text,
                        label.text);
    terminal_print(terminal, " %s\n\n",
                   advice->remedies.count ? "What would lower it, each change alone:" : "No remedy applies.");
    struct advised_list listed = advice->remedies;
    if (advice->failure && listed.count) {
        listed.items = arena_copy(advice->subject->arena, listed.items, listed.count * sizeof *listed.items);
        vec_sort(&listed, by_merit);
    }
    vec_each (advised, &listed) {
        struct worded_remedy remedy = word_remedy(advice, advised);
        int number = (int)(advised - listed.items) + 1;
        remedy_print(terminal, arena_format(advice->subject->arena, "%2d.", number), &remedy, true);
        terminal_styled(terminal, STYLE_FAINT, "    Cost: %s.\n\n", advised->remedy.cost);
    }
    if (advice->capacity_bytes)
        print_plan(terminal, advice);
    struct caveats caveats = list_caveats(advice);
    vec_each (caveat, &caveats)
        terminal_print(terminal, "%s\n", *caveat);
    if (advice->remedies.count > 1 && !advice->capacity_bytes)
        terminal_print(terminal,
                       "The savings do not add up. For the cheapest set that fits a size, add `--capacity SIZE`.\n");
}

static json_t *add_remedy(json_t *list, const struct remedy *remedy) {
    json_t *object = list_add_object(list);
    field_text(object, "kind", remedy->kind);
    field_text(object, "title", remedy->title);
    field_text(object, "how", remedy->how);
    field_text(object, "cost", remedy->cost);
    return object;
}

static json_t *plan_json(const struct advice *advice) {
    const struct plan *plan = &advice->plan;
    json_t *object = json_object();
    field_number(object, "capacity_bytes", advice->capacity_bytes);
    field_put(object, "fits", plan->fit == FIT_UNKNOWN ? json_null() : json_boolean(plan->fit == FIT_YES));
    field_number(object, "peak_bytes_after", plan->after.peak_bytes);
    field_truth(object, "is_lower_bound", plan->after.is_lower_bound);
    json_t *list = field_list(object, "remedies");
    vec_each (remedy, &plan->remedies)
        add_remedy(list, remedy);
    return object;
}

json_t *remedies_json(const struct advice *advice) {
    const struct device *device = advice->subject->device;
    json_t *document = document_new();
    field_text(document, "device", device_label(device->kind, device->index).text);
    field_number(document, "peak_bytes", advice->peak_bytes);
    field_truth(document, "is_lower_bound", advice->is_partial);
    json_t *list = field_list(document, "remedies");
    vec_each (advised, &advice->remedies) {
        json_t *object = add_remedy(list, &advised->remedy);
        field_number(object, "saves_bytes", advised->saved_bytes);
        field_number(object, "peak_bytes_after", advised->after.peak_bytes);
        field_truth(object, "is_upper_bound", advised->after.is_lower_bound);
        field_number_if(object, "peak_reserved_bytes_after", advised->remedy.lowers_only_reserved,
                        advised->reserved_bytes);
    }
    field_put(document, "plan", advice->capacity_bytes ? plan_json(advice) : json_null());
    json_t *texts = field_list(document, "caveats");
    struct caveats caveats = list_caveats(advice);
    vec_each (caveat, &caveats)
        list_add_text(texts, *caveat);
    return document;
}

/* ---- The end of an out-of-memory report ---- */

/* Where the job's size is not the cause, a remedy is only worth a line if it would get round that. Nothing gets round
 * growth but stopping it. */
static bool answers_cause(const struct out_of_memory_facts *failure, const struct advised *advised) {
    if (failure->cause == CAUSE_GROWTH && !failure->evidence.change.growth.is_kv_cache)
        return advised->remedy.stops_growth;
    return failure_is_of_size(failure) || (advised->is_enough && failure->cause != CAUSE_ABSURD_REQUEST);
}

void remedies_keep_best(struct advice *advice) {
    vec_sort(&advice->remedies, by_merit);
    size_t kept = 0;
    vec_each (advised, &advice->remedies)
        if (answers_cause(advice->failure, advised))
            advice->remedies.items[kept++] = *advised;
    advice->remedies.count = kept;
}

/* NULL if it has nothing to say. */
static const char *word_closing(const struct way_out *way_out, struct arena *arena) {
    struct buffer text = {0};
    if (way_out->best.count)
        buffer_text(&text, "The best remedies, as far as this run tells (`memprof advise` lists all, with costs):\n");
    vec_each (remedy, &way_out->best) {
        buffer_format(&text, "%d. %s: %s\n", (int)(remedy - way_out->best.items) + 1, remedy->title, remedy->outcome);
        add_indented(&text, remedy->how, 5);
    }
    if (way_out->plan_title)
        buffer_format(&text, "%s\n", way_out->plan_title);
    vec_each (remedy, &way_out->plan) {
        buffer_format(&text, "- %s\n", remedy->title);
        add_indented(&text, remedy->how, 4);
    }
    if (way_out->fit_command)
        buffer_format(&text, "Next, %s:\n     %s\n", way_out->fit_purpose, way_out->fit_command);
    const char *closing = text.count ? arena_copy(arena, text.items, text.count) : NULL;
    vec_free(&text);
    return closing;
}

void remedies_close_failure(const struct subject *subject, const struct findings *findings,
                            struct worded_finding *finding) {
    struct advice advice = advice_of(subject, findings, 0);
    if (!advice.failure)
        return;
    remedies_keep_best(&advice);
    struct way_out *way_out = &finding->way_out;
    way_out->best.items = arena_array(subject->arena, struct worded_remedy, BEST_REMEDIES);
    bool has_enough = false;
    vec_each (advised, &advice.remedies) {
        if (way_out->best.count == BEST_REMEDIES)
            break;
        way_out->best.items[way_out->best.count++] = word_remedy(&advice, advised);
        has_enough |= advised->is_enough;
    }
    if (way_out->best.count && !has_enough && failure_is_of_size(advice.failure) && advice.capacity_bytes &&
        advice.plan.remedies.count != 1) {
        way_out->plan_title = word_plan(&advice);
        way_out->plan = word_remedies_of_plan(&advice);
    }
    if (failure_is_of_size(advice.failure) && !advice.failure->bulk.is_loading)
        fit_command_suggest(way_out, subject, advice.batch_size);
    finding->closing = word_closing(way_out, subject->arena);
}
