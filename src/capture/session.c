#include "capture/session.h"

#include <unistd.h>

#include "capture/backends.h"
#include "capture/state.h"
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

static void resume(const struct visit *visit) {
    struct spool_header *header = recorder.store.header;
    struct spool_pause *pause = header->paused_ns ? store_push(&recorder.store, SPOOL_PAUSES) : NULL;
    if (pause)
        *pause = (struct spool_pause){header->paused_ns, visit->time_ns};
    if (header->first_start_ns == UINT64_MAX)
        *store_edit(&recorder.store, &header->first_start_ns) = visit->time_ns;
    *store_edit(&recorder.store, &header->paused_ns) = 0;
    settings.recording = settings.has_recorded = settings.in_region = true;
    settings.region_ended = false;
    devices_begin_region();
}

int session_start(uint64_t max_entries, const char *spool_dir, struct error *error) {
    if (max_entries > LAUNCH_MOST_ENTRIES) {
        error_set(error, "max_entries may be at most %d", LAUNCH_MOST_ENTRIES);
        return MEMPROF_ERROR_ARGUMENT;
    }
    struct visit visit;
    if (!recorder_enter(&visit, VISIT_OPENS))
        return no_spool(error);
    int result = 0;
    if (settings.in_region) {
        error_set(error, "memprof_start was called twice with no memprof_stop between");
        result = MEMPROF_ERROR_STATE;
    } else if (!keep_on_disk(spool_dir, error)) {
        result = MEMPROF_ERROR_IO;
    } else {
        if (max_entries && !settings.has_recorded)
            store_size_rings(&recorder.store, settings.max_entries = max_entries);
        resume(&visit);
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
        if (!settings.launched) {
            settings.recording = false;
            *store_edit(&recorder.store, &recorder.store.header->paused_ns) = visit.time_ns;
        }
    } else {
        error_set(error, "memprof_stop was called with no memprof_start before it");
    }
    recorder_leave(&visit);
    return was_started ? 0 : MEMPROF_ERROR_STATE;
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
