#include "analysis/naming/places.h"

#include "base/text.h"
#include "frameworks/cpp_names.h"
#include "frameworks/recognize.h"

/* Compilers spell one header in several ways, as in src/../lib/x.h. */
static const char *without_detours(const char *path, struct arena *arena) {
    if (!strstr(path, "/./") && !strstr(path, "/../"))
        return path;
    char *plain = arena_copy(arena, path, strlen(path)), *end = plain;
    while (*path) {
        char *parent = text_starts(path, "/../") ? memrchr(plain, '/', (size_t)(end - plain)) : NULL;
        if (text_starts(path, "/./")) {
            path += strlen("/.");
        } else if (parent) {
            path += strlen("/..");
            end = parent;
        } else {
            *end++ = *path++;
        }
    }
    *end = '\0';
    return plain;
}

/* A frame with no symbol is named after its module and offset, as in app+0x1f40. */
static bool lacks_symbol(const char *name, const char *module) {
    const char *module_name = text_base_name(module);
    return module[0] && text_starts(name, module_name) && text_starts(name + strlen(module_name), "+0x");
}

struct place place_of_frame(const struct profile *profile, const struct frame *frame, struct arena *arena) {
    const char *name = profile_text(profile, frame->name), *module = profile_text(profile, frame->module);
    bool is_native = !(frame->flags & (FRAME_PYTHON | FRAME_NOTE | FRAME_SPAN));
    struct place place = {.function = is_native ? cpp_short_name(name, arena) : name, .file = "", .module = ""};
    if (frame->file && frame->line) {
        place.file = without_detours(profile_text(profile, frame->file), arena);
        place.line = frame->line;
    } else if (module[0]) {
        place.module = module;
        place.offset = frame->offset;
        if (lacks_symbol(name, module))
            place.function = "";
    }
    return place;
}

static const char *last_parts(const char *path, size_t folders) {
    const char *start = text_base_name(path);
    for (; folders && start - path >= 2; folders--) {
        start--;
        while (start > path && start[-1] != '/' && start[-1] != '\\')
            start--;
    }
    return start;
}

const char *place_file_label(const struct place *place, size_t folders, struct arena *arena) {
    const char *cell = recognize_notebook_cell(place->file, arena);
    /* Folders are asked for only where two would read alike, as do the cells of two sessions. */
    if (cell)
        return folders ? arena_format(arena, "cell %s", last_parts(place->file, folders)) : cell;
    /* A name such as __init__.py means little without its folder. */
    if (text_base_name(place->file)[0] == '_')
        folders++;
    return last_parts(place->file, folders);
}

const char *place_label(const struct place *place, struct spelling spelling, struct arena *arena) {
    unsigned long long offset = place->offset;
    if (place->line && spelling.with_files) {
        const char *file = place_file_label(place, spelling.folders, arena);
        if (spelling.with_lines)
            return arena_format(arena, "%s:%u %s", file, place->line, place->function);
        return arena_format(arena, "%s %s", file, place->function);
    }
    if (place->module[0] && !place->function[0]) {
        const char *module = last_parts(place->module, spelling.folders);
        return spelling.with_lines ? arena_format(arena, "%s+0x%llx", module, offset) : module;
    }
    if (place->module[0] && spelling.with_lines)
        return arena_format(arena, "%s @0x%llx", place->function, offset);
    return place->function;
}
