#include "launch/seal.h"

#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/say.h"
#include "base/words.h"
#include "export/export.h"
#include "import/import.h"
#include "launch/output_name.h"
#include "launch/program.h"

/* NULL if the process ended normally, or if that is not known. */
static const char *describe_ending(struct child_result child, const struct found_spool *spool, struct arena *arena) {
    bool is_child = spool->pid == (uint32_t)child.pid;
    if (is_child && WIFSIGNALED(child.status))
        return arena_format(arena, "was ended by signal %d (%s)", WTERMSIG(child.status),
                            strsignal(WTERMSIG(child.status)));
    if (is_child && child.status != 0)
        return arena_format(arena, "exited with status %d", WEXITSTATUS(child.status));
    if (program_still_runs(spool->pid))
        return "was still running when the recording ended";
    return NULL;
}

/* Returns the snapshot's path, or NULL. */
static const char *save(const struct sealing *sealing, const struct found_spool *spool, struct profile *profile,
                        struct arena *arena, struct error *error) {
    const char *ending = describe_ending(sealing->child, spool, arena);
    if (ending)
        profile->ending = profile_add_text(profile, ending);
    watch_write_trace(sealing->watch, &sealing->spools, spool, profile, arena);
    const char *wanted = output_name(sealing->output, &sealing->spools, spool, arena);
    struct claim claim = output_name_claim(wanted, sealing->start_unix_ns, spool->pid, arena);
    bool written = snapshot_write(profile, claim.path, error);
    output_name_release(claim);
    if (!written)
        return NULL;
    unlink(spool->path);
    if (claim.path != wanted)
        say("%s was written by something else while this program ran, and is kept", wanted);
    return claim.path;
}

const char *seal_spool(const struct sealing *sealing, const struct found_spool *spool, struct profile *profile,
                       struct arena *arena) {
    struct error error;
    if (import_file(spool->path, profile, &error)) {
        const char *path = save(sealing, spool, profile, arena, &error);
        if (path)
            return path;
        profile_free(profile);
    }
    say("%s", error.text);
    say("the recording is kept. Save it with: memprof export %s --format snapshot -o FILE",
        words_quoted(spool->path, arena));
    return NULL;
}
