#include "render/charts/legend.h"

#include "base/units.h"
#include "render/charts/labels.h"
#include "render/charts/palette.h"

enum { LEFT = 16, ROOM = 888, ROW_HEIGHT = 17, MOST_LABEL_BYTES = 100 };

void legend_draw_heading(const struct canvas *canvas, const char *title, const char *subtitle) {
    canvas_text(canvas, LEFT, 26, (struct text_style){15, COLOR_INK, .bold = true, .room = ROOM}, title);
    canvas_text(canvas, LEFT, 43, (struct text_style){10, COLOR_MUTED, .room = ROOM}, subtitle);
}

const char *legend_label(const struct bands *bands, size_t band, size_t most_bytes, struct arena *arena) {
    const char *labels[MAX_BANDS];
    for (size_t i = 0; i < bands->count; i++)
        labels[i] = bands->items[i].label;
    return label_among(labels, bands->count, band, most_bytes, arena);
}

struct legend legend_of(const struct view *view, const struct steps *steps) {
    struct legend legend = {.view = view};
    if (!view->bands.count)
        return legend;
    struct band_shares shares = bands_live(&view->bands, view->moment);
    vec_each (share, &shares) {
        legend.bytes[share->band] += share->bytes;
        legend.total_bytes += share->bytes;
    }
    for (size_t band = 0; band < view->bands.count; band++) {
        legend.is_listed[band] = legend.bytes[band] != 0;
        for (size_t i = 0; steps && i < steps->count; i++)
            legend.is_listed[band] |= steps->items[i].bytes[band] != 0;
        if (legend.is_listed[band])
            legend.height += ROW_HEIGHT;
    }
    return legend;
}

/* Gives its line of the description. */
static const char *draw_row(const struct canvas *canvas, const struct legend *legend, size_t band, double x, double y,
                            struct arena *arena) {
    const struct bands *bands = &legend->view->bands;
    uint64_t bytes = legend->bytes[band];
    struct label size = units_bytes(bytes);
    canvas_box(canvas, x, y - 9.5, 11, 11, palette_band(bands, band));
    if (bytes) {
        canvas_text(canvas, x + 76, y, (struct text_style){11, COLOR_INK, ALIGN_RIGHT}, size.text);
        canvas_text(canvas, x + 116, y, (struct text_style){11, COLOR_MUTED, ALIGN_RIGHT},
                    units_percent(bytes, legend->total_bytes).text);
    } else {
        canvas_text(canvas, x + 116, y, (struct text_style){10, COLOR_MUTED, ALIGN_RIGHT}, "at other times");
    }
    canvas_text(canvas, x + 130, y, (struct text_style){11, COLOR_INK, .room = ROOM - x - 130},
                legend_label(bands, band, MOST_LABEL_BYTES, arena));
    return arena_format(arena, "%s: %s\n", bands->items[band].label, bytes ? size.text : "at other times");
}

const char *legend_draw(const struct canvas *canvas, const struct legend *legend, double x, double y,
                        struct arena *arena) {
    const struct view *view = legend->view;
    if (!view->bands.count)
        return "";
    bool is_inferred = view->bands.by == COLORING_ROLE && !roles_are_recorded(view->bands.catalog->subject);
    canvas_text(canvas, x, y, (struct text_style){10, COLOR_MUTED, .bold = true},
                arena_format(arena, "Live %s, by %s%s", view_moment_label(view, arena), coloring_names[view->bands.by],
                             is_inferred ? " (inferred)" : ""));
    const char *description = "";
    for (int lists_live = 1; lists_live >= 0; lists_live--) {
        for (size_t band = 0; band < view->bands.count; band++) {
            if (!legend->is_listed[band] || (legend->bytes[band] != 0) != lists_live)
                continue;
            y += ROW_HEIGHT;
            description = arena_format(arena, "%s%s", description, draw_row(canvas, legend, band, x, y, arena));
        }
    }
    return description;
}
