#include "format/launch.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/text.h"
#include "base/units.h"

static const struct {
    const char *backend, *variable;
    bool (*is_chosen)(const char *list, const char *name);
    bool is_list;
} announcements[] = {
    {"cuda", "CUDA_INJECTION64_PATH", launch_backend_chosen, false},
    {"cuda", "NVTX_INJECTION64_PATH", launch_ranges_chosen, false},
    {"opencl", "OPENCL_LAYERS", launch_backend_chosen, true},
};

static bool is_local(const char *folder) {
    static const unsigned long remote[] = {
        0x6969,     /* NFS */
        0x0bd00bd0, /* Lustre */
        0x47504653, /* GPFS */
        0x19830326, /* BeeGFS */
        0x00c36400, /* Ceph */
        0xff534d42, /* CIFS */
        0xfe534d42, /* SMB2 */
        0x65735546, /* FUSE */
        0x01021997, /* 9P */
        0x5346414f, /* AFS */
        0xaad7aaea, /* PanFS */
        0x18031977, /* WekaFS */
    };
    struct statfs status;
    if (!folder || access(folder, W_OK | X_OK) != 0 || statfs(folder, &status) != 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(remote); i++)
        if (((unsigned long)status.f_type & 0xffffffff) == remote[i])
            return false;
    return true;
}

const char *launch_spool_parent(const char *chosen) {
    if (!chosen)
        chosen = getenv(LAUNCH_SPOOL_DIR);
    if (chosen && *chosen)
        return chosen;
    /* /dev/shm comes last: containers keep it small, and data loaders need it. */
    const char *candidates[] = {getenv("TMPDIR"), "/tmp", "/var/tmp", "/dev/shm"};
    for (size_t i = 0; i < COUNT_OF(candidates); i++)
        if (is_local(candidates[i]))
            return candidates[i];
    return NULL;
}

static bool fail_in(const char *parent, int failure, struct error *error) {
    return fail(error, "cannot keep a spool in %s: %s", parent, strerror(failure));
}

bool launch_make_run_folder(const char *chosen, char folder[PATH_MAX], struct error *error) {
    const char *parent = launch_spool_parent(chosen);
    if (!parent)
        return fail(error,
                    "no temporary folder is both local and writable; name one with --spool-dir or " LAUNCH_SPOOL_DIR);
    char absolute[PATH_MAX];
    if (!realpath(parent, absolute))
        return fail_in(parent, errno, error);
    /* The names of the spools need room too. */
    if (snprintf(folder, PATH_MAX, "%s/memprof-%u-XXXXXX", absolute, getuid()) >= PATH_MAX - 64)
        return fail_in(parent, ENAMETOOLONG, error);
    if (!mkdtemp(folder))
        return fail_in(parent, errno, error);
    return true;
}

static bool list_has(const char *list, const char *item, const char *separators) {
    while (*list) {
        size_t length = strcspn(list, separators);
        if (length == strlen(item) && strncmp(list, item, length) == 0)
            return true;
        list += length;
        if (*list)
            list++;
    }
    return false;
}

bool launch_backend_chosen(const char *list, const char *name) {
    return !list || !*list || list_has(list, name, ", ");
}

bool launch_backend_built(const char *name) {
    return launch_backend_chosen(MEMPROF_BACKENDS, name);
}

bool launch_ranges_chosen(const char *list, const char *name) {
    return launch_backend_chosen(list, name) || text_is(list, "none");
}

void launch_add(const char *variable, const char *item, bool first) {
    const char *old = getenv(variable);
    if (!old || !*old) {
        setenv(variable, item, 1);
        return;
    }
    if (list_has(old, item, ":"))
        return;
    char *joined;
    if (asprintf(&joined, "%s:%s", first ? item : old, first ? old : item) < 0)
        return;
    setenv(variable, joined, 1);
    free(joined);
}

void launch_announce(const char *library, const char *backends) {
    for (size_t i = 0; i < COUNT_OF(announcements); i++) {
        if (!announcements[i].is_chosen(backends, announcements[i].backend) ||
            !launch_backend_built(announcements[i].backend))
            continue;
        if (announcements[i].is_list)
            launch_add(announcements[i].variable, library, false);
        else
            setenv(announcements[i].variable, library, 0);
    }
}

bool launch_is_hook(const char *assignment) {
    for (size_t i = 0; i < COUNT_OF(announcements); i++)
        if (text_starts(assignment, announcements[i].variable))
            return true;
    return text_starts(assignment, "LD_PRELOAD=") || text_starts(assignment, LAUNCH_RUN_FOLDER "=");
}

/* Slurm calls a batch script, and the only task of a step, task 0. All that they start would inherit that. */
static bool is_lone_slurm_task(void) {
    const char *tasks = secure_getenv("SLURM_STEP_NUM_TASKS");
    return tasks ? text_is(tasks, "1") : secure_getenv("SLURM_JOB_ID") != NULL;
}

int64_t launch_rank(void) {
    /* torchrun's comes first: under Slurm, it starts many ranks inside one task. */
    static const char *const variables[] = {"RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"};
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        if (text_is(variables[i], "SLURM_PROCID") && is_lone_slurm_task())
            continue;
        const char *text = secure_getenv(variables[i]);
        uint64_t rank;
        if (text && units_parse_count(text, &rank) && rank <= INT32_MAX)
            return (int64_t)rank;
    }
    return -1;
}

void launch_job(char *job, size_t size) {
    static const char *const variables[] = {"WORLD_SIZE",
                                            "OMPI_COMM_WORLD_SIZE",
                                            "PMI_SIZE",
                                            "MASTER_PORT",
                                            "SLURM_JOB_ID",
                                            "SLURM_STEP_ID",
                                            "TORCHELASTIC_RESTART_COUNT",
                                            "TORCHELASTIC_RUN_ID",
                                            "PMIX_NAMESPACE"};
    job[0] = '\0';
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *value = secure_getenv(variables[i]);
        size_t used = strlen(job);
        if (value)
            snprintf(job + used, size - used, "%s%s=%s", used ? " " : "", variables[i], value);
    }
}
