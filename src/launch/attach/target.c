#include "launch/attach/target.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/text.h"
#include "base/units.h"
#include "launch/program.h"

struct status_field target_status(pid_t thread, const char *key) {
    struct status_field field = {""};
    char path[64], line[256];
    snprintf(path, sizeof path, "/proc/%d/status", thread);
    FILE *file = fopen(path, "re");
    if (!file)
        return field;
    size_t length = strlen(key);
    while (fgets(line, sizeof line, file)) {
        if (!text_starts(line, key) || line[length] != ':')
            continue;
        const char *value = line + length + 1;
        value += strspn(value, " \t");
        snprintf(field.text, sizeof field.text, "%.*s", (int)strcspn(value, "\n"), value);
        break;
    }
    fclose(file);
    return field;
}

static long status_number(pid_t thread, const char *key) {
    return strtol(target_status(thread, key).text, NULL, 10);
}

bool target_read(pid_t pid, uint64_t address, void *bytes, size_t size) {
    struct iovec to = {bytes, size}, from = {(void *)(uintptr_t)address, size};
    return process_vm_readv(pid, &to, 1, &from, 1, 0) == (ssize_t)size;
}

/* ---- Its memory ---- */

/* A line is `START-END PERMISSIONS OFFSET DEVICE INODE PATH`. */
static struct mapping parse_mapping(char *line, struct arena *arena) {
    struct mapping mapping = {0};
    char *at = line;
    mapping.start = strtoull(at, &at, 16);
    mapping.end = strtoull(at + 1, &at, 16);
    mapping.is_executable = at[3] == 'x';
    mapping.is_inaccessible = text_starts(at, " ---");
    mapping.offset = strtoull(at + strlen(" rwxp"), &at, 16);
    for (int skipped = 0; skipped < 2; skipped++) {
        at += strspn(at, " ");
        at += strcspn(at, " \n");
    }
    at += strspn(at, " ");
    mapping.path = arena_format(arena, "%.*s", (int)strcspn(at, "\n"), at);
    return mapping;
}

struct mappings target_mappings(pid_t pid, struct arena *arena) {
    struct mappings mappings = {0};
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/maps", pid);
    FILE *file = fopen(path, "re");
    if (!file)
        return mappings;
    char *line = NULL;
    size_t room = 0;
    while (getline(&line, &room, file) > 0)
        vec_push(&mappings, parse_mapping(line, arena));
    free(line);
    fclose(file);
    return mappings;
}

const struct mapping *mapping_at(const struct mappings *mappings, uint64_t address) {
    size_t count = vec_count_up_to(mappings, start, address);
    return count && address < mappings->items[count - 1].end ? &mappings->items[count - 1] : NULL;
}

const struct mapping *mapping_named(const struct mappings *mappings, const char *prefix) {
    vec_each (mapping, mappings)
        if (text_starts(text_base_name(mapping->path), prefix))
            return mapping;
    return NULL;
}

bool target_sees(const struct target *target, const char *path) {
    char inside[PATH_MAX + 64];
    snprintf(inside, sizeof inside, "/proc/%d/root%s", target->pid, path);
    struct stat ours, theirs;
    return stat(path, &ours) == 0 && stat(inside, &theirs) == 0 && ours.st_dev == theirs.st_dev &&
           ours.st_ino == theirs.st_ino;
}

/* ---- Whether it may be entered ---- */

/* 0 on a system without Yama. */
static int yama_scope(void) {
    FILE *file = fopen("/proc/sys/kernel/yama/ptrace_scope", "re");
    if (!file)
        return 0;
    int digit = fgetc(file);
    fclose(file);
    return digit - '0';
}

bool target_fail_as_forbidden(const struct target *target, struct error *error) {
    enum { NEVER = 3 };
    int scope = yama_scope();
    if (scope == NEVER)
        return fail(error, "this system lets no process enter another (kernel.yama.ptrace_scope is 3); start the job "
                           "with `memprof record`");
    if (scope > 0 && getuid() != 0)
        return fail(error,
                    "this system lets only root enter a running process (kernel.yama.ptrace_scope is %d); run `sudo "
                    "memprof attach %d`, or start the job with `memprof record`",
                    scope, target->pid);
    return fail(error,
                "the system does not let memprof trace process %d. Either it has more privileges than memprof, or has "
                "made itself undumpable, or this is a container that needs `--cap-add SYS_PTRACE`",
                target->pid);
}

static bool check_state(const struct target *target, struct error *error) {
    pid_t pid = target->pid;
    long tracer = status_number(pid, "TracerPid");
    char state = target_status(pid, "State").text[0];
    if (tracer)
        return fail(error, "process %d is being traced by process %ld (%s); end that first", pid, tracer,
                    program_status((uint32_t)tracer).name);
    if (state == 'T')
        return fail(error, "process %d is stopped; let it go on first, with `kill -CONT %d`", pid, pid);
    if (state == 'Z')
        return fail(error, "the first thread of process %d has ended, so it cannot be looked into", pid);
    /* A filter cannot be read, and may kill a process that starts a thread. One that we have too allows all we do. */
    bool has_own_filter = status_number(pid, "Seccomp") > status_number(getpid(), "Seccomp") ||
                          status_number(pid, "Seccomp_filters") > status_number(getpid(), "Seccomp_filters");
    if (has_own_filter || status_number(pid, "Seccomp") == 1)
        return fail(error,
                    "process %d is in a seccomp sandbox that memprof is not in, which might kill it for what memprof "
                    "does there. If that is a container's, run memprof inside it",
                    pid);
    if (strstr(target_status(pid, "x86_Thread_features").text, "shstk"))
        return fail(error, "process %d has shadow stacks, which would take memprof's entry for an attack", pid);
    return true;
}

static bool check_owner(struct target *target, struct error *error) {
    target->uid = (uid_t)status_number(target->pid, "Uid");
    target->gid = (gid_t)status_number(target->pid, "Gid");
    if (target->uid != getuid() && getuid() != 0)
        return fail(error, "process %d belongs to another user", target->pid);
    char path[64];
    struct stat status;
    snprintf(path, sizeof path, "/proc/%d/root", target->pid);
    if (stat(path, &status) != 0)
        return target_fail_as_forbidden(target, error);
    return true;
}

bool target_find(struct target *target, const char *typed, struct error *error) {
    uint64_t pid;
    if (!units_parse_count(typed, &pid) || !pid || pid > INT_MAX)
        return fail(error, "`%s` is not a process id", typed);
    struct process_status status = program_status((uint32_t)pid);
    if (!status.runs)
        return fail(error, "there is no process %s", typed);
    *target = (struct target){.pid = (pid_t)pid};
    memcpy(target->name, status.name, sizeof target->name);
    long leader = status_number(target->pid, "Tgid");
    if (leader != target->pid)
        return fail(error, "%s is a thread of process %ld; attach to that", typed, leader);
    return check_state(target, error) && check_owner(target, error);
}
