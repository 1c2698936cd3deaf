#include "report/finding_text.h"

#include "base/numbers.h"
#include "base/text.h"

enum { MOST_CODE_LINES = 3, CODE_INDENT = 2 };

bool finding_leads(const struct worded_finding *finding) {
    return finding->verdict || text_is_any(finding->kind, TEXTS("leak", "outlier"));
}

struct next_step finding_next_step(const struct worded_finding *finding) {
    return (struct next_step){finding->way_out.fit_purpose, finding->way_out.fit_command};
}

static enum style style_of(const struct worded_finding *finding) {
    return worded_is_fatal(finding) || text_is(finding->kind, "leak") ? STYLE_BAD : STYLE_STRONG;
}

/* The advice for a job that is too large says in words what its remedies say with figures and code. */
static bool remedies_replace_advice(const struct worded_finding *finding) {
    return finding->way_out.best.count && text_is(finding->cause, "too_large");
}

void finding_print(struct terminal *terminal, const struct worded_finding *finding, uint32_t hidden,
                   const struct detail *detail) {
    terminal_styled(terminal, style_of(finding), "%s\n", finding->title);
    size_t optional_count = 0;
    for (size_t i = 0; i < finding->evidence_count; i++)
        if ((finding->essential_evidence & (1U << i)) || (!(hidden & (1U << i)) && optional_count++ < detail->evidence))
            terminal_print(terminal, "  %s\n", finding->evidence[i]);
    if (detail->is_whole || !remedies_replace_advice(finding)) {
        terminal_print(terminal, "  ");
        terminal_styled(terminal, STYLE_GOOD, "Try:");
        terminal_print(terminal, " %s\n", finding->advice);
    }
    terminal_print(terminal, "\n");
}

static size_t count_lines(const char *text) {
    size_t count = 1;
    for (text = strchr(text, '\n'); text && text[1]; text = strchr(text + 1, '\n'))
        count++;
    return count;
}

/* A comment that would run over the edge gets a line of its own. */
static void print_code(struct terminal *terminal, int indent, const char *code) {
    while (*code) {
        int size = (int)strcspn(code, "\n");
        const char *comment = memmem(code, (size_t)size, "  # ", strlen("  # "));
        if (comment && terminal->columns && (size_t)indent + (size_t)size > terminal->columns)
            size = (int)(comment - code);
        terminal_styled(terminal, STYLE_CODE, "%*s%.*s\n", indent, "", size, code);
        code += size;
        code += *code == '\n' ? 1 : strspn(code, " ");
    }
}

void remedy_print(struct terminal *terminal, const char *mark, const struct worded_remedy *remedy, bool is_whole) {
    int indent = (int)strlen(mark) + 1 + CODE_INDENT;
    terminal_print(terminal, "%s %s%s", mark, remedy->title, remedy->outcome ? ": " : "");
    terminal_styled(terminal, remedy->is_enough ? STYLE_GOOD : STYLE_PLAIN, "%s\n",
                    remedy->outcome ? remedy->outcome : "");
    if (is_whole || count_lines(remedy->how) <= MOST_CODE_LINES)
        print_code(terminal, indent, remedy->how);
    else
        terminal_styled(terminal, STYLE_FAINT, "%*s(`memprof advise` has its %zu lines of code)\n", indent, "",
                        count_lines(remedy->how));
}

void finding_print_remedies(struct terminal *terminal, const struct worded_finding *finding,
                            const struct detail *detail) {
    const struct way_out *way_out = &finding->way_out;
    if (!way_out->best.count)
        return;
    /* Where only a set of them would do, that set is the answer. */
    if (detail->is_whole || !way_out->plan.count) {
        terminal_styled(terminal, STYLE_STRONG, "The best remedies, each alone");
        terminal_styled(terminal, STYLE_FAINT, " (`memprof advise` lists all, with their costs)\n");
        for (size_t i = 0; i < way_out->best.count && i < detail->remedies; i++) {
            char mark[32];
            snprintf(mark, sizeof mark, "  %zu.", i + 1);
            remedy_print(terminal, mark, &way_out->best.items[i], detail->is_whole);
        }
    }
    if (way_out->plan_title)
        terminal_styled(terminal, STYLE_STRONG, "%s\n", way_out->plan_title);
    vec_each (remedy, &way_out->plan)
        remedy_print(terminal, "  -", remedy, detail->is_whole);
    terminal_print(terminal, "\n");
}

/* The leak that filled a device is what must be mended, so its advice is part of the answer. */
static bool explains_first(struct worded_findings findings, size_t index) {
    const struct worded_finding *first = findings.items;
    return index == 1 && worded_is_fatal(first) && text_is(first->cause, "growth") &&
           text_is(findings.items[index].kind, "leak");
}

size_t findings_print_further(struct terminal *terminal, struct worded_findings findings, const struct detail *detail) {
    if (findings.count <= 1)
        return 0;
    if (detail->is_whole) {
        for (size_t i = 1; i < findings.count; i++) {
            finding_print(terminal, &findings.items[i], 0, detail);
            finding_print_remedies(terminal, &findings.items[i], detail);
        }
        return 0;
    }
    for (size_t i = 1; i < findings.count && i <= detail->further_findings; i++) {
        terminal_styled(terminal, STYLE_STRONG, "Also:");
        terminal_print(terminal, " %s\n", findings.items[i].title);
        if (explains_first(findings, i) && !findings.items[0].way_out.best.count)
            terminal_print(terminal, "  Try: %s\n", findings.items[i].advice);
    }
    terminal_print(terminal, "\n");
    return findings.count - 1;
}
