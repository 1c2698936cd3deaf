#include "analysis/compare/ranks.h"

#include <string.h>

#include "base/numbers.h"
#include "base/units.h"

enum { OUTLIER_PERCENT = 10, NAMED_SITES = 3 };

static int by_rank(const void *left, const void *right) {
    const struct process *a = left, *b = right;
    return a->rank != b->rank ? ORDER((uint64_t)a->rank, (uint64_t)b->rank) : strverscmp(a->path, b->path);
}

static int by_peak(const void *left, const void *right, void *all) {
    const struct process *processes = all;
    size_t a = *(const size_t *)left, b = *(const size_t *)right;
    int order = ORDER(processes[b].peak_bytes, processes[a].peak_bytes);
    return order ? order : ORDER(a, b);
}

struct extremes processes_compare(struct processes *processes) {
    vec_sort(processes, by_rank);
    size_t *order = xcalloc(processes->count, sizeof *order), count = 0;
    for (; count < processes->count && (processes->items[count].rank >= 0 || processes->items[0].rank < 0); count++)
        order[count] = count;
    qsort_r(order, count, sizeof *order, by_peak, processes->items);
    struct extremes extremes = {&processes->items[order[0]], count > 1 ? &processes->items[order[count / 2]] : NULL};
    free(order);
    return extremes;
}

bool extremes_stand_apart(struct extremes extremes) {
    return extremes.typical && extremes.highest->peak_bytes - extremes.typical->peak_bytes >
                                   GREATER(extremes.typical->peak_bytes / 100 * OUTLIER_PERCENT, MIB);
}

struct finding outlier_finding(struct extremes extremes, const struct diff *diff, struct arena *arena) {
    uint64_t excess = extremes.highest->peak_bytes - extremes.typical->peak_bytes;
    struct finding finding = {"outlier",
                              arena_format(arena, "The peak of %s is %s above the typical one, that of %s",
                                           extremes.highest->label, units_bytes(excess).text, extremes.typical->label),
                              "spread that work over the ranks; for every site, run memprof diff on "
                              "the two files",
                              .bytes = excess};
    vec_each (change, diff) {
        if (change_bytes(change) <= 0 || finding.evidence_count == NAMED_SITES)
            continue;
        finding.site = finding.site ? finding.site : change->site;
        finding_add_evidence(&finding, arena, "%s (%s) at %s.", change_text(change, arena),
                             change_ratio_text(change, arena), change->site);
    }
    return finding;
}
