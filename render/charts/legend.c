#include "render/charts/legend.h"

#include "analysis/usage/peak.h"
#include "base/units.h"
#include "render/charts/palette.h"

enum { LEFT = 16, ROOM = 888, ROW_HEIGHT = 17 };

void legend_draw_heading(const struct canvas *canvas, const char *title, const char *subtitle) {
    canvas_text(canvas, LEFT, 26, (struct text_style){15, COLOR_INK, .bold = true, .room = ROOM}, title);
    canvas_text(canvas, LEFT, 43, (struct text_style){10, COLOR_MUTED, .room = ROOM}, subtitle);
}

double legend_height(const struct view *view) {
    return (double)view->bands.count * ROW_HEIGHT;
}

const char *legend_draw(const struct canvas *canvas, const struct view *view, double x, double y, struct arena *arena) {
    if (!view->bands.count)
        return "";
    uint64_t bytes[MAX_BANDS] = {0}, total_bytes = 0;
    struct shares shares = live_by_stack(view->profile, view->device, view->moment, arena);
    vec_each (share, &shares) {
        bytes[view->bands.of_site[view->sites->of_stack[share->stack]]] += share->bytes;
        total_bytes += share->bytes;
    }
    canvas_text(canvas, x, y, (struct text_style){10, COLOR_MUTED, .bold = true},
                arena_format(arena, "Live %s", view_moment_label(view, arena)));
    const char *description = "";
    for (size_t i = 0; i < view->bands.count; i++) {
        const char *label = band_label(&view->bands, i, view->sites, arena);
        y += ROW_HEIGHT;
        canvas_box(canvas, x, y - 9.5, 11, 11, palette_band(&view->bands, i));
        canvas_text(canvas, x + 76, y, (struct text_style){11, COLOR_INK, ALIGN_RIGHT}, units_bytes(bytes[i]).text);
        canvas_text(canvas, x + 116, y, (struct text_style){11, COLOR_MUTED, ALIGN_RIGHT},
                    units_percent(bytes[i], total_bytes).text);
        canvas_text(canvas, x + 130, y, (struct text_style){11, COLOR_INK, .room = ROOM - x - 130}, label);
        description = arena_format(arena, "%s%s: %s\n", description, label, units_bytes(bytes[i]).text);
    }
    return description;
}
