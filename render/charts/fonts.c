#include "render/charts/fonts.h"

#include <cairo-ft.h>
#include <limits.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"

/* NULL if this installation has no such file. Faces are never freed, since cairo's caches refer to them. */
static cairo_font_face_t *open_installed(const char *name) {
    static FT_Library library;
    char command[PATH_MAX];
    if (!realpath("/proc/self/exe", command))
        return NULL;
    if (!library && FT_Init_FreeType(&library) != 0)
        return NULL;
    char *path = xformat("%.*s../lib/memprof/%s", (int)(text_base_name(command) - command), command, name);
    FT_Face face;
    bool opened = FT_New_Face(library, path, 0, &face) == 0;
    free(path);
    return opened ? cairo_ft_font_face_create_for_ft_face(face, 0) : NULL;
}

static cairo_font_face_t *open_face(bool is_bold) {
    cairo_font_face_t *face = open_installed(is_bold ? "DejaVuSans-Bold.ttf" : "DejaVuSans.ttf");
    if (face)
        return face;
    return cairo_toy_font_face_create("sans-serif", CAIRO_FONT_SLANT_NORMAL,
                                      is_bold ? CAIRO_FONT_WEIGHT_BOLD : CAIRO_FONT_WEIGHT_NORMAL);
}

void fonts_select(cairo_t *cairo, bool is_bold) {
    static cairo_font_face_t *faces[2];
    if (!faces[is_bold])
        faces[is_bold] = open_face(is_bold);
    cairo_set_font_face(cairo, faces[is_bold]);
}
