#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/cli.h"
#include "cli/link.h"
#include "cli/upload.h"
#include "export/export.h"
#include "format/launch.h"

/* Under its final name, since `curl -T` and `aws s3 cp` take that from the file when they are given a folder. */
static bool upload(struct loaded *loaded, const char *command, const char *name, struct error *error) {
    struct arena *arena = &loaded->sites.arena;
    char folder[PATH_MAX];
    if (!launch_make_run_folder(NULL, folder, error))
        return false;
    const char *path = arena_format(arena, "%s/%s", folder, name);
    bool sent =
        chrome_write(&loaded->profile, &loaded->sites, path, error) && upload_run(command, path, name, arena, error);
    unlink(path);
    rmdir(folder);
    return sent;
}

static bool copy_to(struct loaded *loaded, const char *folder, const char *name, struct error *error) {
    struct stat status;
    if (stat(folder, &status) != 0 || !S_ISDIR(status.st_mode))
        return fail(error, "--to is neither a folder that exists nor a command with {file} in it");
    return chrome_write(&loaded->profile, &loaded->sites, arena_format(&loaded->sites.arena, "%s/%s", folder, name),
                        error);
}

static int run(const struct command *command, int count, char **arguments) {
    struct loaded loaded = {0};
    const char *to = getenv("MEMPROF_SHARE_TO"), *url = getenv("MEMPROF_SHARE_URL");
    const struct flag flags[] = {
        {"to", 0, "DEST", "a folder, or a command with {file} and perhaps {name} (default: $MEMPROF_SHARE_TO)", &to},
        {"url", 0, "TEMPLATE", "where {name} can then be read (default: $MEMPROF_SHARE_URL)", &url},
        {0},
    };
    struct words files = cli_parse(command, flags, false, count, arguments);
    if (!files.count)
        return cli_misuse(command, "which file?");
    if (!to || !*to)
        return cli_misuse(command, "say where with --to; there is no default destination");
    if (url && !strstr(url, "{name}"))
        return cli_misuse(command, "--url needs {name}, as in https://example.org/traces/{name}");
    struct error error;
    if (!cli_load(&loaded, &files, &error))
        return cli_fail(&error);
    cli_say_warnings(&loaded.profile);
    struct arena *arena = &loaded.sites.arena;
    const char *file = link_safe_name(text_base_name(files.items[0]), arena);
    const char *name = arena_format(arena, "%s_%s_%s%s", link_user(arena), link_uuid(arena), file,
                                    text_ends(file, ".json") ? "" : ".json");
    bool sent = strstr(to, "{file}") ? upload(&loaded, to, name, &error) : copy_to(&loaded, to, name, &error);
    if (sent)
        cli_say("shared %s%s", name, url ? "" : "; give --url to get a link");
    if (sent && url)
        puts(link_to_perfetto(link_fill(url, "{name}", name, arena), arena));
    cli_unload(&loaded);
    return sent ? 0 : cli_fail(&error);
}

const struct command share_command = {"share", "FILE --to DEST [--url TEMPLATE]",
                                      "Upload the trace, and print its Perfetto link.", NULL, run};
