/* The map of segments and their blocks, by address. They flow like words, and one longer than a line wraps. */
#include <math.h>

#include "analysis/usage/peak.h"
#include "base/units.h"
#include "profile/layout.h"
#include "render/charts/legend.h"
#include "render/charts/palette.h"

enum { WIDTH = 920, MARGIN = 16, LINE_WIDTH = WIDTH - 2 * MARGIN, LINE_HEIGHT = 15, TOP = 58, MOST_SEGMENTS = 5000 };

/* `start` and `length` are measured along all the lines, as if they were one. */
static void draw_stretch(const struct canvas *canvas, double start, double length, double inset, uint32_t color) {
    for (int line = (int)(start / LINE_WIDTH); line * LINE_WIDTH < start + length; line++) {
        double from = fmax(start, line * LINE_WIDTH), to = fmin(start + length, (line + 1) * LINE_WIDTH);
        canvas_box(canvas, MARGIN + from - line * LINE_WIDTH, TOP + line * LINE_HEIGHT + inset, to - from,
                   LINE_HEIGHT - 3 - 2 * inset, color);
    }
}

static void draw_segment(const struct canvas *canvas, const struct view *view, const struct layout *layout,
                         const struct laid_segment *laid, double start, double length) {
    bool is_pinned = segment_is_pinned(laid);
    double scale = (length - 1.4) / fmax((double)laid->segment.size_bytes, 1);
    double drawn_until = -1;
    draw_stretch(canvas, start, length, 0, is_pinned ? COLOR_ALERT : COLOR_MUTED);
    draw_stretch(canvas, start + 0.7, length - 1.4, 0.7, 0xffffff);
    for (size_t i = laid->first_block; i < laid->first_block + laid->block_count; i++) {
        const struct laid_block *each = &layout->blocks.items[i];
        double width = fmin(fmax((double)each->held_bytes * scale, is_pinned ? 1.5 : 0.4), length - 1.4);
        double x = fmin((double)each->offset * scale, length - 1.4 - width);
        if (x + width <= drawn_until + 0.2)
            continue;
        draw_stretch(canvas, start + 0.7 + x, width > 4 ? width - 0.6 : width, 0.7,
                     palette_band(&view->bands, view->bands.of_row[each->block - view->device->blocks.items]));
        drawn_until = x + width;
    }
}

/* With no canvas, only measures. Gives the height. */
static double flow(const struct canvas *canvas, const struct view *view, const struct layout *layout,
                   double reserved_bytes) {
    double lines = fmin(fmax(ceil(sqrt((double)layout->segments.count)), 3), 22);
    double scale = lines * LINE_WIDTH / fmax(reserved_bytes, 1);
    double at = 0;
    for (size_t i = 0; i < layout->segments.count && i < MOST_SEGMENTS; i++) {
        double length = fmax((double)layout->segments.items[i].segment.size_bytes * scale, 3);
        if (length <= LINE_WIDTH && fmod(at, LINE_WIDTH) + length > LINE_WIDTH)
            at = ceil(at / LINE_WIDTH) * LINE_WIDTH;
        if (canvas)
            draw_segment(canvas, view, layout, &layout->segments.items[i], at, length);
        at += length + 2;
    }
    return ceil(at / LINE_WIDTH) * LINE_HEIGHT;
}

bool render_segments(const struct view *given, enum picture_format format, struct buffer *out, struct error *error) {
    if (!given->device)
        return fail(error, "this file has no memory data, so it has no segments to draw");
    struct view view = *given;
    if (view.moment == NO_MOMENT)
        view.moment = view.device->events.count;
    struct arena arena = {0};
    struct layout layout = layout_after(view.device, view.moment);
    uint64_t reserved_bytes = 0, held_bytes = 0;
    vec_each (laid, &layout.segments) {
        reserved_bytes += laid->segment.size_bytes;
        held_bytes += laid->held_bytes;
    }
    const char *title =
        arena_format(&arena, "%s segment%s on %s %s: %s reserved, %s in use", units_count(layout.segments.count).text,
                     units_plural(layout.segments.count), device_label(view.device->kind, view.device->index).text,
                     view_moment_label(&view, &arena), units_bytes(reserved_bytes).text, units_bytes(held_bytes).text);
    double legend_y = TOP + flow(NULL, &view, &layout, (double)reserved_bytes) + 18;
    struct legend legend = legend_of(&view, NULL);
    struct canvas canvas;
    canvas_open(&canvas, format, WIDTH, legend_y + legend.height + MARGIN, out);
    legend_draw_heading(&canvas, title,
                        layout.segments.count > MOST_SEGMENTS
                            ? "The first 5,000, by address. Blank parts are holes."
                            : "By address. Blank parts are holes; a red outline marks a segment pinned by blocks that "
                              "fill a quarter of it or less.");
    flow(&canvas, &view, &layout, (double)reserved_bytes);
    const char *description = legend_draw(&canvas, &legend, MARGIN, legend_y, &arena);
    bool drawn = canvas_close(&canvas, title, description, error);
    layout_free(&layout);
    arena_free(&arena);
    return drawn;
}
