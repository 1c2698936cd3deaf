#include <strings.h>

#include "base/file.h"
#include "base/progress.h"
#include "base/text.h"
#include "cli/choice.h"
#include "cli/cli.h"
#include "cli/processes.h"
#include "render/page/page.h"

/* A page has every block and stack of this many processes, and a sketch of each of the others. */
enum { WHOLE_PROCESSES = 8 };

static const struct output_type {
    const char *extension;
    bool is_page;
    enum picture_format format;
    enum output_content content;
} output_types[] = {
    {"html", .is_page = true},
    {"htm", .is_page = true},
    {"svg", .format = PICTURE_SVG},
    {"png", .format = PICTURE_PNG, .content = OUTPUT_BINARY},
    {"pdf", .format = PICTURE_PDF, .content = OUTPUT_BINARY},
};

static const struct chart {
    const char *name;
    picture_renderer *draw;
    enum coloring usual_coloring;
} charts[] = {
    {"timeline", render_timeline, USUAL_COLORING},
    {"segments", render_segments, USUAL_COLORING},
    {"flame", render_flame, COLORING_SITE},
};

static const char *coloring_choice(size_t index) {
    return index < COLORINGS ? coloring_names[index] : NULL;
}

static const char *chart_choice(size_t index) {
    return index < COUNT_OF(charts) ? charts[index].name : NULL;
}

static const char *format_choice(size_t index) {
    return index < COUNT_OF(output_types) ? output_types[index].extension : NULL;
}

static const char *format_of_name(const char *output) {
    if (text_is(output, "-"))
        return "html";
    const char *dot = strrchr(output, '.');
    return dot ? dot + 1 : "";
}

static const struct output_type *type_of(const char *format) {
    for (size_t i = 0; i < COUNT_OF(output_types); i++)
        if (strcasecmp(format, output_types[i].extension) == 0)
            return &output_types[i];
    return NULL;
}

struct drawing {
    struct loaded loaded;
    struct choice choice;
    const struct output_type *type;
    const struct chart *chart;
    enum coloring by;
    uint64_t capacity_bytes;
    struct buffer bytes;
};

static bool settle_view(const struct choice *choice, struct loaded *loaded, struct view *view, struct error *error) {
    struct chosen chosen;
    if (!choice_settle(choice, loaded, &chosen, error))
        return false;
    if (chosen.caveat) {
        say("warning: %s", chosen.caveat);
        profile_warn(&loaded->profile, "%s", chosen.caveat);
    }
    *view = chosen.view;
    return true;
}

/* ---- One process ---- */

static bool draw_picture(struct drawing *drawing, struct view *view, struct error *error) {
    if (view->device) {
        const struct subject *subject = subject_of(view->profile, view->sites, view->device, &drawing->loaded.arena);
        enum coloring by = drawing->by == USUAL_COLORING ? drawing->chart->usual_coloring : drawing->by;
        if (!view_color(view, catalog_of(subject), by, error))
            return false;
    }
    return drawing->chart->draw(view, drawing->type->format, &drawing->bytes, error);
}

static bool draw_page(struct drawing *drawing, const struct view *view, struct error *error) {
    struct page_request request = {
        .shown = view, .by = drawing->by, .capacity_bytes = drawing->capacity_bytes, .opens_page = true};
    return page_write_alone(&request, &drawing->bytes, error);
}

/* Frees what was loaded. */
static bool draw_loaded(struct drawing *drawing, struct error *error) {
    progress_show("drawing", 0, 0);
    struct view view;
    bool is_drawn = settle_view(&drawing->choice, &drawing->loaded, &view, error);
    if (is_drawn && drawing->type->is_page)
        is_drawn = draw_page(drawing, &view, error);
    else if (is_drawn)
        is_drawn = draw_picture(drawing, &view, error);
    loaded_free(&drawing->loaded);
    return is_drawn;
}

/* ---- A job ---- */

struct job_drawing {
    const struct drawing *drawing;
    const struct job_inputs *job;
    const struct process *whole[WHOLE_PROCESSES], *first;
    size_t whole_count;
    json_t *processes;
};

/* The one that the reader wants first: the highest, unless only others ran out of memory. */
static const struct process *first_to_show(const struct job_drawing *context) {
    for (size_t i = 0; i < context->whole_count; i++)
        if (context->whole[i]->failures)
            return context->whole[i];
    return context->whole[0];
}

static struct page_request request_for(const struct job_drawing *context, const struct process *process,
                                       struct arena *arena) {
    const struct job_report *report = &context->job->report;
    struct page_request request = {.by = context->drawing->by,
                                   .capacity_bytes = context->drawing->capacity_bytes,
                                   .opens_page = process == context->first,
                                   .label = job_process_label(report, process, arena),
                                   .path = report->files.items[process->file].name,
                                   .is_sketch = true};
    for (size_t i = 0; i < context->whole_count; i++)
        if (context->whole[i] == process)
            request.is_sketch = false;
    vec_each (finding, &report->findings)
        if (process == report->extremes.highest && text_is(finding->kind, "outlier"))
            request.outlier = finding;
    return request;
}

/* The user's choice of time holds for the process that is shown first. */
static bool draw_process(void *argument, size_t index, void *result, struct error *error) {
    const struct job_drawing *context = argument;
    const struct process *process = &context->job->report.processes.items[index];
    struct loaded loaded = loaded_like(&context->drawing->loaded);
    if (!load_path(&loaded, context->job->paths.items[process->file], error))
        return false;
    struct page_request request = request_for(context, process, &loaded.arena);
    struct choice only_device = {.device = context->drawing->choice.device};
    struct view view;
    json_t **made = result;
    request.shown = &view;
    if (settle_view(request.opens_page ? &context->drawing->choice : &only_device, &loaded, &view, error))
        *made = page_process_of(&request, error);
    loaded_free(&loaded);
    return *made != NULL;
}

static bool take_process(void *argument, size_t index, void *result, struct error *error) {
    (void)index;
    (void)error;
    const struct job_drawing *context = argument;
    json_array_append(context->processes, *(json_t **)result);
    return true;
}

static void discard_process(void *result) {
    json_decref(*(json_t **)result);
}

/* Which processes to keep whole is known only when all have been read, and all would not fit in memory. So the files
 * are read a second time. */
static bool draw_job(struct drawing *drawing, const struct job_inputs *job, struct error *error) {
    struct job_drawing context = {.drawing = drawing, .job = job};
    context.whole_count = job_report_choose(&job->report, context.whole, WHOLE_PROCESSES);
    context.first = first_to_show(&context);
    if (!drawing->type->is_page)
        return load_path(&drawing->loaded, job->paths.items[context.first->file], error) && draw_loaded(drawing, error);

    VEC(struct input_file) files = {0};
    vec_each (process, &job->report.processes)
        vec_push(&files, (struct input_file){.path = job->paths.items[process->file]});
    context.processes = json_array();
    struct parallel_job work = {.result_bytes = sizeof(json_t *),
                                .context = &context,
                                .work = draw_process,
                                .take = take_process,
                                .discard = discard_process};
    bool is_drawn = inputs_work_on(files.items, files.count, work, error);
    if (is_drawn)
        page_write(context.processes, &job->report, &drawing->bytes);
    json_decref(context.processes);
    vec_free(&files);
    return is_drawn;
}

/* ---- The command ---- */

static bool draw(struct drawing *drawing, struct inputs *inputs, struct error *error) {
    if (inputs->shape == MANY_PROCESSES) {
        struct job_inputs job;
        bool is_drawn = job_inputs_read(&job, inputs, &drawing->loaded, drawing->choice.device, error) &&
                        draw_job(drawing, &job, error);
        job_inputs_free(&job);
        return is_drawn;
    }
    if (!inputs_load_run(inputs, &drawing->loaded, error))
        return false;
    profile_say_warnings(&drawing->loaded.profile);
    return draw_loaded(drawing, error);
}

/* `stats --by` also knows a role as a category. */
static bool read_coloring(const char *typed, enum coloring *by) {
    size_t index = USUAL_COLORING;
    if (typed && !cli_find_choice(coloring_choice, text_is(typed, "category") ? "role" : typed, &index))
        return false;
    *by = (enum coloring)index;
    return true;
}

static int run(const struct command *command, int count, char **arguments) {
    struct drawing drawing = {0};
    const char *output = "mem.html", *format = NULL, *chart_name = "timeline", *by = NULL, *capacity = NULL;
    const struct flag flags[] = {
        {"output", 'o', "FILE", "a page (.html) or a picture (.svg, .png, .pdf); default: mem.html", &output},
        {"format", 'f', "FORMAT", "html, svg, png or pdf, where the name does not tell, as with -o -", &format,
         .choice = format_choice},
        {"chart", 0, "CHART", "for a picture: timeline (the default), segments or flame", &chart_name,
         .choice = chart_choice},
        {"by", 0, "KIND", "colour by role, module, site or stream (default: role if known, else site)", &by,
         .choice = coloring_choice},
        {"capacity", 0, "SIZE", "for a page: set the peak and the remedies against this size, such as 24GiB",
         &capacity},
        CHOICE_FLAGS(&drawing.choice),
        SITE_FLAGS(&drawing.loaded),
        {0},
    };
    struct words files = cli_parse(command, flags, false, count, arguments);
    size_t chart;
    if (!files.count)
        return cli_misuse(command, "which file?");
    drawing.type = type_of(format ? format : format_of_name(output));
    if (!drawing.type && format)
        return cli_misuse(command, "--format takes html, svg, png or pdf, not `%s`", format);
    if (!drawing.type)
        return cli_misuse(command, "%s: the output's name must end in .html, .svg, .png or .pdf", output);
    if (!cli_find_choice(chart_choice, chart_name, &chart))
        return cli_misuse(command, "--chart takes timeline, segments or flame, not `%s`", chart_name);
    if (!read_coloring(by, &drawing.by))
        return cli_misuse(command, "--by takes role, module, site or stream, not `%s`", by);
    if (!cli_read_capacity(command, capacity, &drawing.capacity_bytes))
        return EXIT_BAD_INPUT;
    if (capacity && !drawing.type->is_page)
        return cli_misuse(command, "--capacity is for a page, whose name ends in .html");
    output = cli_output_path(output, drawing.type->content);
    if (cli_overwrites(output, &files))
        return cli_misuse(command, "%s is the input; name another output", output);
    drawing.chart = &charts[chart];

    struct error error;
    struct inputs inputs;
    bool is_drawn = inputs_classify(&inputs, &files, &error) && draw(&drawing, &inputs, &error);
    inputs_free(&inputs);
    bool is_saved = is_drawn && file_save(output, drawing.bytes.items, drawing.bytes.count, &error);
    vec_free(&drawing.bytes);
    if (!is_saved)
        return cli_fail(&error);
    say("wrote %s", output);
    return 0;
}

const struct command render_command = {
    .name = "render",
    .usage = "FILE... -o mem.html",
    .summary = "Draw the timeline, as a page or a picture.",
    .run = run,
    .examples = {{"To write one page that opens in any browser, with no network",
                  "memprof render snap.bin -o mem.html"},
                 {"To draw the timeline as a picture", "memprof render snap.bin -o mem.png"}},
};
