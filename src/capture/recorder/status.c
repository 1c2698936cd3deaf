/* The calls of recorder.h that ask how the process is being recorded, or add to what the snapshot says of that. */
#include <stdarg.h>
#include <stdio.h>

#include "base/clock.h"
#include "capture/recorder/enter.h"
#include "capture/recorder/settings.h"
#include "capture/recorder/tables/notes.h"
#include "capture/recorder/tables/stacks.h"
#include "capture/recorder/tables/windows.h"
#include "format/launch.h"

bool recorder_backend_chosen(const char *name) {
    recorder_init();
    return launch_backend_chosen(settings.backends, name);
}

bool recorder_ranges_chosen(const char *name) {
    recorder_init();
    return launch_ranges_chosen(settings.backends, name);
}

const struct recorder_choices *recorder_choices(void) {
    recorder_init();
    return &settings.choices;
}

bool recorder_is_recording(void) {
    return windows_are_recording();
}

unsigned recorder_switches(void) {
    return atomic_load_explicit(&gates.switches, memory_order_relaxed);
}

bool recorder_wants_activity(void) {
    return windows_are_recording() && !settings.choices.no_kernels;
}

uint64_t recorder_elapsed_ns(void) {
    return clock_now_ns() - settings.origin_ns;
}

void recorder_set_script_reader(const struct script_reader *reader) {
    walker_set_script_reader(reader);
}

void recorder_add_script_origin(const char *file, uint32_t number, const char *traceback) {
    struct transaction transaction;
    if (!recorder_enter(&transaction, OPENS_SPOOL))
        return;
    stacks_add_origin(transaction.store, file, number, traceback);
    recorder_leave(&transaction);
}

void recorder_note(const char *format, ...) {
    struct transaction transaction;
    if (!recorder_enter(&transaction, OPENS_SPOOL))
        return;
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    notes_add(transaction.store, text);
    recorder_leave(&transaction);
}

void recorder_note_if_used(const char *text) {
    notes_defer(text);
}
