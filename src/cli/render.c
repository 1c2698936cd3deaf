#include "render/render.h"

#include <strings.h>

#include "analysis/peak.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/cli.h"

static const struct output_type {
    const char *extension;
    bool is_page;
    enum picture_format format;
} output_types[] = {{".html", true, 0},
                    {".htm", true, 0},
                    {".svg", false, PICTURE_SVG},
                    {".png", false, PICTURE_PNG},
                    {".pdf", false, PICTURE_PDF}};

static const struct output_type *type_of(const char *path) {
    const char *extension = strrchr(path, '.');
    for (size_t i = 0; extension && i < COUNT_OF(output_types); i++)
        if (strcasecmp(extension, output_types[i].extension) == 0)
            return &output_types[i];
    return NULL;
}

/* By its label, its kind or its index. */
static bool choose_device(struct view *view, const char *name, struct error *error) {
    view->device = name ? NULL : device_to_show(view->profile);
    struct buffer known = {0};
    vec_each (device, &view->profile->devices) {
        struct device_label label = device_label(device->kind, device->index);
        const char *index = strchr(label.text, ':');
        if (!device_has_memory(device))
            continue;
        buffer_format(&known, " %s", label.text);
        if (!view->device && name &&
            (text_is(name, label.text) || text_is(name, device_kind_name(device->kind)) ||
             (index && text_is(name, index + 1))))
            view->device = device;
    }
    bool found = !name || view->device ||
                 fail(error, "there is no device `%s`; this file has%s", name,
                      known.count ? buffer_string(&known) : " none with memory data");
    vec_free(&known);
    return found;
}

static int run(const struct command *command, int count, char **arguments) {
    struct loaded loaded = {0};
    const char *output = "mem.html", *device = NULL;
    const struct flag flags[] = {
        {"output", 'o', "FILE", "a page (.html) or a picture (.svg, .png, .pdf); default: mem.html", &output},
        {"device", 0, "DEVICE", "such as cuda:1 (default: the fullest)", &device},
        SITE_FLAGS(&loaded),
        {0},
    };
    struct words files = cli_parse(command, flags, false, count, arguments);
    const struct output_type *type = type_of(output);
    if (!files.count)
        return cli_misuse(command, "which file?");
    if (!type)
        return cli_misuse(command, "%s: the output's name must end in .html, .svg, .png or .pdf", output);
    if (cli_overwrites(output, &files))
        return cli_misuse(command, "%s is the input; name another output", output);

    struct error error;
    if (!cli_load(&loaded, &files, &error))
        return cli_fail(&error);
    cli_say_warnings(&loaded.profile);
    struct view view = {.profile = &loaded.profile, .sites = &loaded.sites};
    struct buffer bytes = {0};
    bool done = choose_device(&view, device, &error);
    view.window = window_of_history(view.profile, view.device);
    done =
        done &&
        (type->is_page ? render_page(&view, &bytes, &error) : render_timeline(&view, type->format, &bytes, &error)) &&
        file_save(output, bytes.items, bytes.count, &error);
    if (done)
        cli_say("wrote %s", output);
    vec_free(&bytes);
    cli_unload(&loaded);
    return done ? 0 : cli_fail(&error);
}

const struct command render_command = {"render", "FILE -o mem.html", "Draw the timeline, as a page or a picture.", NULL,
                                       run};
