/* The HTML page: one file that makes no request. Its first screen is plain markup, and needs no script. */
#include "analysis/training/phases.h"
#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"
#include "render/charts/palette.h"
#include "render/page/payload.h"
#include "render/page/template.h"

EMBED(page_markup, "render/viewer/page.html");
EMBED(page_style, "render/viewer/page.css");
EMBED(page_script, MEMPROF_VIEWER_SCRIPT);

enum { SHOWN_FINDINGS = 5 };

struct page {
    struct payload payload;
    json_t *values, *views, *jobs, *start;
};

static void add_text(json_t *list, const char *text) {
    json_array_append_new(list, json_pack("{ss}", "text", text));
}

static void add_figure(json_t *figures, const char *name, const char *value) {
    json_array_append_new(figures, json_pack("{ssss}", "name", name, "value", value));
}

static json_t *figure_rows(const struct view *view, struct arena *arena) {
    json_t *rows = json_array();
    if (view->device) {
        const struct figures *figures = &view->device->figures;
        bool has_history = !(view->device->unknown & UNKNOWN_HISTORY);
        add_figure(rows, has_history ? "In use at the peak" : "In use", units_bytes(figures->peak_bytes).text);
        add_figure(rows, has_history ? "Reserved then" : "Reserved",
                   arena_format(arena, "%s (%s used)", units_bytes(figures->reserved_at_peak_bytes).text,
                                units_percent(figures->peak_bytes, figures->reserved_at_peak_bytes).text));
        if (has_history) {
            add_figure(rows, "Live at the end", units_bytes(figures->live_bytes).text);
            add_figure(rows, "Allocations", units_count(figures->allocs).text);
        }
    }
    if (view->profile->activity.kernels)
        add_figure(rows, "Kernels", units_count(view->profile->activity.kernels).text);
    return rows;
}

static json_t *band_rows(const struct view *view, struct arena *arena) {
    json_t *rows = json_array();
    for (size_t i = 0; i < view->bands.count; i++) {
        const struct band *band = &view->bands.items[i];
        json_array_append_new(rows,
                              json_pack("{ss ss ss ss si}", "size", units_bytes(band->peak_bytes).text, "percent",
                                        units_percent(band->peak_bytes, view->device->figures.peak_bytes).text, "color",
                                        arena_format(arena, "#%06x", palette_band(&view->bands, i)), "label",
                                        band_label(&view->bands, i, view->sites, arena), "site", (int)band->site));
    }
    return rows;
}

static json_t *warning_rows(const struct view *view) {
    json_t *rows = json_array();
    vec_each (warning, &view->profile->warnings)
        add_text(rows, profile_text(view->profile, *warning));
    if (view->device && (view->device->unknown & UNKNOWN_HISTORY))
        add_text(rows, "This snapshot has no history, so the timeline is flat and the true peak is unknown. Call "
                       "torch.cuda.memory._record_memory_history() early, or run under memprof record.");
    if (!view->device)
        add_text(rows, view->profile->spans.count ? "To see memory too, profile with profile_memory=True, or give "
                                                    "memprof render a memory snapshot of the same run."
                                                  : "Nothing had been allocated on a GPU when this file was written.");
    return rows;
}

static json_t *finding_rows(struct findings findings) {
    json_t *rows = json_array();
    for (size_t i = 0; i < findings.count && i < SHOWN_FINDINGS; i++) {
        const struct finding *finding = &findings.items[i];
        json_t *evidence = json_array();
        for (size_t line = 0; line < finding->evidence_count; line++)
            add_text(evidence, finding->evidence[line]);
        json_array_append_new(rows,
                              json_pack("{ss ss ss so ss}", "kind", finding->kind, "open", i ? "" : "open", "title",
                                        finding->title, "evidence", evidence, "advice", finding->advice));
    }
    return rows;
}

static json_t *inference_rows(struct subject subject) {
    json_t *rows = json_array();
    const char *categories = subject.device ? categories_text(subject) : NULL;
    const char *phases =
        subject.device ? phase_peaks_text(phase_peaks(subject.profile, subject.device, subject.arena), subject.arena)
                       : NULL;
    if (categories)
        add_text(rows, categories);
    if (phases)
        add_text(rows, phases);
    return rows;
}

static void add_answer(struct page *page, const struct view *view, const char *process, bool is_shown,
                       struct arena *arena) {
    const struct device *device = view->device;
    const char *label = device       ? arena_format(arena, "%s%s%s, %s", process, process[0] ? ", " : "",
                                                    device_label(device->kind, device->index).text,
                                                    units_bytes(device->figures.peak_bytes).text)
                        : process[0] ? process
                                     : "no memory data";
    struct subject subject = {view->profile, view->sites, device, arena};
    struct findings findings = device ? findings_of(subject) : (struct findings){0};
    json_array_append_new(page->views,
                          json_pack("{sI ss ss ss so so so so so}", "index", (json_int_t)json_array_size(page->views),
                                    "label", label, "hidden", is_shown ? "" : "hidden", "subtitle",
                                    view_subtitle(view, arena), "warnings", warning_rows(view), "figures",
                                    figure_rows(view, arena), "bands", band_rows(view, arena), "findings",
                                    finding_rows(findings), "inferences", inference_rows(subject)));
    vec_free(&findings);
}

static bool open_on(struct page *page, const struct view *view, struct arena *arena, struct error *error) {
    struct buffer chart = {0};
    bool drawn = render_timeline(view, PICTURE_SVG, &chart, error);
    if (drawn)
        json_object_update_new(page->values,
                               json_pack("{ss sI ss}", "headline", view_headline(view, arena), "peak_bytes",
                                         (json_int_t)(view->device ? view->device->figures.peak_bytes : 0), "chart",
                                         strstr(buffer_string(&chart), "<svg")));
    json_object_update_new(
        page->start,
        json_pack("{sI sI sI sI}", "view", (json_int_t)json_array_size(page->views), "fromNs",
                  (json_int_t)(view->is_narrowed ? view->window.from_ns : -1), "toNs",
                  (json_int_t)(view->is_narrowed ? view->window.to_ns : -1), "events",
                  view->is_narrowed && view->moment != NO_MOMENT ? (json_int_t)view->moment : (json_int_t)-1));
    vec_free(&chart);
    return drawn;
}

struct page *page_begin(void) {
    struct page *page = xcalloc(1, sizeof *page);
    payload_init(&page->payload);
    page->start = json_object();
    page->values = json_pack("{ss ss so so}", "style", page_style, "script", page_script, "views",
                             page->views = json_array(), "jobs", page->jobs = json_array());
    return page;
}

bool page_add(struct page *page, const struct view *shown, const char *label, bool is_first, struct error *error) {
    struct arena arena = {0};
    VEC(struct view) views = {0};
    vec_each (device, &shown->profile->devices)
        if (device_has_memory(device))
            vec_push(&views, device == shown->device ? *shown : view_of(shown->profile, shown->sites, device, &arena));
    if (!views.count)
        vec_push(&views, *shown);
    bool drawn = true;
    vec_each (view, &views) {
        bool opens = is_first && view->device == shown->device;
        if (opens)
            drawn = open_on(page, view, &arena, error);
        add_answer(page, view, label, opens, &arena);
    }
    payload_add_process(&page->payload, views.items, views.count);
    vec_free(&views);
    arena_free(&arena);
    return drawn;
}

void page_add_processes(struct page *page, const struct processes *processes, struct findings findings, size_t shown) {
    json_t *rows = json_array();
    uint64_t highest = 1;
    vec_each (process, processes)
        highest = GREATER(highest, process->peak_bytes);
    vec_each (process, processes)
        json_array_append_new(rows, json_pack("{ss ss ss si}", "label", process->label, "peak",
                                              units_bytes(process->peak_bytes).text, "state",
                                              process->failures ? "failed" : "", "percent",
                                              (int)(100 * ((double)process->peak_bytes / (double)highest))));
    /* The others are a process's own, and are shown with it. */
    findings.count = findings.count && text_is(findings.items[0].kind, "outlier");
    json_array_append_new(page->jobs,
                          json_pack("{sI sI so so}", "count", (json_int_t)processes->count, "shown", (json_int_t)shown,
                                    "processes", rows, "outliers", finding_rows(findings)));
}

void page_finish(struct page *page, struct buffer *out) {
    struct buffer packed = {0};
    payload_finish(&page->payload, page->start, &packed);
    json_object_set_new(page->values, "payload", json_string_nocheck(buffer_string(&packed)));
    vec_free(&packed);
    template_fill(out, page_markup, page->values);
    json_decref(page->values);
    free(page);
}

bool render_page(const struct view *view, struct buffer *out, struct error *error) {
    struct page *page = page_begin();
    bool drawn = page_add(page, view, "", true, error);
    page_finish(page, out);
    return drawn;
}
