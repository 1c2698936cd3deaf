#include "capture/session.h"

#include <stdio.h>
#include <unistd.h>

#include "capture/alone.h"
#include "capture/attachment.h"
#include "capture/backends.h"
#include "capture/late.h"
#include "capture/recorder/enter.h"
#include "capture/recorder/settings.h"
#include "capture/recorder/tables/devices.h"
#include "capture/recorder/tables/ledger.h"
#include "capture/recorder/tables/windows.h"
#include "capture/recorder/walks.h"
#include "capture/seal.h"
#include "format/config.h"
#include "format/launch.h"

static struct {
    atomic_bool in_region;
    atomic_bool finds_holders;
    char run_folder[PATH_MAX]; /* the one that we made; the launcher's is not ours to remove */
    char log_file[PATH_MAX];   /* of the present or latest region */
    bool logs_pickle;
} session;

static int no_spool(struct error *error) {
    error_set(error, "the recorder has no memory for its state, or was called from inside itself");
    return MEMPROF_ERROR_IO;
}

/* From here on a crash leaves something to open. */
static bool keep_on_disk(struct store *store, const char *spool_dir, struct error *error) {
    if (settings.launched || store->path[0])
        return true;
    /* An attachment has taken the spool out of that one. */
    if (session.run_folder[0])
        rmdir(session.run_folder);
    if (launch_make_run_folder(spool_dir, session.run_folder, error)) {
        if (store_move_to_file(store, session.run_folder, error))
            return true;
        rmdir(session.run_folder);
    }
    session.run_folder[0] = '\0';
    return false;
}

/* `config` may be NULL. */
static void choose_log_file(const struct config *config) {
    session.logs_pickle = config && (config->request.switches & TRACE_PICKLE);
    if (session.logs_pickle && !config->log_file[0])
        snprintf(session.log_file, sizeof session.log_file, CONFIG_USUAL_PICKLE("%d"), getpid());
    else
        snprintf(session.log_file, sizeof session.log_file, "%s", config ? config->log_file : "");
}

static void begin_region(const struct transaction *transaction, const struct config *config) {
    session.in_region = true;
    choose_log_file(config);
    windows_set_recording(true);
    if (config)
        windows_set_standing(transaction->store, &config->request, transaction->time_ns);
    else if (!settings.launched)
        windows_set_standing(transaction->store, &TRACE_EVERYTHING, transaction->time_ns);
    ledger_freeze_regions(false);
    for (uint32_t i = 0; i < devices_count(); i++)
        ledger_begin_region(devices_at(i));
}

static void end_region(const struct transaction *transaction) {
    alone_region_ends(transaction);
    session.in_region = false;
    ledger_freeze_regions(true);
    /* Under the launcher the user asked for the whole run. */
    windows_set_recording(settings.launched);
    windows_advance(transaction->store, transaction->time_ns);
}

static int start_in_recorder(const struct memprof_options *options, const struct config *config, struct error *error) {
    struct transaction transaction;
    if (!recorder_enter(&transaction, OPENS_SPOOL))
        return no_spool(error);
    int result = 0;
    if (session.in_region) {
        error_set(error, "memprof_start was called twice with no memprof_stop between");
        result = MEMPROF_ERROR_STATE;
    } else if (!keep_on_disk(transaction.store, options->spool_dir, error)) {
        result = MEMPROF_ERROR_IO;
    } else {
        if (options->max_entries && !settings.launched && !gates.has_logged)
            recorder_size_rings(&transaction, options->max_entries);
        begin_region(&transaction, config);
        session.finds_holders = options->flags & MEMPROF_HOLDERS;
        alone_region_begins(&transaction, options->flags & MEMPROF_ALONE);
    }
    recorder_leave(&transaction);
    return result;
}

int session_start(const struct memprof_options *options, struct error *error) {
    if (options->max_entries > LAUNCH_MOST_ENTRIES) {
        error_set(error, "max_entries may be at most %d", LAUNCH_MOST_ENTRIES);
        return MEMPROF_ERROR_ARGUMENT;
    }
    /* The launcher has already read the configuration that the environment names. */
    const char *path = settings.launched ? options->config : config_path(options->config);
    struct config config;
    if (path && !config_read(path, CONFIG_STANDING, &config, recorder_note, error))
        return MEMPROF_ERROR_ARGUMENT;
    int outer_cancel_state = late_lock();
    attachment_give_way("the program began a recording of its own");
    if (!settings.launched && !session.in_region)
        late_keep();
    int cancel_state = alone_lock();
    int result = start_in_recorder(options, path ? &config : NULL, error);
    alone_unlock(cancel_state);
    late_unlock(outer_cancel_state);
    if (result)
        return result;
    /* The end of an earlier region is no longer the recording's. */
    recorder_forget_walk(WALK_END);
    return backends_attach(error) ? 0 : MEMPROF_ERROR_PARTIAL;
}

static int stop_in_recorder(struct error *error) {
    struct transaction transaction;
    if (!recorder_enter(&transaction, OPENS_SPOOL))
        return no_spool(error);
    bool was_started = session.in_region;
    if (was_started)
        end_region(&transaction);
    else
        error_set(error, "memprof_stop was called with no memprof_start before it");
    recorder_leave(&transaction);
    return was_started ? 0 : MEMPROF_ERROR_STATE;
}

int session_stop(struct error *error) {
    if (session.in_region && session.finds_holders)
        backends_find_holders();
    backends_flush();
    /* With no region, what runs is an attachment's. */
    if (!settings.launched && session.in_region)
        backends_stop();
    int cancel_state = alone_lock();
    int result = stop_in_recorder(error);
    alone_unlock(cancel_state);
    if (result)
        return result;
    if (session.log_file[0] && !seal_as(session.logs_pickle ? SEAL_WINDOW_PICKLE : SEAL_TRACE, session.log_file, error))
        return MEMPROF_ERROR_IO;
    return 0;
}

int session_reset_peak(struct error *error) {
    struct transaction transaction;
    if (!recorder_enter(&transaction, OPENS_SPOOL))
        return no_spool(error);
    for (uint32_t i = 0; i < devices_count(); i++)
        ledger_reset_peak(&transaction, devices_at(i));
    *store_edit(transaction.store, &transaction.store->header->peak_reset_ns) = transaction.time_ns;
    recorder_leave(&transaction);
    return 0;
}

static struct memprof_usage usage_of(const struct tracked_device *device) {
    const struct region_usage *region = &device->region;
    return (struct memprof_usage){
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
}

static int no_device(int nth, uint32_t count, struct error *error) {
    error_set(error, "device %d has not been seen: the program has used %u", nth, count);
    return MEMPROF_ERROR_NO_DEVICE;
}

int session_usage(int nth, struct memprof_usage *usage, struct error *error) {
    struct transaction transaction;
    if (!recorder_enter(&transaction, 0))
        return no_device(nth, 0, error);
    int result = 0;
    if (nth >= 0 && (uint32_t)nth < devices_count())
        *usage = usage_of(devices_at((uint32_t)nth));
    else
        result = no_device(nth, devices_count(), error);
    recorder_leave(&transaction);
    return result;
}

/* The mapping outlives the file, for frees that come from later destructors. */
void session_remove_files(void) {
    struct transaction transaction;
    if (!session.run_folder[0] || !recorder_enter(&transaction, 0))
        return;
    unlink(transaction.store->path);
    rmdir(session.run_folder);
    recorder_leave(&transaction);
}

void session_forked(void) {
    alone_forked();
    session.run_folder[0] = '\0';
}
