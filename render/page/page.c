#include "render/page/page.h"

#include <pthread.h>

#include "analysis/usage/peak.h"
#include "base/units.h"
#include "base/words.h"
#include "render/page/answer.h"
#include "render/page/facts.h"
#include "render/page/history.h"
#include "render/page/ranks.h"
#include "render/page/template.h"
#include "report/fields.h"

EMBED(page_markup, "render/viewer/page.html");
EMBED(page_style, "render/viewer/page.css");
EMBED(answer_style, "render/viewer/answer.css");
EMBED(page_script, "render/viewer/generated/bundle.js");

/* ---- One process ---- */

struct process_maker {
    const struct page_request *request;
    VEC(struct view) views;
    size_t shown;          /* its place among those */
    struct buffer history; /* only the thread that packs it touches this, until that has ended */
    struct arena arena;
};

static void list_views(struct process_maker *maker) {
    const struct view *shown = maker->request->shown;
    vec_each (device, &shown->profile->devices) {
        if (device == shown->device) {
            maker->shown = maker->views.count;
            vec_push(&maker->views, *shown);
        } else if (device_has_memory(device) && !maker->request->is_sketch) {
            vec_push(&maker->views, view_of(shown->profile, shown->sites, device));
        }
    }
    if (!maker->views.count)
        vec_push(&maker->views, *shown);
}

static void *pack_history(void *argument) {
    struct process_maker *maker = argument;
    history_pack(maker->views.items, maker->views.count, maker->request->is_sketch, &maker->history);
    return NULL;
}

/* Trying remedies takes longer than all the rest, so it is done only where the reader will look first. */
static struct remedy_choices weigh_remedies(struct process_maker *maker, const struct page_device *device,
                                            bool is_shown) {
    const struct page_request *request = maker->request;
    if ((is_shown && request->opens_page) || (device->capacity.needed_bytes && !request->is_sketch))
        return remedy_choices_of(device->report->subject, &device->report->found, request->capacity_bytes);
    const char *path = request->path ? words_quoted(request->path, &maker->arena) : "FILE";
    struct device_label label = device_label(device->view.device->kind, device->view.device->index);
    return (struct remedy_choices){
        .caveat = arena_format(&maker->arena, "For this device's remedies, run: memprof advise %s --device %s", path,
                               label.text)};
}

static struct page_device *describe_devices(struct process_maker *maker) {
    const struct page_request *request = maker->request;
    struct report report = report_of(request->shown->profile, request->shown->sites, &maker->arena);
    struct page_device *devices = arena_array(&maker->arena, struct page_device, maker->views.count);
    for (size_t i = 0; i < maker->views.count; i++) {
        const struct view *view = &maker->views.items[i];
        struct page_device *device = &devices[i];
        *device = page_device_of(view, report_of_device(&report, view->device), request->by);
        if (!device->report)
            continue;
        bool takes_capacity = i == maker->shown || !device_kind_is_host(view->device->kind);
        device->capacity =
            capacity_of(device->report->subject, &device->report->found, takes_capacity ? request->capacity_bytes : 0);
        device->remedies = weigh_remedies(maker, device, i == maker->shown);
    }
    return devices;
}

static const char *menu_label(const struct device *device, const char *process, struct arena *arena) {
    if (!device)
        return process ? process : "no memory data";
    return arena_format(arena, "%s%s%s, %s", process ? process : "", process ? ", " : "",
                        device_label(device->kind, device->index).text, units_bytes(device->figures.peak_bytes).text);
}

static void put_views(json_t *process, struct process_maker *maker, const struct page_device *devices) {
    const struct page_request *request = maker->request;
    json_t *views = field_list(process, "views");
    for (size_t i = 0; i < maker->views.count; i++) {
        json_t *row = list_add_object(views);
        bool opens = i == maker->shown && request->opens_page;
        field_number(row, "device", i);
        field_text(row, "label", menu_label(devices[i].view.device, request->label, &maker->arena));
        field_text(row, "hidden", opens ? "" : "hidden");
        field_text(row, "peak_id", opens ? "id=\"peak\"" : "");
        if (request->is_sketch)
            field_text(list_add_object(field_list(row, "sketched")), "path",
                       words_quoted(request->path, &maker->arena));
        answer_fill(row, &devices[i], i == maker->shown ? request->outlier : NULL, &maker->arena);
    }
    field_number(process, "shown", maker->shown);
}

/* To the viewer, -1 means that the user made no choice. */
static bool put_opening(json_t *process, struct process_maker *maker, const struct page_device *device,
                        struct error *error) {
    const struct view *asked = maker->request->shown;
    enum coloring by = maker->request->by;
    if (device->report && by != USUAL_COLORING && !view_allows_coloring(page_device_catalog(device), by, error))
        return false;
    json_t *opening = field_object(process, "opening");
    field_text(opening, "headline", view_headline(asked, &maker->arena));
    field_signed(opening, "from_ns", asked->is_narrowed ? asked->window.from_ns : -1);
    field_signed(opening, "to_ns", asked->is_narrowed ? asked->window.to_ns : -1);
    field_signed(opening, "events", asked->is_narrowed && asked->moment != NO_MOMENT ? (int64_t)asked->moment : -1);
    field_text(opening, "by", by == USUAL_COLORING ? "" : coloring_names[by]);
    struct buffer chart = {0};
    bool is_drawn = render_timeline(&device->view, PICTURE_SVG, &chart, error);
    if (is_drawn)
        field_text(opening, "chart", strstr(buffer_string(&chart), "<svg"));
    vec_free(&chart);
    return is_drawn;
}

json_t *page_process_of(const struct page_request *request, struct error *error) {
    struct process_maker maker = {.request = request};
    list_views(&maker);
    /* The history takes about as long to pack as the answers do to find. Both only read the profile. */
    pthread_t thread;
    bool has_thread = !request->is_sketch && pthread_create(&thread, NULL, pack_history, &maker) == 0;
    json_t *process = json_object();
    struct page_device *devices = describe_devices(&maker);
    put_views(process, &maker, devices);
    if (request->label)
        ranks_put_outline(process, &devices[maker.shown]);
    bool is_made = !request->opens_page || put_opening(process, &maker, &devices[maker.shown], error);
    struct buffer facts = {0};
    facts_pack(devices, maker.views.count, request->is_sketch, &facts);
    if (has_thread)
        pthread_join(thread, NULL);
    else
        pack_history(&maker);
    field_put(process, "history", json_string_nocheck(buffer_string(&maker.history)));
    field_put(process, "facts", json_string_nocheck(buffer_string(&facts)));
    vec_free(&facts);
    vec_free(&maker.history);
    vec_free(&maker.views);
    arena_free(&maker.arena);
    if (is_made)
        return process;
    json_decref(process);
    return NULL;
}

/* ---- The whole ---- */

/* Views are numbered through all processes. Each process's `shown` becomes such a number. */
static void number_views(json_t *values, json_t *processes) {
    json_t *all = field_list(values, "views");
    for (size_t i = 0; i < json_array_size(processes); i++) {
        json_t *process = json_array_get(processes, i), *views = json_object_get(process, "views");
        size_t shown = json_array_size(all) + (size_t)json_integer_value(json_object_get(process, "shown"));
        field_number(process, "shown", shown);
        for (size_t device = 0; device < json_array_size(views); device++) {
            json_t *view = json_array_get(views, device);
            field_number(view, "index", json_array_size(all));
            field_number(view, "process", i);
            json_array_append(all, view);
        }
        json_t *opening = json_object_get(process, "opening");
        if (opening) {
            json_object_update(values, opening);
            field_number(values, "first_view", shown);
        }
    }
    field_text(values, "menu_hidden", json_array_size(all) > 1 ? "" : "hidden");
}

void page_write(json_t *processes, const struct job_report *job, struct buffer *out) {
    json_t *values = json_object();
    field_text(values, "style", page_style);
    field_text(values, "answer_style", answer_style);
    field_text(values, "script", page_script);
    json_object_set(values, "processes", processes);
    number_views(values, processes);
    if (job)
        ranks_fill(list_add_object(field_list(values, "jobs")), job, processes);
    template_fill(out, page_markup, values);
    json_decref(values);
}

bool page_write_alone(const struct page_request *request, struct buffer *out, struct error *error) {
    json_t *process = page_process_of(request, error);
    if (!process)
        return false;
    json_t *processes = json_pack("[o]", process);
    page_write(processes, NULL, out);
    json_decref(processes);
    return true;
}

bool render_page(const struct view *view, struct buffer *out, struct error *error) {
    return page_write_alone(&(struct page_request){.shown = view, .by = USUAL_COLORING, .opens_page = true}, out,
                            error);
}
