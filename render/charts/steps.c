#include "render/charts/steps.h"

#include <math.h>

#include "base/units.h"
#include "render/charts/palette.h"

enum { ROW_HEIGHT = 15, GAP_ABOVE = 4 };

double marks_height(const struct marks *marks) {
    int rows = (marks->steps.count ? 1 : 0) + (marks->phases.count ? 1 : 0);
    return rows ? GAP_ABOVE + rows * ROW_HEIGHT : 0;
}

const char *marks_steps_title(const struct marks *marks) {
    if (marks->are_inferred)
        return "step (inferred)";
    return marks->lacks_steps ? "step, of those kept" : "step";
}

const char *marks_phases_title(const struct marks *marks) {
    return marks->are_inferred ? "phase (inferred)" : "phase";
}

struct row {
    const struct plot *plot;
    double y, drawn_until;
};

static struct row begin_row(const struct plot *plot, double y, const char *title) {
    canvas_box(plot->canvas, plot->x, y, plot->width, ROW_HEIGHT - 1, COLOR_PANEL);
    canvas_text(plot->canvas, plot->x - 8, y + 10.5,
                (struct text_style){9, COLOR_MUTED, ALIGN_RIGHT, .room = plot->x - 10}, title);
    return (struct row){.plot = plot, .y = y};
}

/* One that lies within a point of the last is left out, so the picture's size does not depend on their number. */
static void draw_box(struct row *row, struct window window, uint32_t color, const char *name) {
    double from = plot_x(row->plot, window.from_ns), to = plot_x(row->plot, window.to_ns);
    if (to < row->drawn_until + 1)
        return;
    double width = to - from > 4 ? to - from - 0.8 : fmax(to - from, 1);
    canvas_box(row->plot->canvas, from, row->y, width, ROW_HEIGHT - 1, color);
    if (width > 4 + 5.6 * (double)strlen(name))
        canvas_text(row->plot->canvas, from + width / 2, row->y + 10.5, (struct text_style){9, COLOR_INK, ALIGN_CENTER},
                    name);
    row->drawn_until = from + width;
}

void marks_draw(const struct marks *marks, const struct plot *plot) {
    double y = plot->y + GAP_ABOVE;
    if (marks->steps.count) {
        struct row row = begin_row(plot, y, marks_steps_title(marks));
        for (size_t i = 0; i < marks->steps.count; i++)
            draw_box(&row, marks->steps.items[i], COLOR_RANGE, units_count(marks->first_step + i).text);
        y += ROW_HEIGHT;
    }
    if (marks->phases.count) {
        struct row row = begin_row(plot, y, marks_phases_title(marks));
        vec_each (mark, &marks->phases)
            draw_box(&row, mark->window, palette_phase(mark->phase), phase_names[mark->phase]);
    }
}
