#include "cli/kernel_choice.h"

#include "base/units.h"

/* With no text, it leaves the time as it is. */
static bool parse_time(const char *flag, const char *text, int64_t *time_ns, struct error *error) {
    if (text && !units_parse_duration(text, time_ns))
        return fail(error, "--%s takes a time since the start, such as 1.5s or 200ms, not `%s`", flag, text);
    return true;
}

/* A device may have run kernels though the file has none of its memory, so its streams are looked at too. */
static bool choose_streams(const char *name, struct loaded *loaded, struct kernel_question *question,
                           struct error *error) {
    const struct profile *profile = &loaded->profile;
    bool *chosen = arena_array(&loaded->arena, bool, profile->lanes.count);
    bool has_any = false;
    for (size_t i = 0; i < profile->lanes.count; i++) {
        const struct lane *lane = &profile->lanes.items[i];
        chosen[i] = lane->kind == LANE_STREAM && choice_names_device(name, lane->device_kind, lane->device_index);
        has_any |= chosen[i];
    }
    question->lanes = chosen;
    const struct device *device;
    return has_any || choice_device(profile, name, &device, &loaded->arena, error);
}

bool kernel_choice_settle(const struct choice *choice, struct loaded *loaded, struct kernel_question *question,
                          struct error *error) {
    *question = ALL_KERNELS;
    question->range = choice->range;
    if (!parse_time("from", choice->from, &question->from_ns, error) ||
        !parse_time("to", choice->to, &question->to_ns, error))
        return false;
    if (question->from_ns >= question->to_ns)
        return fail(error, "--from must come before --to");
    const struct range_totals *range;
    if (choice->range && !choice_range(&loaded->profile, choice->range, &range, &loaded->arena, error))
        return false;
    return !choice->device || choose_streams(choice->device, loaded, question, error);
}
