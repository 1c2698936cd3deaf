#include "capture/recorder/tables/windows.h"

#include <strings.h>

#include "base/numbers.h"
#include "capture/recorder/frameworks.h"
#include "capture/recorder/settings.h"

#define NEVER UINT64_MAX

struct gates gates;

/* A forked child keeps this. */
static struct trace_request standing_request;

static struct {
    uint64_t step_ranges, optimizer_steps;
    uint32_t first_call, last_call; /* the correlations of the calls that were logged since `logs` was last off */
} seen;

/* The step that is under way, from 0. Ranges mark its start, and an optimizer its end. */
static uint64_t present_step(void) {
    return seen.step_ranges ? seen.step_ranges - 1 : seen.optimizer_steps;
}

static bool is_open(const struct spool_window *window) {
    return window->opened_ns && !window->has_closed;
}

static void start_logging(struct store *store, uint64_t time_ns) {
    struct spool_header *header = store->header;
    struct spool_pause *pause = header->paused_ns ? store_push(store, SPOOL_PAUSES) : NULL;
    if (pause)
        *pause = (struct spool_pause){header->paused_ns, time_ns};
    /* A window that is open from the beginning opens at 1, since 0 would mean that it had not. */
    if (!gates.has_logged)
        *store_edit(store, &header->first_start_ns) = time_ns > 1 ? time_ns : 0;
    *store_edit(store, &header->paused_ns) = 0;
    gates.logs = true;
    gates.has_logged = true;
    seen.first_call = 0;
    seen.last_call = 0;
}

static void stop_logging(struct store *store, uint64_t time_ns) {
    *store_edit(store, &store->header->paused_ns) = time_ns;
    gates.logs = false;
}

/* A window that has yet to open needs only its steps counted. */
static unsigned switches_for(const struct spool_window *window) {
    if (window->has_closed)
        return 0;
    return is_open(window) ? window->request.switches : window->request.switches & TRACE_STEPS;
}

static void update_gates(struct store *store, uint64_t time_ns) {
    bool any_open = false;
    unsigned switches = standing_request.switches & TRACE_STACKS;
    for (size_t i = 0; gates.recording && i < SPOOL_WINDOWS; i++) {
        any_open |= is_open(&store->header->windows[i]);
        switches |= switches_for(&store->header->windows[i]);
    }
    if (any_open && !gates.logs)
        start_logging(store, time_ns);
    else if (!any_open && gates.logs)
        stop_logging(store, time_ns);
    if (atomic_exchange(&gates.switches, switches) != switches)
        frameworks_tell_switches();
}

/* When it next opens or closes, as far as is known at `time_ns`. */
static uint64_t next_edge(const struct spool_window *window, uint64_t time_ns) {
    const struct trace_request *request = &window->request;
    if (!window->serial || window->has_closed)
        return NEVER;
    if (window->opened_ns && !request->steps)
        return window->closes_ns ? window->closes_ns : NEVER;
    if (request->switches & TRACE_STEPS) {
        uint64_t edge_step = window->opened_ns ? window->first_step + request->steps : window->first_step;
        return present_step() >= edge_step ? time_ns : NEVER;
    }
    return request->start_ns > settings.origin_ns ? request->start_ns - settings.origin_ns : time_ns;
}

static void cross_edge(struct store *store, struct spool_window *window, uint64_t edge_ns) {
    store_save(store, window, sizeof *window);
    edge_ns = GREATER(edge_ns, 1);
    if (window->opened_ns) {
        window->has_closed = true;
        window->closes_ns = edge_ns;
    } else {
        window->opened_ns = edge_ns;
        if (window->request.duration_ns && !window->request.steps)
            window->closes_ns = edge_ns + window->request.duration_ns;
    }
    update_gates(store, GREATER(edge_ns, store->header->latest_ns));
}

/* As in Kineto, a step that can still be reached is taken as it is, and only one that cannot is rounded up. */
static uint64_t first_step_of(const struct trace_request *request, uint64_t next_step) {
    uint64_t earliest = next_step + request->warmup_steps;
    if (request->first_step >= earliest)
        return request->first_step;
    uint64_t multiple = GREATER(request->step_multiple, 1);
    return (earliest + multiple - 1) / multiple * multiple;
}

static void take_request(struct store *store, struct spool_window *window, const struct trace_request *request,
                         uint64_t serial, uint64_t next_step) {
    *store_edit(store, window) =
        (struct spool_window){.serial = serial, .request = *request, .first_step = first_step_of(request, next_step)};
}

RARE void windows_advance(struct store *store, uint64_t time_ns) {
    struct spool_header *header = store->header;
    struct spool_window *standing = &header->windows[WINDOW_STANDING];
    struct spool_window *demanded = &header->windows[WINDOW_ON_DEMAND];
    header->attention_ns = NEVER;
    uint64_t serial = header->demand_serial;
    if (serial != demanded->serial)
        take_request(store, demanded, &header->demand, serial, present_step() + 1);
    for (;;) {
        struct spool_window *first = next_edge(demanded, time_ns) < next_edge(standing, time_ns) ? demanded : standing;
        uint64_t edge_ns = next_edge(first, time_ns);
        if (edge_ns > time_ns) {
            /* If this fails, a new demand has just zeroed the word, and the next event will see to it. */
            uint64_t expected = NEVER;
            atomic_compare_exchange_strong(&header->attention_ns, &expected, edge_ns);
            break;
        }
        cross_edge(store, first, edge_ns);
    }
    update_gates(store, time_ns);
}

void windows_init(const struct trace_request *request, bool recording) {
    standing_request = *request;
    gates.recording = recording;
    gates.switches = request->switches & TRACE_STACKS;
    gates.limits_activity = request_limits_activity(request);
}

void windows_set_standing(struct store *store, const struct trace_request *request, uint64_t time_ns) {
    struct trace_request timed = *request;
    standing_request = timed;
    gates.limits_activity = request_limits_activity(request);
    if (!timed.start_ns && (timed.warmup_ns || timed.duration_ns) && !(timed.switches & TRACE_STEPS))
        timed.start_ns = settings.origin_ns + time_ns + timed.warmup_ns;
    uint64_t next_step = seen.step_ranges ? seen.step_ranges : seen.optimizer_steps;
    take_request(store, &store->header->windows[WINDOW_STANDING], &timed, 1, next_step);
    windows_advance(store, time_ns);
}

void windows_begin(struct store *store, uint64_t time_ns) {
    /* A request for the whole run holds from the origin, and not just from the first event. */
    windows_set_standing(store, &standing_request, request_has_window(&standing_request) ? time_ns : 0);
}

void windows_set_recording(bool recording) {
    gates.recording = recording;
}

/* `step`, `Step 7` and PyTorch's `ProfilerStep#7`. */
static bool is_step(const char *name) {
    if (strncmp(name, "Profiler", strlen("Profiler")) == 0)
        name += strlen("Profiler");
    if (strncasecmp(name, "step", strlen("step")) != 0)
        return false;
    const char *number = name + strlen("step");
    return number[strspn(number, " #_-0123456789")] == '\0';
}

bool windows_range_opens(struct store *store, const char *name, uint64_t time_ns) {
    if (!name || !is_step(name))
        return false;
    seen.step_ranges++;
    windows_advance(store, time_ns);
    return true;
}

void windows_optimizer_stepped(struct store *store, uint64_t time_ns) {
    seen.optimizer_steps++;
    windows_advance(store, time_ns);
}

static bool wants_activity(const struct spool_window *window) {
    return window->request.switches & TRACE_ACTIVITY;
}

/* Marks and a source's spans are the program's own words, as ranges are, so any window keeps them. */
static bool wants_kind(const struct spool_window *window, enum span_kind kind) {
    return wants_activity(window) || kind == SPAN_MARK || kind == SPAN_SOURCE;
}

static bool overlaps(const struct spool_window *window, const struct activity *activity) {
    if (!window->opened_ns || settings_since_origin(activity->end_ns) < window->opened_ns)
        return false;
    return !window->closes_ns || settings_since_origin(activity->start_ns) <= window->closes_ns;
}

/* Records come late, and work that was queued in a window may run after it. */
bool windows_admit(const struct store *store, const struct activity *activity) {
    if (!gates.limits_activity)
        return true;
    uint32_t call = activity->correlation;
    for (size_t i = 0; i < SPOOL_WINDOWS; i++) {
        const struct spool_window *window = &store->header->windows[i];
        if (!wants_kind(window, activity->kind) || !overlaps(window, activity))
            continue;
        if (activity->kind == SPAN_CALL && call) {
            if (!seen.first_call || call < seen.first_call)
                seen.first_call = call;
            seen.last_call = GREATER(seen.last_call, call);
        }
        return true;
    }
    return call && call >= seen.first_call && call <= seen.last_call;
}

static bool is_open_or_near(const struct spool_window *window, uint64_t time_ns, uint64_t lead_ns) {
    if (!wants_activity(window))
        return false;
    if (window->opened_ns)
        return is_open(window);
    if (window->request.switches & TRACE_STEPS)
        return present_step() + 1 >= window->first_step;
    return next_edge(window, time_ns) <= time_ns + lead_ns;
}

bool windows_open_or_near(const struct store *store, uint64_t time_ns, uint64_t lead_ns) {
    const struct spool_window *windows = store->header->windows;
    return is_open_or_near(&windows[WINDOW_STANDING], time_ns, lead_ns) ||
           is_open_or_near(&windows[WINDOW_ON_DEMAND], time_ns, lead_ns);
}

void windows_reset(void) {
    memset(&seen, 0, sizeof seen);
    gates.logs = false;
    gates.has_logged = false;
}
