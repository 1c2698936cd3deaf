#include "frameworks/python_traceback.h"

#include <stdlib.h>

#include "base/text.h"

#define BEFORE_FILE "File \""
#define BEFORE_LINE "\", line "
#define BEFORE_FUNCTION ", in "

/* Gives the line at `text`, with no white space at either end, and moves past it. */
static char *take_line(const char **text, struct arena *arena) {
    const char *start = *text + strspn(*text, " \t");
    size_t length = strcspn(start, "\n");
    *text = start[length] ? start + length + 1 : start + length;
    while (length && strchr(" \t\r", start[length - 1]))
        length--;
    return arena_copy(arena, start, length);
}

/* A heading reads: File "model.py", line 9, in forward. This cuts it into its parts. */
static bool parse_heading(char *heading, struct traceback_frame *frame) {
    char *file_end = text_starts(heading, BEFORE_FILE) ? strstr(heading + strlen(BEFORE_FILE), BEFORE_LINE) : NULL;
    if (!file_end)
        return false;
    char *line_end;
    unsigned long line = strtoul(file_end + strlen(BEFORE_LINE), &line_end, 10);
    if (line > INT32_MAX || !text_starts(line_end, BEFORE_FUNCTION))
        return false;
    *file_end = '\0';
    *frame = (struct traceback_frame){.file = heading + strlen(BEFORE_FILE),
                                      .function = line_end + strlen(BEFORE_FUNCTION),
                                      .code = "",
                                      .line = (uint32_t)line};
    return true;
}

bool traceback_next(const char **text, struct traceback_frame *frame, struct arena *arena) {
    while (**text) {
        if (!parse_heading(take_line(text, arena), frame))
            continue;
        if (text_starts(*text, "    "))
            frame->code = take_line(text, arena);
        return true;
    }
    return false;
}
