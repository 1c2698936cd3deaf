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
#include "launch/spools.h"
#include "render/render.h"
#include "share/share.h"

struct trial {
    const struct benchmark *benchmark;
    const char *const *command;
    const struct model_runner *models; /* NULL if the command is the user's */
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

static uint64_t shown_peak_bytes(const struct profile *profile) {
    const struct device *device = device_to_show(profile);
    return device ? device->figures.peak_bytes : 0;
}

static bool is_busier(const struct profile *one, const struct profile *other) {
    if (shown_peak_bytes(one) != shown_peak_bytes(other))
        return shown_peak_bytes(one) > shown_peak_bytes(other);
    return one->spans.count > other->spans.count;
}

static void drop_profile(struct trial *trial) {
    if (trial->has_profile)
        profile_free(&trial->profile);
    trial->has_profile = false;
}

/* Of several processes, keeps that with the most memory, or else the most ranges. */
static bool keep_busiest(struct trial *trial, const char *path) {
    struct profile profile;
    if (!import_file(path, &profile, &trial->error))
        return false;
    if (trial->has_profile && !is_busier(&profile, &trial->profile)) {
        profile_free(&profile);
        return true;
    }
    drop_profile(trial);
    trial->profile = profile;
    trial->has_profile = true;
    return true;
}

static bool check_ending(struct trial *trial, struct child_result child) {
    const char *program = trial->command[0];
    int code = child_exit_code(child);
    trial->result.was_interrupted = code == 128 + SIGINT || code == 128 + SIGTERM;
    if (child.exec_errno)
        return fail(&trial->error, "cannot run %s: %s", program, strerror(child.exec_errno));
    const char *note = trial->models ? model_take_note(trial->models, trial->arena) : NULL;
    trial->result.was_left_out = note && code == MODEL_LEFT_OUT_STATUS;
    /* The timed run comes first, and its note is the one about the time. */
    if ((code == 0 && !trial->result.note) || trial->result.was_left_out)
        trial->result.note = note;
    if (note && code != 0)
        return fail(&trial->error, "%s", note);
    if (code != 0)
        return fail(&trial->error, "%s exited with status %d", program, code);
    return true;
}

static bool record(struct trial *trial, struct run_options options) {
    struct run run = {0};
    drop_profile(trial);
    if (!run_begin(&run, options, &trial->error))
        return false;
    uint64_t start_ns = clock_now_ns();
    struct child_result child = child_run(trial->command, prepare_child, &run);
    trial->process_ns = clock_now_ns() - start_ns;
    bool ran = check_ending(trial, child);
    struct found_spools spools = run_spools(&run, &run.arena);
    vec_each (spool, &spools) {
        if (ran && spool->pid)
            ran = keep_busiest(trial, spool->path);
        run_delete_spool(&run, spool);
    }
    run_end(&run);
    return ran;
}

static int by_value(const void *left, const void *right) {
    return ORDER(*(const int64_t *)left, *(const int64_t *)right);
}

/* Takes the median of the last `repeats` runs, so the warm-up may be inside the range or not. */
static void take_time(struct trial *trial) {
    const struct benchmark *benchmark = trial->benchmark;
    const struct profile *profile = &trial->profile;
    VEC(int64_t) times = {0};
    size_t span_count = trial->has_profile ? profile->spans.count : 0;
    for (size_t i = span_count; i > 0 && times.count < benchmark->repeats; i--) {
        const struct span *span = &profile->spans.items[i - 1];
        if (span->kind == SPAN_RANGE && text_is(profile_text(profile, span->name), benchmark->range))
            vec_push(&times, span->end_ns - span->start_ns);
    }
    vec_sort(&times, by_value);
    size_t count = times.count;
    trial->result.process_ns = trial->process_ns;
    if (count)
        trial->result.range_ns = (uint64_t)(times.items[count / 2] + times.items[(count - 1) / 2]) / 2;
    vec_free(&times);
    if (count && count < benchmark->repeats && !trial->models)
        say("warning: the range `%s` ran only %zu times; pass {repeats} to the program", benchmark->range, count);
}

static bool write_memory(struct trial *trial, const struct sites *sites, const struct device *device,
                         const char *stem) {
    if (!snapshot_write(&trial->profile, arena_format(trial->arena, "%s.bin", stem), &trial->error))
        return false;
    if (!pickle_write(&trial->profile, arena_format(trial->arena, "%s.pickle", stem), &trial->error))
        return false;
    struct view view = view_of(&trial->profile, sites, device);
    struct buffer bytes = {0};
    const char *page = arena_format(trial->arena, "%s.html", stem);
    bool written =
        render_page(&view, &bytes, &trial->error) && file_save(page, bytes.items, bytes.count, &trial->error);
    if (written)
        trial->result.page = page;
    vec_free(&bytes);
    return written;
}

static bool write_trace(struct trial *trial, const char *path) {
    struct destination destination = share_destination();
    if (!chrome_write(&trial->profile, NULL, path, &trial->error))
        return false;
    trial->result.trace = path;
    if (!destination.to)
        return true;
    return share_profile(&trial->profile, path, destination, &trial->result.link, trial->arena, &trial->error);
}

static bool write_profiles(struct trial *trial, const char *folder) {
    const struct benchmark *each = trial->benchmark;
    if (!trial->has_profile) {
        say("warning: %s used no device and no range, so it has no profile; see `memprof doctor`", each->name);
        return true;
    }
    const char *stem = arena_format(trial->arena, "%s_%llu_%llu_%llu", each->file_name, (unsigned long long)each->m,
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
    if (each->wants_trace &&
        !write_trace(trial, arena_format(trial->arena, "%s/profiler/%s_profile.json", folder, stem)))
        return false;
    return written;
}

/* A model that is not on CUDA may be on the CPU of a machine that has a GPU, where its tensors must be asked for. */
static struct run_options profiling_options(const struct benchmark *benchmark) {
    bool may_use_cpu = !benchmark->command && !text_starts(benchmark->model.device, "cuda");
    return (struct run_options){.cpu_tensors = may_use_cpu ? "on" : NULL};
}

struct bench_result bench_run(const struct benchmark *benchmark, const struct model_runner *models,
                              const char *output_dir, struct arena *arena) {
    struct trial trial = {.benchmark = benchmark, .command = benchmark->command, .arena = arena};
    if (!benchmark->command) {
        trial.models = models;
        trial.command = model_command(models, benchmark, arena);
    }
    const struct trace_request only_ranges = {.span_kinds = 1 << SPAN_RANGE};
    bool done = record(&trial, (struct run_options){.backends = "none", .request = &only_ranges});
    if (done)
        take_time(&trial);
    if (done && (benchmark->wants_trace || benchmark->wants_memory))
        done = record(&trial, profiling_options(benchmark)) && write_profiles(&trial, output_dir);
    drop_profile(&trial);
    if (!done && !trial.result.was_left_out)
        trial.result.failure = arena_format(arena, "%s", trial.error.text);
    return trial.result;
}
