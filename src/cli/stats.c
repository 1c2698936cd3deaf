#include "base/units.h"
#include "cli/cli.h"
#include "cli/summary.h"
#include "export/stats_json.h"

static int run(const struct command *command, int count, char **arguments) {
    struct loaded loaded = {0};
    const char *json = NULL, *top = "10", *stacks = NULL;
    const struct flag flags[] = {
        {"json", 0, NULL, "print every figure as JSON, in bytes and nanoseconds", &json},
        {"top", 0, "N", "list N sites (default: 10)", &top},
        {"stacks", 0, NULL, "show each site's largest stack", &stacks},
        SITE_FLAGS(&loaded),
        {0},
    };
    struct words files = cli_parse(command, flags, false, count, arguments);
    uint64_t site_count;
    if (!files.count)
        return cli_misuse(command, "which file?");
    if (!units_parse_count(top, &site_count))
        return cli_misuse(command, "--top takes a whole number, not `%s`", top);
    struct error error;
    if (!cli_load(&loaded, &files, &error))
        return cli_fail(&error);

    if (json) {
        json_t *document = stats_json(&loaded.profile, &loaded.sites);
        json_dumpf(document, stdout, JSON_INDENT(1));
        json_decref(document);
        putchar('\n');
    } else {
        summary_print(stdout, &loaded.profile, &loaded.sites,
                      (struct summary_options){.site_count = site_count, .with_stacks = stacks});
        fputs("Next: memprof render", stdout);
        vec_each (file, &files)
            printf(" %s", cli_quoted(*file, &loaded.sites.arena));
        puts(" -o mem.html");
    }
    cli_unload(&loaded);
    return 0;
}

const struct command stats_command = {"stats", "FILE [--json]", "Print the peak and what held it.", NULL, run};
