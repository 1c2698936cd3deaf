#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/cli.h"
#include "cli/processes.h"
#include "render/render.h"
#include "report/changes.h"

static bool write_page(const struct diff *diff, const struct words *files, const char *output, struct error *error) {
    struct buffer page = {0};
    render_diff_page(diff, files->items[0], files->items[1], &page);
    bool saved = file_save(output, page.items, page.count, error);
    if (saved)
        say("wrote %s", output);
    vec_free(&page);
    return saved;
}

static int run(const struct command *command, int count, char **arguments) {
    struct loaded loaded = {0};
    const char *json = NULL, *output = NULL, *top = "15", *device = NULL;
    const struct flag flags[] = {
        {"json", 0, NULL, "print every site as JSON", &json},
        {"output", 'o', "FILE", "also write a page (.html), of the fullest device; - prints only the page", &output},
        {"top", 0, "N", "list N sites (default: 15)", &top},
        {"device", 0, "DEVICE", "only this one, such as cuda:1", &device},
        SITE_FLAGS(&loaded),
        {0},
    };
    struct words files = cli_parse(command, flags, false, count, arguments);
    uint64_t most;
    if (files.count != 2)
        return cli_misuse(command, "give two files: before and after");
    if (!units_parse_count(top, &most))
        return cli_misuse(command, "--top takes a whole number, not `%s`", top);
    bool prints_page = output && text_is(output, "-");
    if (prints_page && json)
        return cli_misuse(command, "--json and -o - cannot both have standard output");
    if (prints_page)
        output = cli_output_path(output, OUTPUT_TEXT);
    else if (output && (cli_overwrites(output, &files) || !(text_ends(output, ".html") || text_ends(output, ".htm"))))
        return cli_misuse(command, "%s: the output's name must end in .html, and not be an input's", output);
    struct intern_table store = {0};
    struct error error;
    struct footprints sides[2];
    bool is_done = load_footprints(&loaded, &files, device, sides, &store, &error);
    if (is_done) {
        struct diffs diffs = diffs_of(sides[0], sides[1], &store.arena);
        struct terminal terminal = terminal_of(stdout);
        if (json)
            cli_print_json(diffs_json(diffs));
        else if (!prints_page)
            diffs_print(&terminal, diffs, most);
        if (output)
            is_done = write_page(&diffs.items[0], &files, output, &error);
    }
    intern_free(&store);
    return is_done ? 0 : cli_fail(&error);
}

const struct command diff_command = {
    .name = "diff",
    .usage = "BEFORE AFTER [--json] [-o diff.html]",
    .summary = "Show what changed the peak between two runs.",
    .run = run,
    .examples = {{"To see what a change did to the peak", "memprof diff main.bin snap.bin"}},
};
