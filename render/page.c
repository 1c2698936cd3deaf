/* The HTML page: one file that makes no request. */
#include "analysis/peak.h"
#include "base/units.h"
#include "render/render.h"
#include "render/template.h"

EMBED(page_markup, "render/viewer/page.html");
EMBED(page_style, "render/viewer/page.css");

enum { SHOWN_SITES = 25 };

static json_t *site_rows(const struct view *view, struct shares shares, uint64_t total_bytes, struct arena *arena) {
    json_t *rows = json_array();
    for (const struct share *share = shares.items;
         share < shares.items + shares.count && share < shares.items + SHOWN_SITES; share++) {
        json_t *frames = json_array();
        struct id_list stack = profile_stack(view->profile, share->stack);
        for (size_t i = 0; i < stack.count; i++)
            json_array_append_new(
                frames, json_pack("{ss}", "frame",
                                  frame_label(view->profile, profile_frame(view->profile, stack.ids[i]), arena)));
        json_array_append_new(rows, json_pack("{ss ss ss ss so}", "site", sites_label(view->sites, share->id), "size",
                                              units_bytes(share->bytes).text, "percent",
                                              units_percent(share->bytes, total_bytes).text, "blocks",
                                              units_count(share->blocks).text, "frames", frames));
    }
    return rows;
}

static void add_figure(json_t *figures, const char *name, struct label value) {
    json_array_append_new(figures, json_pack("{ssss}", "name", name, "value", value.text));
}

static json_t *figure_rows(const struct view *view) {
    json_t *rows = json_array();
    if (view->device) {
        const struct figures *figures = &view->device->figures;
        add_figure(rows, "Peak reserved", units_bytes(figures->peak_reserved_bytes));
        add_figure(rows, "Live at the end", units_bytes(figures->live_bytes));
        add_figure(rows, "Allocations", units_count(figures->allocs));
        add_figure(rows, "Frees", units_count(figures->frees));
        add_figure(rows, "Failed allocations", units_count(figures->failures));
    }
    if (view->profile->activity.kernels)
        add_figure(rows, "Kernels", units_count(view->profile->activity.kernels));
    return rows;
}

bool render_page(const struct view *view, struct buffer *out, struct error *error) {
    struct buffer chart = {0};
    struct arena arena = {0};
    bool drawn = render_timeline(view, PICTURE_SVG, &chart, error);
    if (drawn) {
        const struct profile *profile = view->profile;
        const struct device *device = view->device;
        json_t *warnings = json_array();
        vec_each (warning, &profile->warnings)
            json_array_append_new(warnings, json_pack("{ss}", "warning", profile_text(profile, *warning)));
        json_t *values = json_pack(
            "{ss sI ss ss so so so}", "headline",
            device ? peak_headline(profile, device, &arena) : "This file has no memory data", "peak_bytes",
            (json_int_t)(device ? device->figures.peak_bytes : 0), "style", page_style, "chart",
            strstr(buffer_string(&chart), "<svg"), "warnings", warnings, "figures", figure_rows(view), "sites",
            device ? site_rows(view, peak_by_site(device, view->sites, &arena), device->figures.peak_bytes, &arena)
                   : json_array());
        template_fill(out, page_markup, values);
        json_decref(values);
    }
    vec_free(&chart);
    arena_free(&arena);
    return drawn;
}
