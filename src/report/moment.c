#include "report/moment.h"

#include "analysis/usage/peak.h"
#include "base/units.h"
#include "report/fields.h"
#include "report/stacks.h"
#include "report/tensors.h"

enum { STACK_INDENT = 37 };

static void print_group(struct terminal *terminal, const struct moment_report *report, const struct group *group) {
    terminal_print(terminal, "%11s %4s ", units_bytes(group->bytes).text,
                   units_percent(group->bytes, report->groups.bytes).text);
    if (group->blocks)
        terminal_print(terminal, "%8s block%-1s  %s\n", units_count(group->blocks).text, units_plural(group->blocks),
                       group->name);
    else
        terminal_print(terminal, "%17s%s\n", "", group->name);
    stack_print(terminal, report->profile, report->sites, group->stack, report->stacks, STACK_INDENT);
}

void moment_print(struct terminal *terminal, const struct moment_report *report, size_t most_groups) {
    const struct groups *groups = &report->groups;
    enum grouping by = report->question.by;
    terminal_styled(terminal, STYLE_STRONG, "%s%s live on %s %s, by %s%s\n\n",
                    report->is_lower_bound ? "At least " : "", units_bytes(groups->bytes).text,
                    device_label(report->device->kind, report->device->index).text, report->when,
                    by == BY_CATEGORY ? "role" : grouping_names[by],
                    by == BY_CATEGORY && !report->categories_are_recorded ? " (inferred)" : "");
    if (report->modules.count) {
        module_tree_print(terminal, &report->modules, groups->bytes, most_groups);
        terminal_print(terminal, "\n");
        return;
    }
    uint64_t rest_bytes = groups->bytes;
    for (size_t i = 0; i < groups->count && i < most_groups; i++) {
        print_group(terminal, report, &groups->items[i]);
        rest_bytes -= groups->items[i].bytes;
    }
    if (groups->count > most_groups)
        terminal_print(terminal, "%11s %4s %17s%zu more\n", units_bytes(rest_bytes).text,
                       units_percent(rest_bytes, groups->bytes).text, "", groups->count - most_groups);
    terminal_print(terminal, "\n");
}

json_t *groups_json(struct groups groups) {
    json_t *list = json_array();
    vec_each (group, &groups) {
        json_t *object = list_add_object(list);
        field_text(object, "name", group->name);
        field_number(object, "bytes", group->bytes);
        field_number_if(object, "blocks", group->blocks, group->blocks);
    }
    return list;
}

static void add_frames(json_t *list, const struct moment_report *report) {
    for (size_t i = 0; i < report->groups.count; i++) {
        json_t *frames = field_list(json_array_get(list, i), "frames");
        struct id_list stack = profile_stack(report->profile, report->groups.items[i].stack);
        for (size_t depth = 0; depth < stack.count; depth++)
            json_array_append_new(frames, frame_json(report->profile, stack.ids[depth]));
    }
}

json_t *moment_json(const struct moment_report *report) {
    json_t *object = json_object();
    field_text(object, "device", device_label(report->device->kind, report->device->index).text);
    field_number_if(object, "entries", report->question.moment != NO_MOMENT, report->question.moment);
    field_number_if(object, "live_bytes", !report->is_lower_bound, report->groups.bytes);
    if (report->is_lower_bound)
        field_number(object, "at_least_bytes", report->groups.bytes);
    field_text(object, "by", grouping_names[report->question.by]);
    json_t *groups = groups_json(report->groups);
    if (report->stacks != STACK_HIDDEN)
        add_frames(groups, report);
    field_put(object, "groups", groups);
    if (report->modules.count)
        field_put(object, "tree", module_tree_json(&report->modules));
    return object;
}
