#include "render/render.h"

#include <strings.h>

#include "base/file.h"
#include "base/progress.h"
#include "base/text.h"
#include "cli/choice.h"
#include "cli/cli.h"
#include "cli/processes.h"

enum { PAGE_PROCESSES = 8 };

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
} charts[] = {{"timeline", render_timeline}, {"segments", render_segments}, {"flame", render_flame}};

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
    struct page *page; /* NULL for a picture */
    struct buffer bytes;
};

/* The user's choice of device and time holds for the process that is shown first. Frees what was loaded. */
static bool draw_loaded(struct drawing *drawing, struct loaded *loaded, const char *label, bool is_first,
                        struct error *error) {
    progress_show("drawing", 0, 0);
    struct choice choice = is_first ? drawing->choice : (struct choice){0};
    struct chosen chosen;
    bool is_drawn = choice_settle(&choice, loaded, &chosen, error);
    if (is_drawn && chosen.caveat) {
        say("warning: %s", chosen.caveat);
        profile_warn(&loaded->profile, "%s", chosen.caveat);
    }
    if (is_drawn && drawing->page)
        is_drawn = page_add(drawing->page, &chosen.view, label, is_first, error);
    else if (is_drawn)
        is_drawn = drawing->chart->draw(&chosen.view, drawing->type->format, &drawing->bytes, error);
    loaded_free(loaded);
    return is_drawn;
}

struct job_drawing {
    struct drawing *drawing;
    const char *labels[PAGE_PROCESSES];
};

static bool draw_process(void *context, size_t index, struct loaded *loaded, struct error *error) {
    const struct job_drawing *job = context;
    return draw_loaded(job->drawing, loaded, job->labels[index], index == 0, error);
}

/* Which processes to draw is known only when all have been read, and all would not fit in memory. So these few files
 * are read a second time. */
static bool draw_job(struct drawing *drawing, struct job_inputs *job, struct error *error) {
    const struct process *shown[PAGE_PROCESSES];
    const char *paths[PAGE_PROCESSES];
    struct job_drawing context = {.drawing = drawing};
    size_t count = job_report_choose(&job->report, shown, drawing->page ? PAGE_PROCESSES : 1);
    for (size_t i = 0; i < count; i++) {
        paths[i] = job->paths.items[shown[i]->file];
        context.labels[i] = job_process_label(&job->report, shown[i], &job->report.arena);
    }
    if (!load_each(&(struct words){.items = paths, .count = count}, &drawing->loaded, draw_process, &context, error))
        return false;
    if (drawing->page)
        page_add_processes(drawing->page, &job->report, count);
    return true;
}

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
    return draw_loaded(drawing, &drawing->loaded, "", true, error);
}

static int run(const struct command *command, int count, char **arguments) {
    struct drawing drawing = {0};
    const char *output = "mem.html", *format = NULL, *chart_name = "timeline";
    const struct flag flags[] = {
        {"output", 'o', "FILE", "a page (.html) or a picture (.svg, .png, .pdf); default: mem.html", &output},
        {"format", 'f', "FORMAT", "html, svg, png or pdf, where the name does not tell, as with -o -", &format,
         .choice = format_choice},
        {"chart", 0, "CHART", "for a picture: timeline (the default), segments or flame", &chart_name,
         .choice = chart_choice},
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
    output = cli_output_path(output, drawing.type->content);
    if (cli_overwrites(output, &files))
        return cli_misuse(command, "%s is the input; name another output", output);
    drawing.chart = &charts[chart];

    struct error error;
    struct inputs inputs;
    if (drawing.type->is_page)
        drawing.page = page_begin();
    bool is_drawn = inputs_classify(&inputs, &files, &error) && draw(&drawing, &inputs, &error);
    inputs_free(&inputs);
    if (drawing.page)
        page_finish(drawing.page, &drawing.bytes);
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
