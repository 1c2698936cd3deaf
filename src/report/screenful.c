#include "report/screenful.h"

#include "base/numbers.h"
#include "base/units.h"

/* Output that is not for a terminal is measured as if for a wide one. On a terminal of 24 rows, the prompt needs one.
 */
enum { USUAL_ROWS = 24, LEAST_ROWS = 23, MOST_ROWS = 25, WIDE_COLUMNS = 100 };

static const struct detail whole = {.is_whole = true,
                                    .evidence = SIZE_MAX,
                                    .remedies = SIZE_MAX,
                                    .sites = 10,
                                    .tensors = 5,
                                    .ranges = 10,
                                    .processes = SIZE_MAX,
                                    .has_sites_and_tensors = true,
                                    .has_holders = true,
                                    .has_totals = true};

/* Each is shorter than the one before. The columns are the members of `struct detail`: is whole; evidence, remedies and
 * further findings; sites, tensors, ranges and processes; and has both tables, holders and totals. */
// clang-format off
static const struct detail levels[] = {
    {false,   12, 3, 3,   8, 3, 4, 16,   true,  true,  true},
    {false,    6, 3, 3,   5, 3, 0, 12,   true,  true,  true},
    {false,    6, 3, 3,   5, 3, 0,  8,   true,  true,  false},
    {false,    4, 3, 3,   5, 3, 0,  8,   false, true,  false},
    {false,    2, 3, 2,   3, 3, 0,  8,   false, true,  false},
    {false,    1, 3, 2,   3, 3, 0,  4,   false, false, false},
    {false,    1, 3, 1,   2, 2, 0,  4,   false, false, false},
    {false,    1, 2, 1,   2, 2, 0,  2,   false, false, false},
    {false,    0, 2, 1,   2, 2, 0,  2,   false, false, false},
    {false,    0, 1, 1,   2, 2, 0,  2,   false, false, false},
};
// clang-format on

struct screen {
    detail_printer *print;
    const void *answer;
    const struct screenful_options *options;
    struct next_step next;
    size_t whole_lines;
};

void next_step_print(struct terminal *terminal, struct next_step step) {
    terminal_styled(terminal, STYLE_STRONG, "Next:");
    if (step.purpose)
        terminal_print(terminal, " %s:\n     ", step.purpose);
    /* With its space, so that a long command does not leave the label alone on its line. */
    terminal_styled(terminal, STYLE_CODE, " %s\n", step.command);
}

static size_t count_lines(const struct screen *screen, const struct detail *detail) {
    struct buffer lines = {0};
    screen->print(&(struct terminal){.held = &lines}, screen->answer, detail);
    size_t count = 0;
    for (size_t i = 1; i < lines.count; i++)
        if (lines.items[i] == '\n' && lines.items[i - 1] != '\n')
            count++;
    vec_free(&lines);
    return count;
}

static void print_short(struct terminal *terminal, const struct screen *screen, const struct detail *detail) {
    size_t findings = screen->print(terminal, screen->answer, detail);
    size_t lines = count_lines(screen, detail);
    if (lines < screen->whole_lines || findings) {
        size_t more = screen->whole_lines - LESSER(lines, screen->whole_lines - 1);
        terminal_styled(terminal, STYLE_FAINT, "More: `%s` adds %zu line%s", screen->options->verbose_command, more,
                        units_plural(more));
        if (findings)
            terminal_styled(terminal, STYLE_FAINT, ", with %zu more finding%s in full", findings,
                            units_plural(findings));
        terminal_styled(terminal, STYLE_FAINT, ".\n");
    }
    next_step_print(terminal, screen->next);
}

static bool fits(const struct terminal *terminal, const struct screen *screen, const struct detail *detail) {
    struct buffer lines = {0};
    size_t columns = terminal->columns ? terminal->columns : WIDE_COLUMNS;
    print_short(&(struct terminal){.held = &lines, .columns = columns}, screen, detail);
    size_t rows = terminal_count_rows(&lines, columns);
    vec_free(&lines);
    if (!terminal->rows)
        return rows <= USUAL_ROWS;
    return rows <= LEAST_ROWS || (rows <= MOST_ROWS && rows < terminal->rows);
}

void screenful_print(struct terminal *terminal, detail_printer *print, const void *answer, struct next_step better,
                     const struct screenful_options *options) {
    struct screen screen = {.print = print, .answer = answer, .options = options, .next = better};
    if (!better.command)
        screen.next = (struct next_step){.command = options->next_command};
    struct detail all = whole, some = levels[0];
    if (options->has_site_count)
        all.sites = some.sites = options->site_count;
    if (options->is_verbose) {
        print(terminal, answer, &all);
        next_step_print(terminal, screen.next);
        return;
    }
    screen.whole_lines = count_lines(&screen, &all);
    for (size_t i = 1; i < COUNT_OF(levels) && !options->has_site_count && !fits(terminal, &screen, &some); i++)
        some = levels[i];
    print_short(terminal, &screen, &some);
}
