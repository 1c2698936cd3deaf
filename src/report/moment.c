#include "report/moment.h"

#include "analysis/usage/peak.h"
#include "base/units.h"
#include "report/fields.h"

void moment_print(FILE *stream, const struct moment_report *report, size_t most_groups) {
    const struct groups *groups = &report->groups;
    enum grouping by = report->question.by;
    fprintf(stream, "%s live on %s %s, by %s%s\n\n", units_bytes(groups->bytes).text,
            device_label(report->device->kind, report->device->index).text, report->when, grouping_names[by],
            by == BY_CATEGORY ? " (inferred)" : "");
    uint64_t rest_bytes = groups->bytes;
    for (size_t i = 0; i < groups->count && i < most_groups; i++) {
        const struct group *group = &groups->items[i];
        fprintf(stream, "%11s %4s %8s block%-1s  %s\n", units_bytes(group->bytes).text,
                units_percent(group->bytes, groups->bytes).text, units_count(group->blocks).text,
                units_plural(group->blocks), group->name);
        rest_bytes -= group->bytes;
    }
    if (groups->count > most_groups)
        fprintf(stream, "%11s %4s %17s%zu more\n", units_bytes(rest_bytes).text,
                units_percent(rest_bytes, groups->bytes).text, "", groups->count - most_groups);
    fputc('\n', stream);
}

json_t *groups_json(struct groups groups) {
    json_t *list = json_array();
    vec_each (group, &groups) {
        json_t *object = list_add_object(list);
        field_text(object, "name", group->name);
        field_number(object, "bytes", group->bytes);
        field_number(object, "blocks", group->blocks);
    }
    return list;
}

json_t *moment_json(const struct moment_report *report) {
    json_t *object = json_object();
    field_text(object, "device", device_label(report->device->kind, report->device->index).text);
    field_number_if(object, "entries", report->question.moment != NO_MOMENT, report->question.moment);
    field_number(object, "live_bytes", report->groups.bytes);
    field_text(object, "by", grouping_names[report->question.by]);
    field_put(object, "groups", groups_json(report->groups));
    return object;
}
