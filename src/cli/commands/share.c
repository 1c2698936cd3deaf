#include "share/share.h"
#include "cli/cli.h"
#include "cli/inputs.h"

static int run(const struct command *command, int count, char **arguments) {
    struct loaded loaded = {0};
    struct destination destination = share_destination();
    const struct flag flags[] = {
        {"to", 0, "DEST", "a folder, or a command with {file} and perhaps {name} (default: $MEMPROF_SHARE_TO)",
         &destination.to},
        {"url", 0, "TEMPLATE", "where {name} can then be read (default: $MEMPROF_SHARE_URL)", &destination.url},
        {0},
    };
    struct words files = cli_parse(command, flags, false, count, arguments);
    if (!files.count)
        return cli_misuse(command, "which file? Give a recording, such as the snap.bin that `memprof record` writes");
    if (!destination.to)
        return cli_misuse(command, "say where with --to; there is no default destination");
    struct error error;
    if (!load_run(&loaded, &files, &error))
        return cli_fail(&error);
    profile_say_warnings(&loaded.profile);
    const char *link = NULL;
    bool sent = share_profile(&loaded.profile, files.items[0], destination, &link, &loaded.arena, &error);
    if (link)
        puts(link);
    loaded_free(&loaded);
    return sent ? 0 : cli_fail(&error);
}

const struct command share_command = {
    .name = "share",
    .usage = "FILE --to DEST [--url TEMPLATE]",
    .summary = "Upload a recording's trace, and print its Perfetto link.",
    .run = run,
    .examples = {{"To upload it with a command of your own",
                  "memprof share snap.bin --to 'aws s3 cp {file} s3://traces/{name}' --url "
                  "'https://traces.example.org/{name}'"}},
};
