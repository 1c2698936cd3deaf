/* Warnings that travel with the snapshot. */
#include <stdarg.h>
#include <stdio.h>

#include "capture/recorder/state.h"

void notes_add(const char *text) {
    spool_ref ref = store_text(&recorder.store, text);
    spool_ref *record = ref && !map_get(&recorder.notes, ref) ? store_append(&recorder.store, SPOOL_NOTES) : NULL;
    if (record) {
        *record = ref;
        map_try_put(&recorder.notes, ref, 1);
    }
}

void recorder_note(const char *format, ...) {
    struct visit visit;
    if (!recorder_enter(&visit, VISIT_OPENS))
        return;
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    notes_add(text);
    recorder_leave(&visit);
}

void recorder_note_if_used(const char *text) {
    settings.standing_note = text;
}
