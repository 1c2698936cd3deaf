#include "render/page/facts.h"

#include "base/numbers.h"
#include "render/charts/legend.h"
#include "render/charts/palette.h"
#include "render/charts/steps.h"
#include "render/page/tensors.h"

enum { MOST_LABEL_BYTES = 72, SKETCH_COLUMNS = 500 };
/* A curve is drawn a few hundred pixels high, so this many levels are enough. */
enum { CURVE_LEVELS = 2000 };

static json_t *color_json(uint32_t color) {
    return json_sprintf("#%06x", color);
}

static void add_names(json_t *root) {
    json_t *roles = field_list(root, "roles"), *phases = field_list(root, "phases");
    for (enum category category = 0; category < CATEGORIES; category++) {
        json_t *role = list_add_object(roles);
        field_text(role, "label", category_names[category]);
        field_put(role, "color", color_json(palette_role(category)));
    }
    for (enum phase each = 0; each < PHASES; each++) {
        json_t *phase = list_add_object(phases);
        field_text(phase, "label", phase_names[each]);
        field_put(phase, "color", color_json(palette_phase(each)));
    }
}

/* ---- Colourings ---- */

static void add_bands(struct packer *packer, json_t *coloring, const struct bands *bands, bool is_sketch) {
    json_t *list = field_list(coloring, "bands"), *order = field_list(coloring, "order");
    for (size_t i = 0; i < bands->count; i++) {
        json_t *band = list_add_object(list);
        field_put(band, "color", color_json(palette_band(bands, i)));
        field_text(band, "label", bands->items[i].label);
        field_text(band, "shortLabel", legend_label(bands, i, MOST_LABEL_BYTES, &packer->arena));
        json_array_append_new(order, json_integer(bands->order[i]));
    }
    /* Sites are far fewer than blocks, and a peak may be known by its stacks alone. */
    bool has_blocks = bands->catalog && !is_sketch;
    size_t row_count = has_blocks && !bands->of_site ? bands->catalog->rows.count : 0;
    size_t site_count = has_blocks && bands->of_site ? sites_count(bands->catalog->subject->sites) : 0;
    COLUMN_OF_COUNT(packer, coloring, "bandOfRow", 0, row_count, bands->of_row[index]);
    COLUMN_OF_COUNT(packer, coloring, "bandOfSite", 0, site_count, bands->of_site[index]);
}

static const char *obstacle_to(const struct page_device *device, enum coloring by, bool is_sketch) {
    if (by == device->view.bands.by)
        return NULL;
    if (!device->report)
        return "this file has no memory data";
    if (is_sketch)
        return "this page has only a sketch of this process";
    return coloring_obstacle(page_device_catalog(device), by);
}

static void add_colorings(struct packer *packer, json_t *out, const struct page_device *device, bool is_sketch) {
    static const struct bands none;
    json_t *colorings = field_object(out, "colorings");
    for (enum coloring by = 0; by < COLORINGS; by++) {
        json_t *coloring = field_object(colorings, coloring_names[by]);
        const char *obstacle = obstacle_to(device, by, is_sketch);
        field_text(coloring, "obstacle", obstacle ? obstacle : "");
        add_bands(packer, coloring, obstacle ? &none : &device->colorings[by], is_sketch);
    }
    field_text(out, "firstColoring", coloring_names[device->view.bands.by]);
}

/* ---- The axes ---- */

static void add_folds(struct packer *packer, json_t *out, const struct page_device *device) {
    json_t *folds = field_object(out, "timeFolds");
    COLUMN(packer, folds, "fromNs", COLUMN_WIDE, &device->folds, row->window.from_ns);
    COLUMN(packer, folds, "toNs", COLUMN_WIDE, &device->folds, row->window.to_ns);
    COLUMN(packer, folds, "drawnNs", COLUMN_WIDE, &device->folds, row->drawn_ns);
    COLUMN(packer, folds, "isIdle", 0, &device->folds, row->is_idle);
    field_number(out, "kneeBytes",
                 device->report ? folds_find_knee(device->view.device, device->whole, &device->folds) : 0);
}

static void add_marks(struct packer *packer, json_t *out, const struct page_device *device, bool is_sketch) {
    struct marks marks = device->marks;
    /* A sketch is too coarse to show phases, or steps that are narrower than its columns. */
    if (is_sketch) {
        marks.phases.count = 0;
        if (marks.steps.count > SKETCH_COLUMNS)
            marks.steps.count = 0;
    }
    json_t *steps = field_object(out, "steps"), *phases = field_object(out, "phases");
    field_text(steps, "title", marks_steps_title(&marks));
    field_number(steps, "first", marks.first_step);
    COLUMN(packer, steps, "fromNs", COLUMN_WIDE | COLUMN_DELTA, &marks.steps, row->from_ns);
    COLUMN(packer, steps, "toNs", COLUMN_WIDE | COLUMN_DELTA, &marks.steps, row->to_ns);
    field_text(phases, "title", marks_phases_title(&marks));
    COLUMN(packer, phases, "fromNs", COLUMN_WIDE | COLUMN_DELTA, &marks.phases, row->window.from_ns);
    COLUMN(packer, phases, "toNs", COLUMN_WIDE | COLUMN_DELTA, &marks.phases, row->window.to_ns);
    COLUMN(packer, phases, "phase", 0, &marks.phases, row->phase);
}

/* ---- Remedies ---- */

static void add_prediction(struct packer *packer, json_t *out, const struct predicted_set *set) {
    const struct draft_curve *curve = &set->tried.curve;
    uint64_t highest_bytes = 0;
    for (size_t i = 0; i < curve->count; i++)
        highest_bytes = GREATER(highest_bytes, curve->bytes[i]);
    uint64_t unit_bytes = highest_bytes / CURVE_LEVELS + 1;
    field_number(out, "set", set->choices);
    field_number(out, "peakBytes", set->tried.after.peak_bytes);
    field_text(out, "label", set->label);
    field_text(out, "sentence", set->sentence);
    field_text(out, "verdict", set->verdict);
    field_number(out, "firstEvent", curve->first_event);
    field_number(out, "endEvent", curve->end_event);
    field_number(out, "eventsPerPoint", curve->events_per_point);
    field_number(out, "unitBytes", unit_bytes);
    COLUMN_OF_COUNT(packer, out, "units", COLUMN_DELTA, curve->count,
                    (curve->bytes[index] + unit_bytes / 2) / unit_bytes);
}

/* ---- A sketch ---- */

static void add_sketch(struct packer *packer, json_t *out, const struct page_device *device) {
    const struct bands *bands = &device->view.bands;
    struct steps steps = timeline_steps(bands, device->whole, &device->folds, SKETCH_COLUMNS);
    json_t *sketch = field_object(out, "sketch");
    COLUMN(packer, sketch, "timeNs", COLUMN_WIDE | COLUMN_DELTA, &steps,
           folds_time_across(&device->folds, device->whole, row->x));
    COLUMN(packer, sketch, "reservedBytes", COLUMN_WIDE | COLUMN_DELTA, &steps, row->reserved_bytes);
    /* All the steps of one band, and then those of the next. */
    COLUMN_OF_COUNT(packer, sketch, "bytes", COLUMN_WIDE | COLUMN_DELTA, steps.count * bands->count,
                    steps.items[index % steps.count].bytes[index / steps.count]);
    vec_free(&steps);
}

static void add_device(struct packer *packer, json_t *out, const struct page_device *device, bool is_sketch) {
    const struct catalog *catalog = page_device_catalog(device);
    field_truth(out, "hasModules", catalog && catalog->has_modules);
    field_truth(out, "hasRoles", catalog && catalog->has_roles);
    field_truth(out, "rolesAreInferred", catalog && !roles_are_recorded(catalog->subject));
    field_number(out, "capacityBytes", device->capacity.usable_bytes);
    field_text(out, "capacityLabel", device->capacity.usable_label ? device->capacity.usable_label : "");
    add_colorings(packer, out, device, is_sketch);
    add_folds(packer, out, device);
    add_marks(packer, out, device, is_sketch);
    tensors_pack(packer, out, is_sketch ? NULL : catalog);
    json_t *predictions = field_list(out, "predictions");
    vec_each (set, &device->remedies.sets)
        add_prediction(packer, list_add_object(predictions), set);
    if (is_sketch && catalog)
        add_sketch(packer, out, device);
}

void facts_pack(const struct page_device *devices, size_t count, bool is_sketch, struct buffer *out) {
    struct packer packer;
    packer_init(&packer);
    add_names(packer.root);
    json_t *list = field_list(packer.root, "devices");
    for (size_t i = 0; i < count; i++)
        add_device(&packer, list_add_object(list), &devices[i], is_sketch);
    packer_finish(&packer, out);
}
