/* The HTML page: one file that makes no request. Its first screen is plain markup, and needs no script. */
#include <pthread.h>

#include "analysis/usage/peak.h"
#include "base/numbers.h"
#include "base/units.h"
#include "render/charts/palette.h"
#include "render/page/payload.h"
#include "render/page/template.h"
#include "report/fields.h"

EMBED(page_markup, "render/viewer/page.html");
EMBED(page_style, "render/viewer/page.css");
EMBED(page_script, "render/viewer/generated/bundle.js");

struct page {
    struct payload payload;
    struct buffer packed; /* the payload, if it has been packed since it last grew */
    json_t *values;       /* for the markup's template */
    json_t *views, *jobs; /* two lists in those */
    json_t *start;        /* where the viewer opens */
};

static void add_text(json_t *rows, const char *text) {
    field_text(list_add_object(rows), "text", text);
}

static void add_figure(json_t *rows, const char *name, const char *value) {
    json_t *row = list_add_object(rows);
    field_text(row, "name", name);
    field_text(row, "value", value);
}

static void add_figures(json_t *rows, const struct view *view, struct arena *arena) {
    if (view->device) {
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
    }
    if (view->profile->activity.kernels)
        add_figure(rows, "Kernels", units_count(view->profile->activity.kernels).text);
}

static void add_bands(json_t *rows, const struct view *view, struct arena *arena) {
    for (size_t i = 0; i < view->bands.count; i++) {
        const struct band *band = &view->bands.items[i];
        json_t *row = list_add_object(rows);
        field_text(row, "size", units_bytes(band->peak_bytes).text);
        field_text(row, "percent", units_percent(band->peak_bytes, view->device->figures.peak_bytes).text);
        field_text(row, "color", arena_format(arena, "#%06x", palette_band(&view->bands, i)));
        field_text(row, "label", band_label(&view->bands, i, view->sites, arena));
        field_signed(row, "site", band->site == OTHER_SITES ? -1 : (int64_t)band->site);
    }
}

static void add_warnings(json_t *rows, const struct view *view) {
    vec_each (warning, &view->profile->warnings)
        add_text(rows, profile_text(view->profile, *warning));
    if (!view->device && view->profile->spans.count)
        add_text(rows, "To see memory too, profile with profile_memory=True, or give memprof render a memory snapshot "
                       "of the same run.");
    else if (!view->device)
        add_text(rows, "Nothing had been allocated on a GPU when this file was written.");
    else if (view->device->unknown & UNKNOWN_HISTORY)
        add_text(rows, "This snapshot has no history, so the timeline is flat and the true peak is unknown. Call "
                       "torch.cuda.memory._record_memory_history() early, or run under memprof record.");
}

/* The first of a list starts unfolded. */
static void add_finding(json_t *rows, const struct worded_finding *finding) {
    bool is_first = json_array_size(rows) == 0;
    json_t *row = list_add_object(rows);
    field_text(row, "kind", finding->kind);
    field_text(row, "open", is_first ? "open" : "");
    field_text(row, "title", finding->title);
    field_text(row, "advice", finding->advice);
    json_t *evidence = field_list(row, "evidence");
    for (size_t i = 0; i < finding->evidence_count; i++)
        add_text(evidence, finding->evidence[i]);
}

/* `report` is NULL if the file has no memory data. */
static void put_answers(json_t *row, const struct device_report *report) {
    json_t *findings = field_list(row, "findings"), *inferences = field_list(row, "inferences");
    if (!report)
        return;
    for (size_t i = 0; i < report->findings.count && i < SHOWN_FINDINGS; i++)
        add_finding(findings, &report->findings.items[i]);
    if (report->categories_line)
        add_text(inferences, report->categories_line);
    if (report->phases_line)
        add_text(inferences, report->phases_line);
}

static const char *menu_label(const struct device *device, const char *process, struct arena *arena) {
    if (!device)
        return process[0] ? process : "no memory data";
    return arena_format(arena, "%s%s%s, %s", process, process[0] ? ", " : "",
                        device_label(device->kind, device->index).text, units_bytes(device->figures.peak_bytes).text);
}

static void add_view(struct page *page, const struct view *view, const struct report *report, const char *process,
                     bool is_shown, struct arena *arena) {
    size_t index = json_array_size(page->views);
    json_t *row = list_add_object(page->views);
    field_number(row, "index", index);
    field_text(row, "label", menu_label(view->device, process, arena));
    field_text(row, "hidden", is_shown ? "" : "hidden");
    field_text(row, "subtitle", view_subtitle(view, arena));
    add_warnings(field_list(row, "warnings"), view);
    add_figures(field_list(row, "figures"), view, arena);
    add_bands(field_list(row, "bands"), view, arena);
    put_answers(row, report_of_device(report, view->device));
}

/* `index` counts the views of all processes. To the viewer, -1 means that the user made no choice. */
static void start_at(struct page *page, const struct view *view, size_t index) {
    field_number(page->start, "view", index);
    field_signed(page->start, "fromNs", view->is_narrowed ? view->window.from_ns : -1);
    field_signed(page->start, "toNs", view->is_narrowed ? view->window.to_ns : -1);
    field_signed(page->start, "events", view->is_narrowed && view->moment != NO_MOMENT ? (int64_t)view->moment : -1);
}

static bool draw_first_screen(struct page *page, const struct view *view, struct arena *arena, struct error *error) {
    field_text(page->values, "headline", view_headline(view, arena));
    field_number(page->values, "peak_bytes", view->device ? view->device->figures.peak_bytes : 0);
    struct buffer chart = {0};
    bool is_drawn = render_timeline(view, PICTURE_SVG, &chart, error);
    if (is_drawn)
        field_text(page->values, "chart", strstr(buffer_string(&chart), "<svg"));
    vec_free(&chart);
    return is_drawn;
}

struct page *page_begin(void) {
    struct page *page = xcalloc(1, sizeof *page);
    payload_init(&page->payload);
    page->start = json_object();
    page->values = json_object();
    field_text(page->values, "style", page_style);
    field_text(page->values, "script", page_script);
    page->views = field_list(page->values, "views");
    page->jobs = field_list(page->values, "jobs");
    return page;
}

/* Packing a process's data takes about as long as its answers and its chart, so a thread does it meanwhile. The two
 * only read the profile, and this alone touches the page's `payload`, `start` and `packed`. */
struct packing {
    struct page *page;
    VEC(struct view) views;
    bool is_only_process;
};

static void *pack(void *argument) {
    const struct packing *packing = argument;
    struct page *page = packing->page;
    payload_add_process(&page->payload, packing->views.items, packing->views.count);
    page->packed.count = 0;
    if (packing->is_only_process)
        payload_pack(&page->payload, page->start, &page->packed);
    return NULL;
}

bool page_add(struct page *page, const struct view *shown, const char *label, bool is_first, struct error *error) {
    const struct profile *profile = shown->profile;
    struct arena arena = {0};
    struct packing packing = {.page = page, .is_only_process = !label[0]};
    vec_each (device, &profile->devices)
        if (device_has_memory(device))
            vec_push(&packing.views, device == shown->device ? *shown : view_of(profile, shown->sites, device, &arena));
    if (!packing.views.count)
        vec_push(&packing.views, *shown);
    vec_each (view, &packing.views)
        if (is_first && view->device == shown->device)
            start_at(page, view, json_array_size(page->views) + (size_t)(view - packing.views.items));

    pthread_t thread;
    bool has_thread = pthread_create(&thread, NULL, pack, &packing) == 0;
    struct report report = report_of(profile, shown->sites, &arena);
    bool is_drawn = true;
    vec_each (view, &packing.views) {
        bool opens = is_first && view->device == shown->device;
        if (opens)
            is_drawn = draw_first_screen(page, view, &arena, error);
        add_view(page, view, &report, label, opens, &arena);
    }
    if (has_thread)
        pthread_join(thread, NULL);
    else
        pack(&packing);
    vec_free(&packing.views);
    arena_free(&arena);
    return is_drawn;
}

void page_add_processes(struct page *page, const struct job_report *job, size_t shown) {
    struct arena arena = {0};
    json_t *table = list_add_object(page->jobs);
    field_number(table, "count", job->processes.count);
    field_number(table, "shown", shown);
    uint64_t highest_bytes = 1;
    vec_each (process, &job->processes)
        highest_bytes = GREATER(highest_bytes, process->footprint.peak_bytes);
    json_t *rows = field_list(table, "processes");
    vec_each (process, &job->processes) {
        uint64_t peak_bytes = process->footprint.peak_bytes;
        json_t *row = list_add_object(rows);
        field_text(row, "label", job_process_label(job, process, &arena));
        field_text(row, "peak", units_bytes(peak_bytes).text);
        field_text(row, "state", process->failures ? "failed" : "");
        field_number(row, "percent", (uint64_t)(100 * ((double)peak_bytes / (double)highest_bytes)));
    }
    /* The findings of the process that the page opens on are shown with it, just below. */
    json_t *findings = field_list(table, "outliers");
    vec_each (finding, &job->findings)
        if (json_array_size(findings) < SHOWN_FINDINGS && !job_highest_has_cause(job, finding->identity))
            add_finding(findings, finding);
    arena_free(&arena);
}

void page_finish(struct page *page, struct buffer *out) {
    if (!page->packed.count)
        payload_pack(&page->payload, page->start, &page->packed);
    field_put(page->values, "payload", json_string_nocheck(buffer_string(&page->packed)));
    vec_free(&page->packed);
    payload_free(&page->payload);
    json_decref(page->start);
    template_fill(out, page_markup, page->values);
    json_decref(page->values);
    free(page);
}

bool render_page(const struct view *view, struct buffer *out, struct error *error) {
    struct page *page = page_begin();
    bool is_drawn = page_add(page, view, "", true, error);
    page_finish(page, out);
    return is_drawn;
}
