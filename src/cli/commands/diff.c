#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/many.h"
#include "render/render.h"
#include "report/answers_json.h"

static void print_change(const struct change *change, struct arena *arena) {
    printf("%11s %7s %11s %11s  %s\n", change_text(change, arena), change_ratio_text(change, arena),
           units_bytes(change->before_bytes).text, units_bytes(change->after_bytes).text, change->site);
}

static void print_diff(const struct diff *diff, size_t most, struct arena *arena) {
    printf("%s\n\n%11s %7s %11s %11s  site\n", diff_headline(diff, arena), "change", "ratio", "before", "after");
    struct change rest = {arena_format(arena, "%zu more sites", diff->count - most)};
    for (size_t i = 0; i < diff->count; i++) {
        if (i < most)
            print_change(&diff->items[i], arena);
        else
            rest = (struct change){rest.site, rest.before_bytes + diff->items[i].before_bytes,
                                   rest.after_bytes + diff->items[i].after_bytes};
    }
    if (diff->count > most)
        print_change(&rest, arena);
    putchar('\n');
    vec_each (change, diff)
        if (change->stands_out)
            puts(diff_remark(diff, change, arena));
}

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
        {"output", 'o', "FILE", "also write a page (.html), of the fullest device", &output},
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
    if (output && (cli_overwrites(output, &files) || !(text_ends(output, ".html") || text_ends(output, ".htm"))))
        return cli_misuse(command, "%s: the output's name must end in .html, and not be an input's", output);
    struct arena arena = {0};
    struct error error;
    struct footprints before, after;
    bool done = load_footprints(&loaded, files.items[0], device, &before, &arena, &error) &&
                load_footprints(&loaded, files.items[1], device, &after, &arena, &error);
    if (done) {
        struct diffs diffs = diffs_of(before, after, &arena);
        if (json)
            cli_print_json(diffs_json(diffs));
        for (size_t i = 0; !json && i < diffs.count; i++) {
            if (diffs.count > 1)
                printf("%s%s: ", i ? "\n" : "",
                       device_label(diffs.items[i].after.kind, diffs.items[i].after.index).text);
            print_diff(&diffs.items[i], most, &arena);
        }
        done = !output || write_page(diffs.items, &files, output, &error);
    }
    arena_free(&arena);
    return done ? 0 : cli_fail(&error);
}

const struct command diff_command = {"diff", "BEFORE AFTER [--json] [-o diff.html]",
                                     "Show which sites changed the peak.", NULL, run};
