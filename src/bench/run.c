#include "bench/run.h"

#include <signal.h>
#include <unistd.h>

#include "analysis/usage/peak.h"
#include "base/clock.h"
#include "base/numbers.h"
#include "base/say.h"
#include "base/text.h"
#include "base/units.h"
#include "export/export.h"
#include "import/import.h"
#include "launch/child.h"
#include "launch/run.h"
#include "render/render.h"
#include "share/share.h"

struct trial {
    const struct benchmark *benchmark;
    struct bench_result result;
    struct arena *arena;
    struct error error;
    struct profile profile;
    bool has_profile;
    uint64_t process_ns;
};

/* The table goes to stdout, so the program's own output must not. */
static void prepare_child(const void *run) {
    dup2(STDERR_FILENO, STDOUT_FILENO);
    run_prepare_child(run);
}

static bool is_richer(const struct profile *one, const struct profile *other) {
    const struct device *a = device_to_show(one), *b = device_to_show(other);
    uint64_t ones = a ? a->figures.peak_bytes : 0, others = b ? b->figures.peak_bytes : 0;
    return ones != others ? ones > others : one->spans.count > other->spans.count;
}

/* Of several processes, keeps that with the most memory, or else the most ranges. */
static bool keep_richest(struct trial *trial, const char *path) {
    struct profile profile;
    if (!import_file(path, &profile, &trial->error))
        return false;
    bool replaces = !trial->has_profile || is_richer(&profile, &trial->profile);
    if (trial->has_profile)
        profile_free(replaces ? &trial->profile : &profile);
    trial->profile = replaces ? profile : trial->profile;
    return trial->has_profile = true;
}

static bool record(struct trial *trial, struct run_options options) {
    const char *program = trial->benchmark->command[0];
    struct run run = {0};
    if (trial->has_profile)
        profile_free(&trial->profile);
    trial->has_profile = false;
    if (!run_begin(&run, options, &trial->error))
        return false;
    uint64_t start_ns = clock_now_ns();
    struct child_result child = child_run(trial->benchmark->command, prepare_child, &run);
    trial->process_ns = clock_now_ns() - start_ns;
    int code = child_exit_code(child);
    trial->result.was_interrupted = code == 128 + SIGINT || code == 128 + SIGTERM;
    bool ran =
        !code || (child.exec_errno ? fail(&trial->error, "cannot run %s: %s", program, strerror(child.exec_errno))
                                   : fail(&trial->error, "%s exited with status %d", program, code));
    struct found_spools spools = run_spools(&run);
    vec_each (spool, &spools) {
        ran = ran && (!spool->pid || keep_richest(trial, spool->path));
        unlink(spool->path);
    }
    vec_free(&spools);
    run_end(&run);
    return ran;
}

static int by_value(const void *left, const void *right) {
    return ORDER(*(const int64_t *)left, *(const int64_t *)right);
}

/* The last `repeats` runs count, so the warm-up may be inside the range or not. */
static void take_time(struct trial *trial) {
    const struct benchmark *benchmark = trial->benchmark;
    const struct profile *profile = &trial->profile;
    VEC(int64_t) times = {0};
    for (size_t i = trial->has_profile ? profile->spans.count : 0; i-- && times.count < benchmark->repeats;) {
        const struct span *span = &profile->spans.items[i];
        if (span->kind == SPAN_RANGE && text_is(profile_text(profile, span->name), benchmark->range))
            vec_push(&times, span->end_ns - span->start_ns);
    }
    vec_sort(&times, by_value);
    size_t count = times.count;
    trial->result.process_ns = trial->process_ns;
    trial->result.range_ns = count ? (uint64_t)(times.items[count / 2] + times.items[(count - 1) / 2]) / 2 : 0;
    vec_free(&times);
    if (count && count < benchmark->repeats)
        say("warning: the range `%s` ran only %zu times; pass {repeats} to the program", benchmark->range, count);
}

static bool write_memory(struct trial *trial, const struct sites *sites, const struct device *device,
                         const char *stem) {
    struct view view = view_of(&trial->profile, sites, device, trial->arena);
    struct buffer bytes = {0};
    const char *page = arena_format(trial->arena, "%s.html", stem);
    bool written = snapshot_write(&trial->profile, arena_format(trial->arena, "%s.bin", stem), &trial->error) &&
                   pickle_write(&trial->profile, arena_format(trial->arena, "%s.pickle", stem), &trial->error) &&
                   render_page(&view, &bytes, &trial->error) &&
                   file_save(page, bytes.items, bytes.count, &trial->error);
    trial->result.page = written ? page : NULL;
    vec_free(&bytes);
    return written;
}

static bool write_trace(struct trial *trial, const char *path) {
    struct destination destination = share_destination();
    if (!chrome_write(&trial->profile, NULL, path, &trial->error))
        return false;
    trial->result.trace = path;
    return !destination.to ||
           share_profile(&trial->profile, path, destination, &trial->result.link, trial->arena, &trial->error);
}

static bool write_profiles(struct trial *trial, const char *folder) {
    const struct benchmark *each = trial->benchmark;
    if (!trial->has_profile) {
        say("warning: %s used no device and no range, so it has no profile; see `memprof doctor`", each->name);
        return true;
    }
    const char *stem = arena_format(trial->arena, "%s_%llu_%llu_%llu", each->name, (unsigned long long)each->m,
                                    (unsigned long long)each->k, (unsigned long long)each->n);
    const struct device *device = device_to_show(&trial->profile);
    bool written = true;
    profile_say_warnings(&trial->profile);
    if (device) {
        trial->result.peak_bytes = device->figures.peak_bytes;
        trial->result.peak_reserved_bytes = device->figures.peak_reserved_bytes;
    }
    if (each->wants_memory && !device)
        say("warning: %s used no device, so it has no memory profile", stem);
    if (each->wants_memory && device) {
        struct sites sites;
        sites_build(&sites, &trial->profile, NULL);
        written = write_memory(trial, &sites, device,
                               arena_format(trial->arena, "%s/memory_profiler/%s_memory_profile", folder, stem));
        sites_free(&sites);
    }
    return (!each->wants_trace ||
            write_trace(trial, arena_format(trial->arena, "%s/profiler/%s_profile.json", folder, stem))) &&
           written;
}

struct bench_result bench_run(const struct benchmark *benchmark, const char *output_dir, struct arena *arena) {
    struct trial trial = {benchmark, .arena = arena};
    const struct trace_request only_ranges = {.span_kinds = 1 << SPAN_RANGE};
    bool done = record(&trial, (struct run_options){.backends = "none", .request = &only_ranges});
    if (done)
        take_time(&trial);
    if (done && (benchmark->wants_trace || benchmark->wants_memory))
        done = record(&trial, (struct run_options){0}) && write_profiles(&trial, output_dir);
    if (trial.has_profile)
        profile_free(&trial.profile);
    trial.result.failure = done ? NULL : arena_format(arena, "%s", trial.error.text);
    return trial.result;
}
