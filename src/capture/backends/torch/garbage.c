#include "capture/backends/torch/garbage.h"

#include "base/numbers.h"
#include "capture/recorder/waits.h"
#include "capture/recorder/walks.h"

/* Once a walk has found garbage, or this many have not, a collection must free twice as much as any before it. */
enum { EAGER_WALKS = 3 };

static struct garbage {
    /* The GIL guards these. */
    uint64_t before_bytes, most_freed_bytes;
    unsigned walks;

    _Atomic uint64_t due_bytes; /* the level at which to walk; 0 for none */
    atomic_bool has_stepped;    /* since the collection that set it, or the one before */
    atomic_bool waits_for_step;
} garbage;

void garbage_collecting(const wchar_t *phase) {
    uint64_t live_bytes = recorder_live_total().bytes;
    if (wcscmp(phase, L"start") == 0) {
        garbage.before_bytes = live_bytes;
        return;
    }
    uint64_t freed_bytes = garbage.before_bytes - LESSER(live_bytes, garbage.before_bytes);
    if (!recorder_is_notable(freed_bytes) ||
        (garbage.walks >= EAGER_WALKS && freed_bytes < 2 * garbage.most_freed_bytes))
        return;
    garbage.walks++;
    garbage.most_freed_bytes = GREATER(garbage.most_freed_bytes, freed_bytes);
    garbage.waits_for_step = atomic_exchange(&garbage.has_stepped, false);
    garbage.due_bytes = live_bytes + freed_bytes / 2;
}

static bool is_due(void) {
    return garbage.due_bytes && recorder_live_total().bytes >= garbage.due_bytes &&
           atomic_exchange(&garbage.due_bytes, 0);
}

void garbage_walked(uint64_t found_bytes) {
    if (recorder_is_notable(found_bytes))
        garbage.walks = EAGER_WALKS;
}

bool garbage_is_due_at_step(void) {
    garbage.has_stepped = true;
    garbage.waits_for_step = true;
    return is_due();
}

bool garbage_is_due_at_allocation(void) {
    return !garbage.waits_for_step && is_due();
}

void garbage_forked(void) {
    garbage = (struct garbage){0};
}
