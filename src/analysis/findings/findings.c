#include "analysis/findings/findings.h"

#include "analysis/training/categories.h"
#include "analysis/training/phases.h"
#include "base/numbers.h"
#include "base/units.h"

static int by_weight(const void *left, const void *right) {
    const struct finding *a = left, *b = right;
    if (!a->verdict != !b->verdict)
        return a->verdict ? -1 : 1;
    return a->bytes != b->bytes ? ORDER(b->bytes, a->bytes) : strcmp(a->title, b->title);
}

void findings_sort(struct findings *findings) {
    vec_sort(findings, by_weight);
}

struct findings findings_of(struct subject subject) {
    struct findings findings = {0};
    find_out_of_memory(subject, &findings);
    find_waste(subject, &findings);
    find_leaks(subject, &findings);
    find_churn(subject, &findings);
    findings_sort(&findings);
    return findings;
}

struct groups peak_categories(struct subject subject) {
    struct group_question question = {BY_CATEGORY, peak_moment(subject.profile, subject.device)};
    if (question.moment == NO_MOMENT || !device_is_torch(subject.profile, subject.device))
        return (struct groups){0};
    struct groups groups = groups_at(subject.profile, subject.sites, subject.device, question, subject.arena);
    return groups.count == 1 && groups.items[0].name == category_names[CATEGORY_UNKNOWN] ? (struct groups){0} : groups;
}

const char *categories_text(struct subject subject) {
    struct groups groups = peak_categories(subject);
    if (!groups.count)
        return NULL;
    const char *text = "Peak by category (inferred):";
    vec_each (group, &groups)
        text = arena_format(subject.arena, "%s %s %s%s", text, group->name, units_bytes(group->bytes).text,
                            group == vec_last(&groups) ? "." : ",");
    return text;
}
