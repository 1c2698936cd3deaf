/* Which stretches of the run the rings keep. There is no timer: each event first asks whether a window is due. */
#include <strings.h>

#include "base/numbers.h"
#include "capture/recorder/state.h"

/* The step that is under way, from 0. Ranges mark its start, and an optimizer its end. */
static uint64_t present_step(void) {
    return recorder.step_ranges ? recorder.step_ranges - 1 : recorder.optimizer_steps;
}

static bool is_open(const struct spool_window *window) {
    return window->opened_ns && !window->has_closed;
}

static void set_logging(bool logs, uint64_t time_ns) {
    struct store *store = &recorder.store;
    struct spool_header *header = store->header;
    if (logs == recorder.logs)
        return;
    struct spool_pause *pause = logs && header->paused_ns ? store_push(store, SPOOL_PAUSES) : NULL;
    if (pause)
        *pause = (struct spool_pause){header->paused_ns, time_ns};
    if (logs && !recorder.has_logged)
        *store_edit(store, &header->first_start_ns) = time_ns > 1 ? time_ns : 0;
    *store_edit(store, &header->paused_ns) = logs ? 0 : time_ns;
    recorder.logs = logs;
    recorder.has_logged = true;
    if (logs)
        recorder.first_call = recorder.last_call = 0;
}

static void follow_windows(uint64_t time_ns) {
    const struct spool_window *windows = recorder.store.header->windows;
    bool any_open = false;
    unsigned switches = settings.request.switches & TRACE_STACKS;
    for (const struct spool_window *window = windows; settings.recording && window < windows + SPOOL_WINDOWS;
         window++) {
        any_open |= is_open(window);
        switches |= window->request.switches & (is_open(window) ? UINT_MAX : window->has_closed ? 0 : TRACE_STEPS);
    }
    set_logging(any_open, time_ns);
    if (atomic_exchange(&settings.switches, switches) != switches)
        framework_tell_switches();
}

/* When it next opens or closes, as far as is known at `time_ns`. */
static uint64_t next_edge(const struct spool_window *window, uint64_t time_ns) {
    const struct trace_request *request = &window->request;
    if (!window->serial || window->has_closed)
        return UINT64_MAX;
    if (window->opened_ns && !request->steps)
        return window->closes_ns ? window->closes_ns : UINT64_MAX;
    if (request->switches & TRACE_STEPS)
        return present_step() >= window->first_step + (window->opened_ns ? request->steps : 0) ? time_ns : UINT64_MAX;
    return request->start_ns > settings.origin_ns ? request->start_ns - settings.origin_ns : time_ns;
}

static void cross_edge(struct spool_window *window, uint64_t edge_ns) {
    store_save(&recorder.store, window, sizeof *window);
    edge_ns = GREATER(edge_ns, 1);
    window->has_closed = window->opened_ns != 0;
    if (window->has_closed)
        window->closes_ns = edge_ns;
    else if (window->request.duration_ns && !window->request.steps)
        window->closes_ns = edge_ns + window->request.duration_ns;
    window->opened_ns = window->opened_ns ? window->opened_ns : edge_ns;
    follow_windows(GREATER(edge_ns, recorder.store.header->latest_ns));
}

static void take_request(struct spool_window *window, const struct trace_request *request, uint64_t serial,
                         uint64_t next_step) {
    *store_edit(&recorder.store, window) = (struct spool_window){
        serial, *request, .first_step = GREATER(request->first_step, next_step + request->warmup_steps)};
}

void windows_advance(uint64_t time_ns) {
    struct spool_header *header = recorder.store.header;
    struct spool_window *standing = &header->windows[WINDOW_STANDING], *demanded = &header->windows[WINDOW_ON_DEMAND];
    header->attention_ns = UINT64_MAX;
    uint64_t unset = UINT64_MAX, serial = header->demand_serial;
    if (serial != demanded->serial)
        take_request(demanded, &header->demand, serial, present_step() + 1);
    for (;;) {
        struct spool_window *first = next_edge(demanded, time_ns) < next_edge(standing, time_ns) ? demanded : standing;
        uint64_t edge_ns = next_edge(first, time_ns);
        if (edge_ns > time_ns) {
            /* If it fails, a demand has just come. */
            atomic_compare_exchange_strong(&header->attention_ns, &unset, edge_ns);
            break;
        }
        cross_edge(first, edge_ns);
    }
    follow_windows(time_ns);
}

void windows_set_standing(const struct trace_request *request, uint64_t time_ns) {
    settings.request = *request;
    settings.has_window = request_has_window(request);
    struct trace_request timed = *request;
    if (!timed.start_ns && (timed.warmup_ns || timed.duration_ns) && !(timed.switches & TRACE_STEPS))
        timed.start_ns = settings.origin_ns + time_ns + timed.warmup_ns;
    take_request(&recorder.store.header->windows[WINDOW_STANDING], &timed, 1,
                 recorder.step_ranges ? recorder.step_ranges : recorder.optimizer_steps);
    windows_advance(time_ns);
}

/* `step`, `Step 7` and PyTorch's `ProfilerStep#7`. */
static bool is_step(const char *name) {
    name += strncmp(name, "Profiler", 8) == 0 ? 8 : 0;
    return strncasecmp(name, "step", 4) == 0 && !name[4 + strspn(name + 4, " #_-0123456789")];
}

bool windows_range_opens(const char *name, uint64_t time_ns) {
    if (!name || !is_step(name))
        return false;
    recorder.step_ranges++;
    windows_advance(time_ns);
    return true;
}

static void (*_Atomic step_listener)(void);

void recorder_listen_for_steps(void (*listener)(void)) {
    step_listener = listener;
}

void windows_announce_step(void) {
    void (*listener)(void) = step_listener;
    KEEP_ERRNO;
    if (listener)
        listener();
}

void recorder_optimizer_stepped(void) {
    struct visit visit;
    if (!recorder_enter(&visit, 0))
        return;
    recorder.optimizer_steps++;
    windows_advance(visit.time_ns);
    recorder_leave(&visit);
    windows_announce_step();
}

static bool is_open_or_near(const struct spool_window *window, uint64_t time_ns, uint64_t lead_ns) {
    if (!window->serial || window->opened_ns)
        return is_open(window);
    if (window->request.switches & TRACE_STEPS)
        return present_step() + 1 >= window->first_step;
    return next_edge(window, time_ns) <= time_ns + lead_ns;
}

bool recorder_wants_activity(void) {
    return recorder_is_recording() && !settings.choices.no_kernels;
}

bool recorder_expects_activity(uint64_t lead_ns) {
    if (!recorder_wants_activity())
        return false;
    struct visit visit;
    if (!settings.has_window || !recorder_enter(&visit, VISIT_OPENS))
        return true;
    const struct spool_window *windows = recorder.store.header->windows;
    bool expects = is_open_or_near(&windows[WINDOW_STANDING], visit.time_ns, lead_ns) ||
                   is_open_or_near(&windows[WINDOW_ON_DEMAND], visit.time_ns, lead_ns);
    recorder_leave(&visit);
    return expects;
}

unsigned recorder_switches(void) {
    return atomic_load_explicit(&settings.switches, memory_order_relaxed);
}
