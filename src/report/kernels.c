#include "report/kernels.h"

#include "base/text.h"
#include "base/units.h"
#include "report/fields.h"

static struct device_label device_of(const struct kernel_row *row) {
    return row->stream ? device_label(row->stream->device_kind, row->stream->device_index) : (struct device_label){""};
}

static bool has_several_devices(const struct kernel_table *table) {
    vec_each (row, table)
        if (!text_is(device_of(row).text, device_of(table->items).text))
            return true;
    return false;
}

static struct label duration(uint64_t time_ns) {
    return units_duration((int64_t)time_ns);
}

static void print_headline(struct terminal *terminal, const struct kernel_table *table) {
    bool lacks_times = false;
    vec_each (row, table)
        lacks_times |= !row->stream;
    terminal_styled(terminal, STYLE_STRONG, "%s%s kernel%s", table->missing ? "At least " : "",
                    units_count(table->kernels).text, units_plural(table->kernels));
    if (lacks_times && !table->total_ns)
        terminal_styled(terminal, STYLE_STRONG, ", time unknown\n\n");
    else
        terminal_styled(terminal, STYLE_STRONG, ", %s%s on the device\n\n", lacks_times ? "at least " : "",
                        duration(table->total_ns).text);
}

static void print_row(struct terminal *terminal, const struct kernel_table *table, const struct kernel_row *row,
                      bool names_device) {
    if (row->stream)
        terminal_print(terminal, "%11s %4s %9s %11s %11s  ", duration(row->total_ns).text,
                       units_percent(row->total_ns, table->total_ns).text, units_count(row->count).text,
                       duration(row->total_ns / row->count).text, duration(row->most_ns).text);
    else
        terminal_print(terminal, "%11s %4s %9s %11s %11s  ", "unknown", "", units_count(row->count).text, "", "");
    if (names_device)
        terminal_print(terminal, "%-9s ", device_of(row).text);
    terminal_print(terminal, "%s\n", row->name);
}

static void print_rows(struct terminal *terminal, const struct kernel_table *table, size_t most_rows) {
    bool names_devices = has_several_devices(table);
    terminal_styled(terminal, STYLE_FAINT, "%11s %4s %9s %11s %11s  kernel\n", "total", "", "runs", "mean", "longest");
    uint64_t rest_ns = table->total_ns, rest_runs = table->kernels;
    for (size_t i = 0; i < table->count && i < most_rows; i++) {
        print_row(terminal, table, &table->items[i], names_devices);
        rest_ns -= table->items[i].total_ns;
        rest_runs -= table->items[i].count;
    }
    if (table->count > most_rows)
        terminal_print(terminal, "%11s %4s %9s %25s%zu more\n", rest_ns ? duration(rest_ns).text : "",
                       rest_ns ? units_percent(rest_ns, table->total_ns).text : "", units_count(rest_runs).text, "",
                       table->count - most_rows);
    terminal_print(terminal, "\n");
}

static void print_missing(struct terminal *terminal, const struct profile *profile, uint64_t missing) {
    terminal_print(terminal, "%s kernel%s of the run's %s may be missing here: ", units_count(missing).text,
                   units_plural(missing), units_count(profile->activity.kernels).text);
    if (profile->dropped_spans)
        terminal_print(terminal, "the timeline holds only the last; record with a larger --max-entries.\n\n");
    else
        terminal_print(terminal, "the timeline lacks their times, launches or ranges.\n\n");
}

void kernels_print(struct terminal *terminal, const struct profile *profile, const struct kernel_table *table,
                   size_t most_rows) {
    if (table->count) {
        print_headline(terminal, table);
        print_rows(terminal, table, most_rows);
    } else if (profile->activity.is_unknown) {
        terminal_print(terminal, "Kernels were not recorded.\n\n");
    } else if (!profile->activity.kernels) {
        terminal_print(terminal, "This file has no kernels.\n\n");
    } else {
        terminal_print(terminal, "The timeline has no such kernels.\n\n");
    }
    if (table->missing)
        print_missing(terminal, profile, table->missing);
}

void kernels_put_json(json_t *document, const struct profile *profile, const struct kernel_table *table) {
    bool is_known = table->count || !profile->activity.is_unknown;
    field_number_if(document, "kernels_missing", is_known, table->missing);
    if (!is_known) {
        field_put(document, "kernels", json_null());
        return;
    }
    json_t *list = field_list(document, "kernels");
    vec_each (row, table) {
        json_t *object = list_add_object(list);
        bool is_timed = row->stream != NULL;
        field_text(object, "name", row->name);
        field_text(object, "device", is_timed ? device_of(row).text : NULL);
        field_number(object, "count", row->count);
        field_number_if(object, "total_ns", is_timed, row->total_ns);
        field_number_if(object, "min_ns", is_timed, row->least_ns);
        field_number_if(object, "max_ns", is_timed, row->most_ns);
    }
}
