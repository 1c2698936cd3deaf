#include "report/bar.h"

#include <math.h>

#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"

enum { BAR_COLUMNS = 48, TEXT_COLUMNS = 32, NAMED_PARTS = 4 };

/* Without colour, each part needs a character of its own. */
struct paint {
    enum style style;
    const char *letter, *block;
};

static const struct paint part_paints[NAMED_PARTS] = {{STYLE_FIRST_PART, "#", "█"},
                                                      {STYLE_SECOND_PART, "=", "█"},
                                                      {STYLE_THIRD_PART, "+", "█"},
                                                      {STYLE_FOURTH_PART, "*", "█"}};
static const struct paint rest_paint = {STYLE_FAINT, "~", "█"}, free_paint = {STYLE_FAINT, ".", "·"};
static const struct paint idle_paint = {STYLE_FAINT, "-", "░"};

static void fill(struct terminal *terminal, struct paint paint, size_t columns) {
    bool has_blocks = terminal->has_colour && terminal->has_unicode;
    for (size_t i = 0; i < columns; i++)
        terminal_styled(terminal, paint.style, "%s", has_blocks ? paint.block : paint.letter);
}

static size_t scale(uint64_t bytes, uint64_t whole_bytes, size_t columns) {
    if (!whole_bytes)
        return 0;
    return (size_t)lround((double)LESSER(bytes, whole_bytes) / (double)whole_bytes * (double)columns);
}

/* What is under a fiftieth of the peak would not show in the bar. */
static size_t count_named(struct groups categories) {
    size_t count = 0;
    while (count < LESSER(categories.count, NAMED_PARTS) && categories.items[count].bytes >= categories.bytes / 50)
        count++;
    return count;
}

/* Each entry stays in one piece, so this wraps the key itself. */
static void print_entry(struct terminal *terminal, struct paint paint, struct group part, size_t *used) {
    struct label size = units_bytes(part.bytes);
    size_t columns = strlen("  # ") + strlen(part.name) + strlen(" ") + strlen(size.text);
    if (terminal->columns && *used + columns > terminal->columns) {
        terminal_print(terminal, "\n");
        *used = 0;
    }
    terminal_print(terminal, "  ");
    /* A whole block would run into the bar above it. */
    if (text_is(paint.block, "█"))
        paint.block = "■";
    fill(terminal, paint, 1);
    terminal_print(terminal, " %s %s", part.name, size.text);
    *used += columns;
}

static void print_key(struct terminal *terminal, struct groups categories, uint64_t idle_bytes) {
    size_t used = 0;
    struct group rest = {.name = "other", .bytes = categories.bytes};
    for (size_t i = 0; i < count_named(categories); i++) {
        print_entry(terminal, part_paints[i], categories.items[i], &used);
        rest.bytes -= categories.items[i].bytes;
    }
    if (rest.bytes > categories.bytes / 100)
        print_entry(terminal, rest_paint, rest, &used);
    if (idle_bytes)
        print_entry(terminal, idle_paint, (struct group){.name = "reserved beyond that", .bytes = idle_bytes}, &used);
    if (used)
        terminal_print(terminal, "\n");
}

void bar_print_memory(struct terminal *terminal, const struct memory_bar *bar) {
    struct groups categories = bar->categories;
    if (!bar->used_bytes || (!categories.count && !bar->capacity_bytes))
        return;
    size_t columns = terminal->columns ? LESSER(terminal->columns - TEXT_COLUMNS, BAR_COLUMNS) : BAR_COLUMNS;
    uint64_t whole_bytes = GREATER(bar->used_bytes, bar->capacity_bytes), bytes = 0;
    uint64_t idle_bytes = bar->reserved_bytes - LESSER(bar->used_bytes, bar->reserved_bytes);
    /* Every allocator reserves a little more than it uses. */
    if (!bar->capacity_bytes || idle_bytes < whole_bytes / 20)
        idle_bytes = 0;
    size_t filled = 0, used_end = scale(bar->used_bytes, whole_bytes, columns);
    size_t idle_end = scale(bar->used_bytes + idle_bytes, whole_bytes, columns);
    terminal_print(terminal, "  ");
    for (size_t i = 0; i < count_named(categories); i++) {
        bytes += categories.items[i].bytes;
        /* In a bar of one cell, that is the largest part's. */
        size_t end = LESSER(GREATER(scale(bytes, whole_bytes, columns), 1), used_end);
        fill(terminal, part_paints[i], end - LESSER(filled, end));
        filled = end;
    }
    fill(terminal, categories.count ? rest_paint : part_paints[0], used_end - filled);
    fill(terminal, idle_paint, idle_end - used_end);
    fill(terminal, free_paint, columns - idle_end);
    if (bar->capacity_bytes)
        terminal_print(terminal, "  %s of the device's %s", units_percent(bar->used_bytes, bar->capacity_bytes).text,
                       units_bytes(bar->capacity_bytes).text);
    if (categories.count && bar->are_inferred)
        terminal_print(terminal, "%s(roles inferred)", bar->capacity_bytes ? " " : "  ");
    terminal_print(terminal, "\n");
    print_key(terminal, categories, idle_bytes);
}

void bar_print_share(struct terminal *terminal, enum style style, uint64_t bytes, uint64_t most_bytes, size_t columns) {
    size_t filled = scale(bytes, most_bytes, columns);
    fill(terminal, (struct paint){style, "#", "▇"}, filled);
    terminal_print(terminal, "%*s", (int)(columns - filled), "");
}
