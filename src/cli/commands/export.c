#include "export/export.h"
#include "analysis/usage/peak.h"
#include "base/terminal.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/cli.h"
#include "cli/inputs.h"

static const char *format_choice(size_t index) {
    return index < exporter_count ? exporters[index].name : NULL;
}

static int unknown_format(const struct command *command, const char *format) {
    int status = format ? cli_misuse(command, "%s is not a format", format)
                        : cli_misuse(command, "choose a format with --format");
    struct terminal terminal = terminal_of(stderr);
    terminal_print(&terminal, "\n--format takes one of:\n");
    for (size_t i = 0; i < exporter_count; i++)
        terminal_print(&terminal, "  %-8s  %s\n", exporters[i].name, exporters[i].summary);
    return status;
}

static void warn_of_timeline(const struct profile *profile) {
    if (profile->dropped_entries || profile->pauses.count)
        say("warning: other tools see only the timeline, which covers a part of the run; its peak and counts may be "
            "lower than the whole run's");
    if (profile->peak_reset_ns > profile->history_start_ns)
        say("warning: the timeline starts before the program reset its peak, at %s; other tools may show an earlier "
            "and higher peak",
            units_duration(profile->peak_reset_ns).text);
}

static void warn_of_devices(const struct profile *profile) {
    size_t count = 0;
    vec_each (device, &profile->devices)
        count += device->holders.count > 0;
    const struct device *shown = device_to_show(profile);
    if (count > 1 && shown)
        say("warning: pprof adds up the %zu devices; to see one, give it -tagfocus='device=^%s$'", count,
            device_label(shown->kind, shown->index).text);
}

static int run(const struct command *command, int count, char **arguments) {
    struct loaded loaded = {0};
    const char *format = NULL, *output = NULL;
    const struct flag flags[] = {
        {"format", 'f', "FORMAT", "snapshot, pickle, chrome, sqlite, csv, folded or pprof", &format,
         .choice = format_choice},
        {"output", 'o', "FILE", "where to write it; - is standard output", &output},
        SITE_FLAGS(&loaded),
        {0},
    };
    struct words files = cli_parse(command, flags, false, count, arguments);
    size_t index;
    if (!files.count)
        return cli_misuse(command, "which file? Give a recording, such as the snap.bin that `memprof record` writes");
    if (!output)
        return cli_misuse(command, "name the output with -o");
    if (!format || !cli_find_choice(format_choice, format, &index))
        return unknown_format(command, format);
    const struct exporter *exporter = &exporters[index];
    if (exporter->is_gzip && cli_is_named_as_packed(output) && !text_ends(output, ".gz"))
        return cli_misuse(command, "a %s export is compressed with gzip; write it without the `%s`", format,
                          strrchr(output, '.'));
    if (!exporter->is_gzip && cli_is_named_as_packed(output))
        return cli_misuse(command, "exports are not compressed; write it without the `%s`, and then compress that",
                          strrchr(output, '.'));
    enum output_content content = exporter->is_text ? OUTPUT_TEXT : OUTPUT_BINARY;
    output = cli_output_path(output, exporter->is_gzip ? OUTPUT_GZIP : content);
    if (cli_overwrites(output, &files))
        return cli_misuse(command, "%s is the input; name another output", output);

    struct error error;
    if (!load_run(&loaded, &files, &error))
        return cli_fail(&error);
    profile_say_warnings(&loaded.profile);
    if (exporter->only_timeline)
        warn_of_timeline(&loaded.profile);
    if (exporter->adds_devices)
        warn_of_devices(&loaded.profile);
    bool written = exporter->write(&loaded.profile, &loaded.sites, output, &error);
    loaded_free(&loaded);
    return written ? 0 : cli_fail(&error);
}

const struct command export_command = {
    .name = "export",
    .usage = "FILE --format FORMAT -o OUT",
    .summary = "Convert a recording for another tool.",
    .details = "pickle is for PyTorch's memory viewer, chrome for Perfetto, folded for flame graphs of the peak, and "
               "pprof for `go tool pprof`.",
    .run = run,
    .examples = {{"To write a trace that Perfetto opens", "memprof export snap.bin --format chrome -o trace.json"}},
};
