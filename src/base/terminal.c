#include "base/terminal.h"

#include <ctype.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/numbers.h"
#include "base/text.h"

enum { USUAL_COLUMNS = 80, LEAST_COLUMNS = 40, CONTINUATION_INDENT = 2 };

/* Only the basic colours are used, which each terminal's theme has fitted to its background. */
static const char *const escapes[STYLES] = {
    [STYLE_STRONG] = "\033[1m",       [STYLE_FAINT] = "\033[2m",        [STYLE_BAD] = "\033[1;31m",
    [STYLE_WARNING] = "\033[1;33m",   [STYLE_GOOD] = "\033[32m",        [STYLE_CODE] = "\033[36m",
    [STYLE_FIRST_PART] = "\033[34m",  [STYLE_SECOND_PART] = "\033[33m", [STYLE_THIRD_PART] = "\033[35m",
    [STYLE_FOURTH_PART] = "\033[32m",
};

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value ? value : "";
}

static bool locale_is_unicode(void) {
    for (const char *const *name = TEXTS("LC_ALL", "LC_CTYPE", "LANG"); *name; name++)
        if (*variable(*name))
            return strcasestr(variable(*name), "utf-8") || strcasestr(variable(*name), "utf8");
    return false;
}

bool terminal_can_redraw(FILE *stream) {
    return isatty(fileno(stream)) && !text_is(variable("TERM"), "dumb");
}

struct terminal terminal_of(FILE *stream) {
    struct terminal terminal = {.stream = stream};
    if (!isatty(fileno(stream)))
        return terminal;
    struct winsize size;
    bool has_size = ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col;
    terminal.columns = has_size ? GREATER(size.ws_col, LEAST_COLUMNS) : USUAL_COLUMNS;
    terminal.rows = has_size ? size.ws_row : 0;
    terminal.has_colour = !*variable("NO_COLOR") && terminal_can_redraw(stream);
    terminal.has_unicode = locale_is_unicode();
    return terminal;
}

/* ---- Wrapping a line ---- */

/* A character counts at its first byte. Those from U+3000 on are mostly East Asian, and take two columns. */
static size_t columns_of_byte(char byte) {
    unsigned char value = (unsigned char)byte;
    if ((value & 0xc0) == 0x80)
        return 0;
    return value >= 0xe3 && value != 0xef ? 2 : 1;
}

static size_t columns_of(const char *text, size_t size) {
    size_t columns = 0;
    for (size_t i = 0; i < size; i++)
        columns += columns_of_byte(text[i]);
    return columns;
}

static void mark_backticks(struct terminal *terminal) {
    const char *line = terminal->line.items;
    for (const char *start = strchr(line, '`'); start && strchr(start + 1, '`');) {
        const char *end = strchr(start + 1, '`') + 1;
        memset(terminal->styles.items + (start - line), STYLE_CODE, (size_t)(end - start));
        start = strchr(end, '`');
    }
}

static size_t find_last_column(const struct terminal *terminal) {
    const char *line = terminal->line.items;
    size_t start = strspn(line, " ");
    for (size_t at = start + 2; at < terminal->line.count; at++)
        if (line[at - 2] == ' ' && line[at - 1] == ' ' && line[at] != ' ' &&
            terminal->styles.items[at - 1] != STYLE_CODE)
            start = at;
    return start;
}

/* Indented sentences go on a little further in, so that one can tell where each of them starts. */
static size_t choose_margin(const struct terminal *terminal, size_t last_column) {
    const char *line = terminal->line.items;
    size_t margin = columns_of(line, last_column);
    size_t digits = strspn(line + last_column, "0123456789");
    if (digits && text_starts(line + last_column + digits, ". "))
        margin += digits + strlen(". ");
    else if (last_column && last_column == strspn(line, " "))
        margin += CONTINUATION_INDENT;
    return margin <= terminal->columns * 2 / 3 ? margin : CONTINUATION_INDENT;
}

/* Code, a number with its unit, a shape, and the first two words in brackets each stay in one piece. `at` is not the
 * line's first byte. */
static bool can_break_at(const struct terminal *terminal, size_t at) {
    const char *here = terminal->line.items + at;
    if (*here != ' ' || terminal->styles.items[at] == STYLE_CODE)
        return false;
    size_t word_size = strcspn(here + 1, " .,:;)");
    for (const char *const *unit = TEXTS("B", "KiB", "MiB", "GiB", "TiB", "s", "ms", "us", "ns"); *unit; unit++)
        if (isdigit((unsigned char)here[-1]) && word_size == strlen(*unit) && text_starts(here + 1, *unit))
            return false;
    const char *word = here;
    while (word > terminal->line.items && word[-1] != ' ')
        word--;
    bool opens_bracket = *word == '(' && !memchr(word, ')', (size_t)(here - word));
    bool is_in_shape = here[-1] == ',' && here[strspn(here, "0123456789, ")] == ']';
    return !opens_bracket && !is_in_shape;
}

/* The end of the row that begins at `start`. A word that is longer than the room gets a row of its own. */
static size_t find_row_end(const struct terminal *terminal, size_t start, size_t first_break, size_t room) {
    size_t end = 0, used = 0;
    for (size_t at = start; at < terminal->line.count; at++) {
        if (at > start && at > first_break && can_break_at(terminal, at))
            end = at;
        used += columns_of_byte(terminal->line.items[at]);
        if (used > room && end)
            return end;
    }
    return terminal->line.count;
}

static void add_row(const struct terminal *terminal, struct buffer *rows, size_t start, size_t end) {
    while (end > start && terminal->line.items[end - 1] == ' ')
        end--;
    while (start < end) {
        const char *styles = terminal->styles.items + start;
        size_t size = 1;
        while (start + size < end && styles[size] == styles[0])
            size++;
        const char *escape = terminal->has_colour ? escapes[(size_t)styles[0]] : NULL;
        buffer_format(rows, "%s%.*s%s", escape ? escape : "", (int)size, terminal->line.items + start,
                      escape ? "\033[0m" : "");
        start += size;
    }
    buffer_text(rows, "\n");
}

static void end_line(struct terminal *terminal) {
    const char *line = buffer_string(&terminal->line);
    mark_backticks(terminal);
    size_t last_column = find_last_column(terminal), margin = choose_margin(terminal, last_column);
    struct buffer rows = {0};
    size_t start = 0;
    do {
        size_t indent = start ? margin : 0;
        size_t end = terminal->columns ? find_row_end(terminal, start, last_column, terminal->columns - indent)
                                       : terminal->line.count;
        buffer_format(&rows, "%*s", (int)indent, "");
        add_row(terminal, &rows, start, end);
        start = end + strspn(line + end, " ");
    } while (start < terminal->line.count);
    /* In one write, so that the lines of ranks that share a log do not run into each other. */
    if (terminal->held)
        buffer_add(terminal->held, rows.items, rows.count);
    else
        fwrite(rows.items, 1, rows.count, terminal->stream);
    vec_free(&rows);
    vec_free(&terminal->line);
    vec_free(&terminal->styles);
}

/* ---- Printing ---- */

static void add_text(struct terminal *terminal, enum style style, const char *text, size_t size) {
    buffer_printable(&terminal->line, text, size);
    while (terminal->styles.count < terminal->line.count)
        vec_push(&terminal->styles, (char)style);
}

static size_t count_breaks(const char *text) {
    size_t count = 0;
    for (text = strchr(text, '\n'); text; text = strchr(text + 1, '\n'))
        count++;
    return count;
}

void terminal_print_list(struct terminal *terminal, enum style style, const char *format, va_list arguments) {
    char *text;
    if (vasprintf(&text, format, arguments) < 0)
        out_of_memory();
    /* A break that the format lacks is in a name. Then only those that end the format are known to be ours. */
    size_t ours_from = 0;
    if (count_breaks(text) != count_breaks(format)) {
        ours_from = strlen(text);
        for (size_t i = strlen(format); i && format[i - 1] == '\n'; i--)
            ours_from--;
    }
    add_text(terminal, style, text, ours_from);
    for (const char *at = text + ours_from; *at;) {
        size_t size = strcspn(at, "\n");
        add_text(terminal, style, at, size);
        at += size;
        if (*at) {
            end_line(terminal);
            at++;
        }
    }
    free(text);
}

void terminal_print(struct terminal *terminal, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    terminal_print_list(terminal, STYLE_PLAIN, format, arguments);
    va_end(arguments);
}

void terminal_styled(struct terminal *terminal, enum style style, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    terminal_print_list(terminal, style, format, arguments);
    va_end(arguments);
}

size_t terminal_count_rows(const struct buffer *lines, size_t columns) {
    size_t rows = 0, used = 0;
    vec_each (byte, lines) {
        if (*byte == '\n') {
            rows += used ? (used + columns - 1) / columns : 1;
            used = 0;
        } else {
            used += columns_of_byte(*byte);
        }
    }
    return rows;
}
