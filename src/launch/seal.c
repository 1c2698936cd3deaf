#include "launch/seal.h"

#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/say.h"
#include "base/text.h"
#include "base/words.h"
#include "export/export.h"
#include "format/launch.h"
#include "format/spool_copy.h"
#include "import/import.h"
#include "launch/output_name.h"
#include "launch/survivors.h"
#include "profile/coverage.h"

bool seal_can_write_later(const char *output) {
    static const char *const own_streams[] = {"/dev/std", "/dev/fd/", "/proc/self/", NULL};
    if (text_is(output, "-") || text_starts_any(output, own_streams))
        return false;
    struct stat status;
    return stat(output, &status) != 0 || S_ISREG(status.st_mode);
}

/* A forked child has its parent's origin, and a process that has called exec has a spool for each program. */
static uint64_t key_of(const struct found_spool *spool) {
    return hash_step(hash_step(1, spool->origin_ns), spool->pid);
}

size_t seal_list_spools(struct sealing *sealing, bool waits, struct arena *arena) {
    struct found_spools present = spools_used(run_spools(sealing->run, arena));
    struct found_spools all = {.items = arena_array(arena, struct found_spool, present.count + sealing->sealed.count)};
    size_t waited_for = 0;
    vec_each (spool, &present) {
        if (map_get(&sealing->was_tried, key_of(spool)))
            continue;
        spool->is_running = survivors_still_include(sealing->run, spool->outer_pid);
        spool->is_due = !waits || !spool->is_running;
        if (!spool->is_due)
            waited_for++;
        all.items[all.count++] = *spool;
    }
    vec_each (spool, &sealing->sealed)
        all.items[all.count++] = *spool;
    spools_sort(&all);
    sealing->spools = all;
    return waited_for;
}

const char *seal_ending(struct child_result child, const struct found_spool *spool, const char *own_word,
                        struct arena *arena) {
    bool is_child = spool->outer_pid == (uint32_t)child.pid;
    if (is_child && WIFSIGNALED(child.status))
        return arena_format(arena, "was ended by signal %d (%s)", WTERMSIG(child.status),
                            strsignal(WTERMSIG(child.status)));
    if (is_child && child.status != 0)
        return arena_format(arena, "exited with status %d", WEXITSTATUS(child.status));
    if (spool->is_running)
        return "was still running when the recording ended";
    if (is_child)
        return "";
    return text_is(own_word, ENDING_UNSEEN) ? "did not reach its end" : own_word;
}

static struct draft *draft_of(const struct sealing *sealing, const struct found_spool *spool) {
    vec_each (draft, &sealing->drafts)
        if (draft->key == key_of(spool))
            return draft;
    return NULL;
}

static bool is_still_there(const struct draft *draft) {
    struct stat status;
    return draft->path && stat(draft->path, &status) == 0 && status.st_ino == draft->inode &&
           file_modified_ns(&status) == draft->modified_ns;
}

static bool holds_a_draft(const struct sealing *sealing, const char *path) {
    vec_each (draft, &sealing->drafts)
        if (draft->path && text_is(draft->path, path) && is_still_there(draft))
            return true;
    return false;
}

/* Returns the path, or NULL. A process's name can change as others come, so its draft may have had another. */
static const char *write_in_place_of_draft(const struct sealing *sealing, const struct found_spool *spool,
                                           const char *wanted, const struct profile *profile, struct arena *arena,
                                           struct error *error) {
    uint64_t others_since_ns = holds_a_draft(sealing, wanted) ? UINT64_MAX : sealing->start_unix_ns;
    struct claim claim = output_name_claim(wanted, others_since_ns, spool->pid, arena);
    bool written = snapshot_write(profile, claim.path, error);
    output_name_release(claim);
    if (!written)
        return NULL;
    struct draft *draft = draft_of(sealing, spool);
    if (draft) {
        if (is_still_there(draft) && !text_is(draft->path, claim.path))
            unlink(draft->path);
        free(draft->path);
        draft->path = NULL;
    }
    return claim.path;
}

/* Returns the snapshot's path, or NULL. */
static const char *save(const struct sealing *sealing, const struct found_spool *spool, struct profile *profile,
                        struct arena *arena, struct error *error) {
    const char *ending = seal_ending(sealing->child, spool, profile_text(profile, profile->ending), arena);
    profile->ending = profile_add_text(profile, ending);
    watch_write_trace(sealing->watch, &sealing->spools, spool, profile, arena);
    const char *wanted = output_name(sealing->output, &sealing->spools, spool, arena);
    const char *path = write_in_place_of_draft(sealing, spool, wanted, profile, arena, error);
    if (!path)
        return NULL;
    run_delete_spool(sealing->run, spool);
    if (path != wanted)
        say("%s was written by something else while this program ran, and is kept", wanted);
    return path;
}

static void mark_as_draft(const struct found_spool *spool, struct profile *profile, struct arena *arena) {
    const char *ending = child_was_told_to_end() ? "had been told to end, and had not yet, when this was written"
                                                 : "had not ended when this was written";
    profile->ending = profile_add_text(profile, ending);
    char name[PATH_MAX];
    if (realpath(spool->path, name))
        profile_warn(profile, "if memprof was killed with the job, what came later is in %s on %s",
                     words_quoted(name, arena), profile_text(profile, profile->host));
}

static void note_draft(struct sealing *sealing, const struct found_spool *spool, const char *path) {
    struct stat status;
    if (stat(path, &status) != 0)
        return;
    if (!draft_of(sealing, spool))
        vec_push(&sealing->drafts, (struct draft){.key = key_of(spool)});
    *draft_of(sealing, spool) = (struct draft){.key = key_of(spool),
                                               .path = xformat("%s", path),
                                               .inode = status.st_ino,
                                               .modified_ns = file_modified_ns(&status),
                                               .is_complete = !spool->is_running};
}

void seal_draft(struct sealing *sealing, const struct found_spool *spool, struct arena *arena) {
    const struct draft *earlier = draft_of(sealing, spool);
    if (earlier && earlier->is_complete && is_still_there(earlier))
        return;
    const char *wanted = output_name(sealing->output, &sealing->spools, spool, arena);
    struct profile profile;
    struct error error;
    if (!seal_can_write_later(wanted) || !import_file(spool->path, &profile, &error))
        return;
    const char *own_word = profile_text(&profile, profile.ending);
    if (spool->is_running)
        mark_as_draft(spool, &profile, arena);
    else
        profile.ending = profile_add_text(&profile, seal_ending(sealing->child, spool, own_word, arena));
    const char *path = write_in_place_of_draft(sealing, spool, wanted, &profile, arena, &error);
    if (path)
        note_draft(sealing, spool, path);
    profile_free(&profile);
}

/* A name under which the spool will still be there when we have ended, or NULL. One that has none is copied. */
static const char *lasting_path(const struct run *run, const struct found_spool *spool, struct arena *arena,
                                struct error *error) {
    char name[PATH_MAX];
    if (realpath(spool->path, name))
        return arena_format(arena, "%s", name);
    struct spool_copy copy;
    char folder[PATH_MAX];
    if (!launch_make_run_folder(run->options.spool_dir, folder, error) || !spool_copy_file(&copy, spool->path, error))
        return NULL;
    const char *path = arena_format(arena, "%s/%u" LAUNCH_SPOOL_SUFFIX, folder, spool->pid);
    bool is_saved = file_save(path, copy.header, copy.size_bytes, error);
    spool_copy_free(&copy);
    return is_saved ? path : NULL;
}

const char *seal_spool(struct sealing *sealing, const struct found_spool *spool, struct profile *profile,
                       struct arena *arena) {
    map_put(&sealing->was_tried, key_of(spool), 1);
    vec_push(&sealing->sealed,
             (struct found_spool){.pid = spool->pid, .rank = spool->rank, .origin_ns = spool->origin_ns});
    struct error error;
    if (import_file(spool->path, profile, &error)) {
        const char *path = save(sealing, spool, profile, arena, &error);
        if (path)
            return path;
        profile_free(profile);
    }
    say("%s", error.text);
    const char *kept = lasting_path(sealing->run, spool, arena, &error);
    if (kept)
        say("the recording is kept. Save it with: memprof export %s --format snapshot -o FILE",
            words_quoted(kept, arena));
    else
        say("the recording is lost, since its spool cannot be kept either: %s", error.text);
    return NULL;
}

void seal_free(struct sealing *sealing) {
    vec_each (draft, &sealing->drafts)
        free(draft->path);
    vec_free(&sealing->drafts);
    vec_free(&sealing->sealed);
    map_free(&sealing->was_tried);
}
