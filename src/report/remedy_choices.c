#include "report/remedy_choices.h"

#include "base/buffer.h"
#include "base/units.h"
#include "report/remedies.h"

enum { MOST_CHOICES = 16, MOST_COMBINED = 6 };
/* Each combination rewrites all of the run's tensors, so a long run gets fewer of them. */
enum { MOST_COMBINED_TENSORS = 600000 };
/* Beyond this, weighing remedies would take more time and memory than all the rest of the page. */
enum { MOST_EVENTS = 1000000 };

struct chooser {
    struct advisor advisor;
    struct remedy_choices choices;
    const struct advised *advised[MOST_CHOICES]; /* of each choice; NULL for the one that is the advice's plan */
};

static const char *verdict_on(const struct tried_set *tried) {
    if (tried->fit == FIT_YES)
        return "fits";
    if (tried->fit == FIT_NO)
        return "not enough";
    return tried->is_likely ? "should fit" : "";
}

static const char *sentence_on(const struct advice *advice, const struct predicted_set *set) {
    struct arena *arena = advice->subject->arena;
    struct label room = units_bytes(advice->capacity_bytes);
    const char *start = arena_format(arena, advice->failure ? "It then needs %s" : "The peak is then %s", set->label);
    if (set->tried.fit == FIT_NO)
        return arena_format(arena, "%s, which does not fit in %s.", start, room.text);
    if (set->verdict[0])
        return arena_format(arena, "%s, and %s in %s.", start, set->verdict, room.text);
    if (advice->capacity_bytes)
        return arena_format(arena, "%s, and may not fit in %s.", start, room.text);
    return arena_format(arena, "%s.", start);
}

static const struct predicted_set *add_set(struct chooser *chooser, uint32_t choices, struct tried_set tried,
                                           const char *remark) {
    const struct advice *advice = &chooser->advisor.advice;
    struct arena *arena = advice->subject->arena;
    struct predicted_set *set = &chooser->choices.sets.items[chooser->choices.sets.count++];
    *set = (struct predicted_set){.choices = choices, .tried = tried};
    set->label = arena_format(arena, "%s%s", remedies_word_outcome(tried.after, arena), remark);
    set->verdict = verdict_on(&set->tried);
    set->sentence = sentence_on(advice, set);
    return set;
}

static const struct predicted_set *add_alone(struct chooser *chooser, size_t choice) {
    const struct advice *advice = &chooser->advisor.advice;
    const struct advised *advised = chooser->advised[choice];
    if (!advised)
        return add_set(chooser, 1U << choice, advisor_try(&chooser->advisor, advice->plan.chosen), "");
    const char *remark = "";
    if (advised->remedy.lowers_only_reserved && !advice->failure)
        remark = arena_format(advice->subject->arena, ", with %s reserved", units_bytes(advised->reserved_bytes).text);
    return add_set(chooser, 1U << choice, advisor_try_alone(&chooser->advisor, advised), remark);
}

static void add_together(struct chooser *chooser, uint32_t choices) {
    struct advisor *advisor = &chooser->advisor;
    bool *chosen = arena_array(advisor->advice.subject->arena, bool, advisor->trial.remedies.count + 1);
    for (size_t i = 0; i < chooser->choices.count; i++)
        if (choices >> i & 1)
            chosen[chooser->advised[i]->place] = true;
    add_set(chooser, choices, advisor_try(advisor, chosen), "");
}

static void add_plan(struct chooser *chooser) {
    const struct advice *advice = &chooser->advisor.advice;
    struct buffer title = {0}, how = {0}, cost = {0};
    vec_each (remedy, &advice->plan.remedies) {
        bool is_first = remedy == advice->plan.remedies.items;
        buffer_format(&title, "%s%s", is_first ? "Together: " : "; ", remedy->title);
        buffer_format(&how, "%s%s", is_first ? "" : "\n", remedy->how);
        buffer_format(&cost, "%s%s", is_first ? "" : "; and ", remedy->cost);
    }
    struct arena *arena = advice->subject->arena;
    chooser->choices.items[chooser->choices.count++] =
        (struct remedy_choice){.kind = "plan",
                               .title = arena_copy(arena, title.items, title.count),
                               .how = arena_copy(arena, how.items, how.count),
                               .cost = arena_copy(arena, cost.items, cost.count)};
    vec_free(&title);
    vec_free(&how);
    vec_free(&cost);
}

static bool mends_trouble(const struct advised *advised) {
    return advised->remedy.finding || advised->remedy.stops_growth;
}

/* What mends a finding comes first, since the page's headline is that finding. */
static int by_trouble_and_saving(const void *left, const void *right) {
    const struct advised *a = left, *b = right;
    if (mends_trouble(a) != mends_trouble(b))
        return ORDER(mends_trouble(b), mends_trouble(a));
    return a->saved_bytes != b->saved_bytes ? ORDER(b->saved_bytes, a->saved_bytes) : ORDER(a->place, b->place);
}

static void list_choices(struct chooser *chooser) {
    struct advice *advice = &chooser->advisor.advice;
    if (advice->failure)
        remedies_keep_best(advice);
    else
        vec_sort(&advice->remedies, by_trouble_and_saving);
    bool has_enough = false;
    vec_each (advised, &advice->remedies)
        has_enough |= advised->is_enough;
    if (advice->remedies.count && !has_enough && advice->plan.remedies.count > 1)
        add_plan(chooser);
    vec_each (advised, &advice->remedies) {
        if (chooser->choices.count == MOST_CHOICES)
            break;
        const struct remedy *remedy = &advised->remedy;
        chooser->advised[chooser->choices.count] = advised;
        chooser->choices.items[chooser->choices.count++] = (struct remedy_choice){
            .kind = remedy->kind, .title = remedy->title, .how = remedy->how, .cost = remedy->cost};
    }
}

/* The sets of two or more that can be made of so many choices. */
static size_t combinations_of(size_t count) {
    return ((size_t)1 << count) - count - 1;
}

static void add_combinations(struct chooser *chooser) {
    /* The plan is a whole answer, and is not combined with others. */
    size_t first = chooser->choices.count && !chooser->advised[0] ? 1 : 0;
    size_t count = LESSER(chooser->choices.count - first, MOST_COMBINED);
    while (count > 2 && combinations_of(count) * chooser->advisor.run.tensors.count > MOST_COMBINED_TENSORS)
        count--;
    for (uint32_t set = 1; set < 1U << count; set++)
        if (__builtin_popcount(set) > 1)
            add_together(chooser, set << first);
}

struct remedy_choices remedy_choices_of(const struct subject *subject, const struct findings *findings,
                                        uint64_t capacity_bytes) {
    if (!subject->device->events.count)
        return (struct remedy_choices){.caveat = "This file has no history on which to try remedies."};
    if (subject->device->events.count > MOST_EVENTS)
        return (struct remedy_choices){
            .caveat = "This history is too long to try remedies on as the page is made. `memprof advise` lists them."};
    struct chooser chooser = {0};
    struct remedy_choices *choices = &chooser.choices;
    choices->items = arena_array(subject->arena, struct remedy_choice, MOST_CHOICES);
    choices->sets.items =
        arena_array(subject->arena, struct predicted_set, MOST_CHOICES + combinations_of(MOST_COMBINED));
    advisor_init(&chooser.advisor, subject, findings, capacity_bytes);
    bool had_remedies = chooser.advisor.advice.remedies.count > 0;
    list_choices(&chooser);
    for (size_t i = 0; i < choices->count; i++)
        choices->items[i].alone = add_alone(&chooser, i);
    add_combinations(&chooser);
    if (had_remedies && !choices->count)
        choices->caveat =
            "No remedy gets round the cause of this failure. `memprof advise` lists what would lower the peak.";
    else if (!choices->count)
        choices->caveat =
            arena_format(subject->arena, "No remedy applies. %s", remedies_first_caveat(&chooser.advisor.advice));
    else
        choices->caveat = remedies_first_caveat(&chooser.advisor.advice);
    advisor_free(&chooser.advisor);
    return *choices;
}
