#include "launch/examine.h"

#include <stdio.h>
#include <unistd.h>

#include "import/import.h"
#include "launch/child.h"
#include "launch/probe.h"
#include "launch/spools.h"

struct attempt {
    const struct run *run;
    const char *backend;
};

static void prepare_probe(const void *context) {
    const struct attempt *attempt = context;
    run_prepare_child(attempt->run);
    setenv(PROBE_VARIABLE, attempt->backend, 1);
}

/* Whether the spool has the probe's allocation. Adds its warnings to the list. */
static bool read_spool(const char *path, struct words *warnings, struct arena *arena) {
    struct profile profile;
    struct error error;
    if (!import_file(path, &profile, &error))
        return false;
    bool was_recorded = false;
    vec_each (device, &profile.devices)
        if (device->figures.peak_bytes == PROBE_BYTES)
            was_recorded = true;
    vec_each (warning, &profile.warnings)
        vec_push(warnings, arena_format(arena, "%s", profile_text(&profile, *warning)));
    profile_free(&profile);
    return was_recorded;
}

struct examination examine_runtime(struct run *run, const char *backend) {
    static const char *const arguments[] = {"/proc/self/exe", "doctor", NULL};
    struct attempt attempt = {.run = run, .backend = backend};
    /* What the caller has printed must come before the probe's lines. */
    fflush(stdout);
    struct examination examination = {.exit_code = child_exit_code(child_run(arguments, prepare_probe, &attempt))};
    struct words warnings = {0};
    struct found_spools spools = spools_in(run->folder, &run->arena);
    vec_each (spool, &spools) {
        if (read_spool(spool->path, &warnings, &run->arena))
            examination.was_recorded = true;
        unlink(spool->path);
    }
    examination.warnings.items = arena_copy(&run->arena, warnings.items, warnings.count * sizeof *warnings.items);
    examination.warnings.count = warnings.count;
    vec_free(&warnings);
    return examination;
}
