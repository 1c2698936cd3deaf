#include "share/share.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/say.h"
#include "base/text.h"
#include "export/export.h"
#include "format/launch.h"
#include "share/link.h"
#include "share/upload.h"

/* The temporary file has the final name, since `curl -T` and `aws s3 cp` use that when they are given a folder. */
static bool upload(const struct profile *profile, const char *command, const char *name, struct arena *arena,
                   struct error *error) {
    char folder[PATH_MAX];
    if (!launch_make_run_folder(NULL, folder, error))
        return false;
    const char *path = arena_format(arena, "%s/%s", folder, name);
    bool sent = chrome_write(profile, NULL, path, error) && upload_run(command, path, name, arena, error);
    unlink(path);
    rmdir(folder);
    return sent;
}

static bool copy_to(const struct profile *profile, const char *folder, const char *name, struct arena *arena,
                    struct error *error) {
    struct stat status;
    if (stat(folder, &status) != 0 || !S_ISDIR(status.st_mode))
        return fail(error, "--to is neither a folder that exists nor a command with {file} in it");
    return chrome_write(profile, NULL, arena_format(arena, "%s/%s", folder, name), error);
}

static const char *setting(const char *variable) {
    const char *text = getenv(variable);
    return text && *text ? text : NULL;
}

struct destination share_destination(void) {
    return (struct destination){setting("MEMPROF_SHARE_TO"), setting("MEMPROF_SHARE_URL")};
}

bool share_profile(const struct profile *profile, const char *file, struct destination destination, const char **link,
                   struct arena *arena, struct error *error) {
    if (destination.url && !strstr(destination.url, "{name}"))
        return fail(error, "the URL needs {name}, as in https://example.org/traces/{name}");
    file = link_safe_name(text_base_name(file), arena);
    const char *name = arena_format(arena, "%s_%s_%s%s", link_user(arena), link_uuid(arena), file,
                                    text_ends(file, ".json") ? "" : ".json");
    bool is_command = strstr(destination.to, "{file}") != NULL;
    bool sent = is_command ? upload(profile, destination.to, name, arena, error)
                           : copy_to(profile, destination.to, name, arena, error);
    if (!sent)
        return false;
    say("shared %s%s", name, destination.url ? "" : "; with --url or MEMPROF_SHARE_URL you get a link");
    if (destination.url)
        *link = link_to_perfetto(link_fill(destination.url, "{name}", name, arena), arena);
    return true;
}
