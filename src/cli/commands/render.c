#include "render/render.h"

#include <strings.h>

#include "base/file.h"
#include "base/progress.h"
#include "base/text.h"
#include "cli/choice.h"
#include "cli/many.h"

static const struct output_type {
    const char *extension;
    bool is_page;
    enum picture_format format;
} output_types[] = {{".html", true, 0},
                    {".htm", true, 0},
                    {".svg", false, PICTURE_SVG},
                    {".png", false, PICTURE_PNG},
                    {".pdf", false, PICTURE_PDF}};

static const struct chart {
    const char *name;
    picture_renderer *draw;
} charts[] = {{"timeline", render_timeline}, {"segments", render_segments}, {"flame", render_flame}};

static const struct output_type *type_of(const char *path) {
    const char *extension = strrchr(path, '.');
    for (size_t i = 0; extension && i < COUNT_OF(output_types); i++)
        if (strcasecmp(extension, output_types[i].extension) == 0)
            return &output_types[i];
    return NULL;
}

static const struct chart *chart_named(const char *name) {
    for (size_t i = 0; i < COUNT_OF(charts); i++)
        if (text_is(name, charts[i].name))
            return &charts[i];
    return NULL;
}

enum { PAGE_PROCESSES = 8 };

struct job {
    struct loaded loaded;
    struct choice choice;
    const struct output_type *type;
    const struct chart *chart;
    struct page *page;
    struct buffer bytes;
};

static bool draw_process(struct job *job, const struct words *files, const char *label, bool is_first,
                         struct error *error) {
    struct loaded *loaded = &job->loaded;
    if (!cli_load(loaded, files, error))
        return false;
    if (!label[0])
        profile_say_warnings(&loaded->profile);
    progress_show("drawing", 0, 0);
    struct view view;
    bool drawn = choice_view(is_first ? &job->choice : &(struct choice){0}, &loaded->profile, &loaded->sites, &view,
                             &loaded->sites.arena, error) &&
                 (job->page ? page_add(job->page, &view, label, is_first, error)
                            : job->chart->draw(&view, job->type->format, &job->bytes, error));
    cli_unload(loaded);
    return drawn;
}

static bool draw_one(struct job *job, const struct process *process, bool is_first, struct error *error) {
    const char *path = process->path;
    return draw_process(job, &(struct words){&path, 1}, process->label, is_first, error);
}

/* A page holds the highest process, the typical one, those that ran out of memory, and then the first ranks. */
static bool draw_many(struct job *job, const struct words *files, struct error *error) {
    struct many many = {0};
    bool drawn = many_read(&many, &job->loaded, files, job->choice.device, error) &&
                 draw_one(job, many.extremes.highest, true, error);
    size_t shown = 1;
    for (int urgency = 2; drawn && job->page && urgency >= 0; urgency--) {
        vec_each (process, &many.processes) {
            int own = process == many.extremes.typical ? 2 : process->failures > 0;
            if (drawn && own == urgency && process != many.extremes.highest && shown < PAGE_PROCESSES) {
                drawn = draw_one(job, process, false, error);
                shown++;
            }
        }
    }
    if (drawn && job->page)
        page_add_processes(job->page, &many.processes, many.findings, shown);
    many_free(&many);
    return drawn;
}

static int run(const struct command *command, int count, char **arguments) {
    struct job job = {0};
    const char *output = "mem.html", *chart = "timeline";
    const struct flag flags[] = {
        {"output", 'o', "FILE", "a page (.html) or a picture (.svg, .png, .pdf); default: mem.html", &output},
        {"chart", 0, "CHART", "for a picture: timeline (the default), segments or flame", &chart},
        CHOICE_FLAGS(&job.choice),
        SITE_FLAGS(&job.loaded),
        {0},
    };
    struct words files = cli_parse(command, flags, false, count, arguments);
    if (!files.count)
        return cli_misuse(command, "which file?");
    if (!(job.type = type_of(output)))
        return cli_misuse(command, "%s: the output's name must end in .html, .svg, .png or .pdf", output);
    if (!(job.chart = chart_named(chart)))
        return cli_misuse(command, "--chart takes timeline, segments or flame, not `%s`", chart);
    if (cli_overwrites(output, &files))
        return cli_misuse(command, "%s is the input; name another output", output);

    struct error error;
    job.page = job.type->is_page ? page_begin() : NULL;
    struct arena paths = {0};
    bool is_many = false, done = many_expand(&files, &is_many, &paths, &error);
    if (done && !is_many) {
        done = draw_process(&job, &files, "", true, &error);
        done |= is_many = !done && job.loaded.is_no_pair;
    }
    done = done && (!is_many || draw_many(&job, &files, &error));
    arena_free(&paths);
    if (job.page)
        page_finish(job.page, &job.bytes);
    done = done && file_save(output, job.bytes.items, job.bytes.count, &error);
    if (done)
        say("wrote %s", output);
    vec_free(&job.bytes);
    return done ? 0 : cli_fail(&error);
}

const struct command render_command = {"render", "FILE... -o mem.html", "Draw the timeline, as a page or a picture.",
                                       NULL, run};
