#include "report/holders.h"

#include <string.h>

#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"
#include "report/fields.h"

/* The end is worth a table if at least this share of the peak is live then, not counting what has no holder. */
enum { NOTABLE_PERCENT = 10 };

struct holders_report holders_of(const struct subject *subject) {
    const struct device *device = subject->device;
    struct holders_report report = {.items = arena_array(subject->arena, struct keepers, device->walks.count + 1)};
    vec_each (walk, &device->walks)
        report.items[report.count++] = keepers_in(subject, walk);
    return report;
}

/* ---- The terminal ---- */

static void print_line(struct terminal *terminal, uint64_t bytes, const struct walk *walk) {
    terminal_print(terminal, "%11s %4s  ", units_bytes(bytes).text, units_percent(bytes, walk->live_bytes).text);
}

static const char *const moments[WALK_MOMENTS] = {
    [WALK_FIRST_FAILURE] = "at the first failed allocation",
    [WALK_LAST_FAILURE] = "at the last failed allocation",
    [WALK_GROWTH] = "at the end of a step, as memory grew",
    [WALK_STEP] = "at the end of a step",
    [WALK_END] = "at the script's end",
    [WALK_DUMP] = "at the dump",
};

void holders_print_walk(struct terminal *terminal, const struct keepers *keepers, size_t most) {
    const struct walk *walk = keepers->walk;
    terminal_styled(terminal, STYLE_STRONG, "Who held the %s that was live %s (%s):\n",
                    units_bytes(walk->live_bytes).text, moments[walk->moment], units_duration(walk->time_ns).text);
    /* A line for "1 more holder" could as well name it. */
    size_t shown = keepers->count <= most + 1 ? keepers->count : most;
    uint64_t rest_bytes = keepers->found_bytes;
    for (const struct keeper *keeper = keepers->items; keeper < keepers->items + shown; keeper++) {
        print_line(terminal, keeper->bytes, walk);
        terminal_print(terminal, "%s\n", keeper->path);
        rest_bytes -= keeper->bytes;
    }
    if (shown < keepers->count) {
        print_line(terminal, rest_bytes, walk);
        terminal_print(terminal, "%zu more holders\n", keepers->count - shown);
    }
    if (keepers->found_bytes < walk->live_bytes) {
        print_line(terminal, walk->live_bytes - keepers->found_bytes, walk);
        terminal_print(terminal, "%s\n",
                       walk->has_gaps
                           ? "not found: the search for holders did not look everywhere"
                           : "no Python object: libraries' workspaces, and tensors that only native code has");
    }
    terminal_print(terminal, "\n");
}

static const struct keepers *found_at(struct holders_report report, enum walk_moment moment) {
    vec_each (keepers, &report)
        if (keepers->walk->moment == moment)
            return keepers;
    return NULL;
}

/* One table is enough: a failure's, or else that of the moment at which the most had a holder. */
static const struct keepers *most_useful(const struct device *device, struct holders_report report) {
    const struct keepers *chosen = found_at(report, WALK_LAST_FAILURE);
    if (!chosen)
        chosen = found_at(report, WALK_FIRST_FAILURE);
    if (chosen)
        return chosen;
    vec_each (keepers, &report) {
        bool is_notable = keepers->walk->moment == WALK_GROWTH || keepers->walk->moment == WALK_DUMP ||
                          keepers->found_bytes >= device->figures.peak_bytes / 100 * NOTABLE_PERCENT;
        if (is_notable && keepers->count && (!chosen || keepers->found_bytes >= chosen->found_bytes))
            chosen = keepers;
    }
    return chosen;
}

void holders_print(struct terminal *terminal, const struct device *device, struct holders_report report, size_t most) {
    const struct keepers *chosen = most_useful(device, report);
    if (chosen)
        holders_print_walk(terminal, chosen, most);
}

void holders_print_largest(struct terminal *terminal, const struct device *device, struct holders_report report,
                           const char *known_holder) {
    const struct keepers *chosen = most_useful(device, report);
    if (!chosen || !chosen->count || (known_holder && text_is(known_holder, chosen->items[0].path)))
        return;
    terminal_print(terminal, "  Largest holder %s: %s (%s)\n", moments[chosen->walk->moment], chosen->items[0].path,
                   units_bytes(chosen->items[0].bytes).text);
}

/* ---- JSON ---- */

struct row {
    const struct walk *walk;
    const struct keeper *keeper;
};

static int by_bytes(const void *left, const void *right) {
    const struct row *a = left, *b = right;
    if (a->keeper->bytes != b->keeper->bytes)
        return ORDER(b->keeper->bytes, a->keeper->bytes);
    return a->walk != b->walk ? ORDER(a->walk->moment, b->walk->moment) : strcmp(a->keeper->path, b->keeper->path);
}

static void put_holders(json_t *object, struct holders_report report) {
    VEC(struct row) rows = {0};
    vec_each (keepers, &report)
        vec_each (keeper, keepers)
            vec_push(&rows, (struct row){keepers->walk, keeper});
    vec_sort(&rows, by_bytes);

    json_t *holders = field_list(object, "holders");
    json_t *step_holders = field_list(object, "step_holders");
    vec_each (row, &rows) {
        json_t *holder = list_add_object(row->walk->moment == WALK_STEP ? step_holders : holders);
        field_text(holder, "moment", walk_moment_name(row->walk->moment));
        field_text(holder, "path", row->keeper->path);
        field_number(holder, "bytes", row->keeper->bytes);
        field_number(holder, "blocks", row->keeper->blocks);
        field_text(holder, "example", row->keeper->example);
        field_signed(holder, "time_ns", row->walk->time_ns);
    }
    vec_free(&rows);
}

void holders_put_json(json_t *object, struct holders_report report) {
    put_holders(object, report);
    json_t *walks = field_list(object, "walks");
    vec_each (keepers, &report) {
        json_t *walk = list_add_object(walks);
        field_text(walk, "moment", walk_moment_name(keepers->walk->moment));
        field_signed(walk, "time_ns", keepers->walk->time_ns);
        field_number(walk, "live_bytes", keepers->walk->live_bytes);
        field_number(walk, "found_bytes", keepers->found_bytes);
        field_truth(walk, "is_partial", keepers->walk->has_gaps);
    }
}
