#include "render/page/answer.h"

#include "base/units.h"
#include "render/page/largest.h"
#include "render/page/peak_bar.h"
#include "report/fields.h"

enum { MOST_FINDINGS = 20 };

static void add_text(json_t *rows, const char *text) {
    field_text(list_add_object(rows), "text", text);
}

/* The template has no conditions, so what may be absent is a list of one or none. */
static json_t *add_optional(json_t *row, const char *key) {
    return list_add_object(field_list(row, key));
}

/* ---- The cause ---- */

static void add_evidence(json_t *row, const struct worded_finding *finding) {
    json_t *evidence = field_list(row, "evidence");
    if (finding->evidence_count)
        field_text(row, "first", finding->evidence[0]);
    for (size_t i = 0; i < finding->evidence_count; i++)
        add_text(evidence, finding->evidence[i]);
}

void answer_add_finding(json_t *rows, const struct worded_finding *finding) {
    json_t *row = list_add_object(rows);
    field_text(row, "title", finding->title);
    field_text(row, "advice", finding->advice);
    if (finding->holder)
        add_text(field_list(row, "held"), finding->holder);
    add_evidence(row, finding);
}

/* With nothing found to be wrong, the cause of the peak is what most of it is. */
static const char *word_largest_part(const struct page_device *device, struct arena *arena) {
    const struct bands *bands = &device->colorings[device->peak_coloring];
    uint64_t peak_bytes = device->view.device->figures.peak_bytes;
    if (!peak_bytes || !bands->count)
        return "Nothing was in use on this device";
    const struct band *largest = &bands->items[0];
    bool has_history = !(device->view.device->unknown & UNKNOWN_HISTORY);
    const char *part =
        arena_format(arena, "%s of the %s %s", largest->peak_bytes > peak_bytes / 2 ? "Most" : "The largest part",
                     units_bytes(peak_bytes).text, has_history ? "peak" : "in use");
    bool is_inferred = !roles_are_recorded(device->report->subject);
    if (bands->by == COLORING_ROLE)
        return arena_format(arena, "%s %s %s", part, is_inferred ? "seems to be" : "is", largest->label);
    if (largest->is_nameless)
        return arena_format(arena, "%s has no recorded stack", part);
    return arena_format(arena, "%s was allocated at %s", part, largest->label);
}

/* The first finding's evidence goes in `free_card`, or is folded away if that is NULL. */
static void put_findings(json_t *row, json_t *free_card, const struct page_device *device,
                         const struct worded_finding *outlier, struct arena *arena) {
    const struct worded_finding *findings[MOST_FINDINGS + 1];
    size_t count = 0;
    vec_each (finding, &device->report->findings) {
        /* Only an out-of-memory error comes before it. */
        if (outlier && !finding->verdict) {
            findings[count++] = outlier;
            outlier = NULL;
        }
        if (count < MOST_FINDINGS)
            findings[count++] = finding;
    }
    if (outlier)
        findings[count++] = outlier;
    if (!count) {
        field_text(row, "cause", word_largest_part(device, arena));
        return;
    }
    field_text(row, "cause", findings[0]->title);
    field_text(row, "severity", findings[0]->verdict && !findings[0]->was_survived ? "failed" : "troubled");
    /* What holds the memory of a job that is simply too large is not what to change. */
    struct worded_finding first = *findings[0];
    if (first.verdict && failure_is_of_size(&device->report->found.items[0].out_of_memory))
        first.holder = NULL;
    answer_add_finding(field_list(row, "first"), &first);
    if (findings[0]->evidence_count)
        add_evidence(add_optional(free_card ? free_card : row, "reasons"), findings[0]);
    if (count == 1)
        return;
    json_t *further = add_optional(row, "further");
    field_text(further, "title", arena_format(arena, "%zu more finding%s", count - 1, units_plural(count - 1)));
    json_t *list = field_list(further, "findings");
    for (size_t i = 1; i < count; i++)
        answer_add_finding(list, findings[i]);
}

/* ---- What is folded away ---- */

static void put_warnings(json_t *row, const struct view *view, struct arena *arena) {
    json_t *lines = json_array();
    if (!view->device && view->profile->spans.count)
        add_text(lines, "To see memory too, profile with profile_memory=True, or give memprof render a memory snapshot "
                        "of the same run.");
    else if (!view->device)
        add_text(lines, "Nothing had been allocated on a GPU when this file was written.");
    else if (view->device->unknown & UNKNOWN_HISTORY)
        add_text(lines, "This snapshot has no history, so the timeline is flat and the true peak is unknown. Call "
                        "torch.cuda.memory._record_memory_history() early, or run under memprof record.");
    vec_each (warning, &view->profile->warnings)
        add_text(lines, profile_text(view->profile, *warning));
    size_t count = json_array_size(lines);
    if (!count) {
        json_decref(lines);
        return;
    }
    json_t *warnings = add_optional(row, "warnings");
    const char *first = json_string_value(json_object_get(json_array_get(lines, 0), "text"));
    field_text(warnings, "title", count == 1 ? first : arena_format(arena, "%zu warnings. %s", count, first));
    field_put(warnings, "lines", lines);
}

static void add_figure(json_t *rows, const char *name, const char *value) {
    json_t *row = list_add_object(rows);
    field_text(row, "name", name);
    field_text(row, "value", value);
}

static void put_figures(json_t *row, const struct page_device *device, struct arena *arena) {
    const struct view *view = &device->view;
    json_t *rows = field_list(row, "figures"), *notes = field_list(row, "notes");
    const struct figures *figures = &view->device->figures;
    bool has_history = !(view->device->unknown & UNKNOWN_HISTORY);
    add_figure(rows, has_history ? "In use at the peak" : "In use", units_bytes(figures->peak_bytes).text);
    const char *reserved = arena_format(arena, "%s (%s used)", units_bytes(figures->reserved_at_peak_bytes).text,
                                        units_percent(figures->peak_bytes, figures->reserved_at_peak_bytes).text);
    add_figure(rows, has_history ? "Reserved then" : "Reserved",
               view->device->unknown & UNKNOWN_RESERVED ? "unknown" : reserved);
    if (has_history) {
        add_figure(rows, "Live at the end", units_bytes(figures->live_bytes).text);
        add_figure(rows, "Allocations", units_count(figures->allocs).text);
    }
    if (device->report->phases_line)
        add_text(notes, device->report->phases_line);
    if (device->report->unchecked.sentence)
        add_text(notes, device->report->unchecked.sentence);
    if (view->profile->activity.kernels)
        add_figure(rows, "Kernels", units_count(view->profile->activity.kernels).text);
}

/* ---- Remedies ---- */

static void put_remedies(json_t *row, const struct remedy_choices *choices, struct arena *arena) {
    field_text(row, "heading",
               arena_format(arena, "%zu way%s to lower it", choices->count, units_plural(choices->count)));
    json_t *rows = field_list(row, "remedies");
    vec_each (choice, choices) {
        json_t *remedy = list_add_object(rows);
        field_number(remedy, "bit", choice->alone->choices);
        field_text(remedy, "kind", choice->kind);
        field_text(remedy, "title", choice->title);
        field_text(remedy, "how", choice->how);
        field_text(remedy, "cost", choice->cost);
        field_text(remedy, "after", choice->alone->label);
        field_number(remedy, "bytes", choice->alone->tried.after.peak_bytes);
        field_text(remedy, "verdict", choice->alone->verdict);
    }
    if (choices->caveat)
        add_text(field_list(row, "caveats"), choices->caveat);
}

void answer_fill(json_t *row, const struct page_device *device, const struct worded_finding *outlier,
                 struct arena *arena) {
    const struct view *view = &device->view;
    field_text(row, "subtitle", view_subtitle(view, arena));
    put_warnings(row, view, arena);
    field_text(row, "headline", view_headline(view, arena));
    field_number(row, "peak_bytes", view->device ? view->device->figures.peak_bytes : 0);
    if (!device->report) {
        field_text(row, "cause", view_headline(view, arena));
        field_text(row, "peak_hidden", "hidden");
        return;
    }
    peak_bar_fill(row, device, arena);
    json_t *cards = add_optional(row, "cards");
    largest_fill(cards, device, arena);
    /* The second card has the remedies. With none it has the evidence, and with none of that the figures. */
    json_t *free_card = NULL;
    if (device->remedies.count) {
        put_remedies(add_optional(cards, "choices"), &device->remedies, arena);
    } else {
        free_card = add_optional(cards, "plain");
        field_text(free_card, "caveat", device->remedies.caveat);
    }
    put_findings(row, free_card, device, outlier, arena);
    bool has_room = free_card && !json_object_get(free_card, "reasons");
    put_figures(add_optional(has_room ? free_card : row, "about"), device, arena);
}
