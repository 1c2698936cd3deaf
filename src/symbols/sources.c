#include "symbols/sources.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/text.h"
#include "base/vec.h"

enum { MOST_FILE_BYTES = 64 << 20 };

/* The path comes from a recording, so it may name anything, such as a pipe that would never answer. */
static FILE *open_plain_file(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || !status.st_size || status.st_size > MOST_FILE_BYTES)
        return NULL;
    return fopen(path, "re");
}

static void read_lines(struct source *source, FILE *file, struct arena *arena) {
    VEC(const char *) lines = {0};
    char *line = NULL;
    size_t room = 0;
    while (getline(&line, &room, file) > 0) {
        const char *start = line + strspn(line, " \t");
        size_t length = strlen(start);
        while (length && strchr(" \t\r\n", start[length - 1]))
            length--;
        vec_push(&lines, arena_copy(arena, start, length));
    }
    free(line);
    source->count = lines.count;
    if (lines.count)
        source->lines = arena_copy(arena, lines.items, lines.count * sizeof *lines.items);
    vec_free(&lines);
}

const struct source *sources_read(struct sources *sources, const char *path) {
    uint64_t key = hash_bytes(path, strlen(path));
    struct source *source = (struct source *)(uintptr_t)map_get(&sources->by_path, key);
    if (source)
        return source;
    source = arena_array(&sources->arena, struct source, 1);
    map_put(&sources->by_path, key, (uintptr_t)source);
    FILE *file = open_plain_file(path);
    if (file) {
        read_lines(source, file, &sources->arena);
        fclose(file);
    }
    return source;
}

void sources_free(struct sources *sources) {
    map_free(&sources->by_path);
    arena_free(&sources->arena);
}

uint32_t source_find_line(const struct source *source, const char *text, uint32_t expected) {
    if (expected >= 1 && expected <= source->count && text_is(source->lines[expected - 1], text))
        return expected;
    uint32_t found = 0;
    for (uint32_t line = 1; line <= source->count; line++) {
        if (!text_is(source->lines[line - 1], text))
            continue;
        if (found)
            return 0;
        found = line;
    }
    return found;
}
