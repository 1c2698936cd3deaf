#include "launch/output_name.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "format/launch.h"

static const char *fill(const char *pattern, const struct found_spool *spool, struct arena *arena) {
    struct buffer name = {0};
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    for (const char *at = pattern; *at; at++) {
        char letter = 0;
        if (at[0] == '%' && at[1] && strchr("rph%", at[1])) {
            at++;
            letter = *at;
        }
        if (letter == 'r')
            buffer_format(&name, "%lld", (long long)GREATER(spool->rank, 0));
        else if (letter == 'p')
            buffer_format(&name, "%u", spool->pid);
        else if (letter == 'h')
            buffer_format(&name, "%s", host);
        else
            buffer_format(&name, "%c", *at);
    }
    const char *text = arena_format(arena, "%s", buffer_string(&name));
    vec_free(&name);
    return text;
}

static const char *with_infix(const char *path, const char *infix, struct arena *arena) {
    const char *name = text_base_name(path), *dot = strrchr(name, '.');
    const char *extension = dot && dot > name ? dot : name + strlen(name);
    return arena_format(arena, "%.*s.%s%s", (int)(extension - path), path, infix, extension);
}

/* Inside a launcher, each rank has a memprof of its own, which cannot see the others. */
static bool is_one_of_many(void) {
    static const char *const sizes[] = {"WORLD_SIZE", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        const char *size = getenv(sizes[i]);
        if (size)
            return !text_is(size, "1");
    }
    return launch_rank() >= 0;
}

static const char *ranked_name(const char *pattern, const struct found_spools *all, const struct found_spool *spool,
                               struct arena *arena) {
    const char *name = fill(pattern, spool, arena);
    bool is_told_apart = strstr(pattern, "%r") || strstr(pattern, "%p");
    if (spool->rank < 0 || is_told_apart || (all->count == 1 && !is_one_of_many()))
        return name;
    return with_infix(name, arena_format(arena, "rank%lld", (long long)spool->rank), arena);
}

const char *output_name(const char *pattern, const struct found_spools *all, const struct found_spool *spool,
                        struct arena *arena) {
    const char *name = ranked_name(pattern, all, spool, arena);
    size_t earlier = 0;
    bool is_shared = spool->rank < 0 && all->count > 1 && !strstr(pattern, "%p");
    vec_each (other, all) {
        if (other == spool || !text_is(name, ranked_name(pattern, all, other, arena)))
            continue;
        /* A rank keeps its name; its workers, which start later, and a launcher, which has no rank, yield. */
        bool started_earlier = other < spool;
        if (spool->rank < 0 || (started_earlier && other->rank >= 0))
            is_shared = true;
        /* A process that has called exec has a spool for each program. */
        if (started_earlier && other->pid == spool->pid)
            earlier++;
    }
    if (!is_shared)
        return name;
    if (earlier)
        return with_infix(name, arena_format(arena, "%u-%zu", spool->pid, earlier + 1), arena);
    return with_infix(name, arena_format(arena, "%u", spool->pid), arena);
}

bool output_name_is_writable(const char *pattern, struct error *error) {
    if (text_is(pattern, "-"))
        return fail(error, "standard output is the program's, so `-` cannot be the output; name a file or a pipe");
    const char *mark = strchr(pattern, '%');
    if (!mark)
        return file_can_create(pattern, error);
    char *path = xformat("%.*s%d", (int)(mark - pattern), pattern, getpid());
    bool is_writable = file_can_create(path, error);
    free(path);
    return is_writable;
}

static const char *const dump_names[] = {
    [DUMP_FAILURE] = "failure", [DUMP_ABOVE] = "above", [DUMP_LATEST] = "latest", NULL};

const char *output_name_of_dump(const char *pattern, struct found_spool spool, enum dump_kind kind,
                                struct arena *arena) {
    struct found_spools alone = {.items = &spool, .count = 1};
    return with_infix(output_name(pattern, &alone, &spool, arena),
                      arena_format(arena, "%u.%s", spool.pid, dump_names[kind]), arena);
}

bool output_name_is_dump(const char *name) {
    for (const char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.')) {
        const char *after_pid = dot + 1 + strspn(dot + 1, "0123456789");
        if (after_pid > dot + 1 && *after_pid == '.' && text_starts_any(after_pid + 1, dump_names))
            return true;
    }
    return false;
}

/* Locks the file's folder, so that two recordings that end together take turns. Some file systems cannot lock. */
static int lock_folder(const char *path, struct arena *arena) {
    int folder = open(arena_format(arena, "%.*s.", (int)(text_base_name(path) - path), path), O_RDONLY | O_CLOEXEC);
    for (int tries = 0; tries < 500; tries++) {
        if (flock(folder, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
            break;
        clock_sleep_ns(10 * NS_PER_MS);
    }
    return folder;
}

struct claim output_name_claim(const char *path, uint64_t start_unix_ns, uint32_t pid, struct arena *arena) {
    struct claim claim = {.path = path, .lock = lock_folder(path, arena)};
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return claim;
    uint64_t written_ns = file_modified_ns(&status);
    if (written_ns > start_unix_ns && written_ns <= clock_read_ns(CLOCK_REALTIME))
        claim.path = with_infix(path, arena_format(arena, "%u", pid), arena);
    return claim;
}

void output_name_release(struct claim claim) {
    if (claim.lock >= 0)
        close(claim.lock);
}
