#include "base/progress.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/terminal.h"
#include "base/units.h"

static struct {
    uint64_t next_ns;
    bool is_shown;
} progress;

static _Thread_local bool thread_is_muted;

void progress_mute(bool is_muted) {
    thread_is_muted = is_muted;
}

void progress_show(const char *what, uint64_t done, uint64_t total) {
    if (thread_is_muted)
        return;
    uint64_t now_ns = clock_now_ns();
    if (!progress.next_ns)
        progress.next_ns = terminal_can_redraw(stderr) ? now_ns + 500 * NS_PER_MS : UINT64_MAX;
    if (now_ns < progress.next_ns)
        return;
    progress.next_ns = now_ns + (total ? 100 * NS_PER_MS : 0);
    progress.is_shown = true;
    fprintf(stderr, "\rmemprof: %s %s\033[K", what, total ? units_percent(done, total).text : "...");
}

void progress_clear(void) {
    if (thread_is_muted)
        return;
    if (progress.is_shown)
        fputs("\r\033[K", stderr);
    progress.is_shown = false;
}
