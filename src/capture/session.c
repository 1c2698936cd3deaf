#include "capture/session.h"

#include <stdio.h>
#include <unistd.h>

#include "capture/backends.h"
#include "capture/recorder/state.h"
#include "capture/seal.h"
#include "format/config.h"
#include "format/launch.h"

static int no_spool(struct error *error) {
    error_set(error, "the recorder has no memory for its state, or was called from inside itself");
    return MEMPROF_ERROR_IO;
}

/* From here on a crash leaves something to open. */
static bool keep_on_disk(const char *spool_dir, struct error *error) {
    if (settings.launched || recorder.store.path[0])
        return true;
    bool made = launch_make_run_folder(spool_dir, settings.run_folder, error);
    if (made && store_move_to_file(&recorder.store, settings.run_folder, error))
        return true;
    if (made)
        rmdir(settings.run_folder);
    settings.run_folder[0] = '\0';
    return false;
}

/* Of the present or latest region. */
static char log_file[PATH_MAX];

static void resume(const struct visit *visit, const struct config *config) {
    settings.recording = settings.in_region = true;
    settings.region_ended = false;
    snprintf(log_file, sizeof log_file, "%s", config ? config->log_file : "");
    if (config || !settings.launched)
        windows_set_standing(config ? &config->request : &TRACE_EVERYTHING, visit->time_ns);
    devices_begin_region();
}

int session_start(const struct memprof_options *options, struct error *error) {
    if (options->max_entries > LAUNCH_MOST_ENTRIES) {
        error_set(error, "max_entries may be at most %d", LAUNCH_MOST_ENTRIES);
        return MEMPROF_ERROR_ARGUMENT;
    }
    /* The launcher has read the environment's. */
    const char *path = settings.launched ? options->config : config_path(options->config);
    struct config config;
    if (path && !config_read(path, &config, recorder_note, error))
        return MEMPROF_ERROR_ARGUMENT;
    struct visit visit;
    if (!recorder_enter(&visit, VISIT_OPENS))
        return no_spool(error);
    int result = 0;
    if (settings.in_region) {
        error_set(error, "memprof_start was called twice with no memprof_stop between");
        result = MEMPROF_ERROR_STATE;
    } else if (!keep_on_disk(options->spool_dir, error)) {
        result = MEMPROF_ERROR_IO;
    } else {
        if (options->max_entries && !settings.launched && !recorder.has_logged)
            store_size_rings(&recorder.store, settings.max_entries = options->max_entries);
        resume(&visit, path ? &config : NULL);
    }
    recorder_leave(&visit);
    return result || backends_attach(error) ? result : MEMPROF_ERROR_PARTIAL;
}

int session_stop(struct error *error) {
    backends_flush();
    if (!settings.launched)
        backends_stop();
    struct visit visit;
    if (!recorder_enter(&visit, VISIT_OPENS))
        return no_spool(error);
    bool was_started = settings.in_region;
    if (was_started) {
        settings.in_region = false;
        settings.region_ended = true;
        /* Under the launcher the user asked for the whole run. */
        settings.recording = settings.launched;
        windows_advance(visit.time_ns);
    } else {
        error_set(error, "memprof_stop was called with no memprof_start before it");
    }
    recorder_leave(&visit);
    if (!was_started)
        return MEMPROF_ERROR_STATE;
    return !log_file[0] || seal_as("chrome", log_file, error) ? 0 : MEMPROF_ERROR_IO;
}

int session_reset_peak(struct error *error) {
    struct visit visit;
    if (!recorder_enter(&visit, VISIT_OPENS))
        return no_spool(error);
    for (uint32_t i = 0; i < recorder.device_count; i++)
        ledger_reset_peak(&recorder.devices[i], visit.time_ns);
    *store_edit(&recorder.store, &recorder.store.header->peak_reset_ns) = visit.time_ns;
    recorder_leave(&visit);
    return 0;
}

int session_usage(int nth, struct memprof_usage *usage, struct error *error) {
    struct visit visit;
    bool entered = recorder_enter(&visit, 0), exists = entered && nth >= 0 && (uint32_t)nth < recorder.device_count;
    if (exists) {
        const struct tracked_device *device = &recorder.devices[nth];
        const struct region_usage *region = &device->region;
        *usage = (struct memprof_usage){
            .kind = device_kind_name(device->key.kind),
            .index = device->key.index,
            .start_bytes = region->start_bytes,
            .live_bytes = region->live_bytes,
            .growth_bytes = (int64_t)(region->live_bytes - region->start_bytes),
            .peak_bytes = region->peak_bytes,
            .peak_reserved_bytes = region->peak_reserved_bytes,
            .allocs = region->allocs,
            .frees = region->frees,
        };
    } else {
        error_set(error, "device %d has not been seen: the program has used %u", nth,
                  entered ? recorder.device_count : 0);
    }
    if (entered)
        recorder_leave(&visit);
    return exists ? 0 : MEMPROF_ERROR_NO_DEVICE;
}
