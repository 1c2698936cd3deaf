/* What a picture or a page is of. */
#include "analysis/usage/peak.h"
#include "base/units.h"
#include "render/render.h"
#include "report/sentences.h"

struct view view_of(const struct profile *profile, const struct sites *sites, const struct device *device) {
    struct view view = {
        .profile = profile, .sites = sites, .device = device, .window = window_of_history(profile, device)};
    if (device) {
        view.peak_moment = peak_moment(profile, device);
        view.moment = view.peak_moment;
    }
    return view;
}

bool view_allows_coloring(const struct catalog *catalog, enum coloring by, struct error *error) {
    const char *obstacle = coloring_obstacle(catalog, by);
    return !obstacle || fail(error, "cannot colour by %s: %s", coloring_names[by], obstacle);
}

void view_set_bands(struct view *view, struct bands bands) {
    view->bands = bands;
    /* Of such a peak, only the stacks are known. */
    if (view->moment == NO_MOMENT && bands.by != COLORING_SITE)
        view->moment = bands.catalog->fullest;
}

bool view_color(struct view *view, const struct catalog *catalog, enum coloring by, struct error *error) {
    if (by == USUAL_COLORING)
        by = coloring_usual(catalog);
    if (!view_allows_coloring(catalog, by, error))
        return false;
    view_set_bands(view, bands_choose(catalog, by));
    return true;
}

const char *view_headline(const struct view *view, struct arena *arena) {
    const struct activity_totals *activity = &view->profile->activity;
    if (view->device)
        return peak_headline(view->profile, view->device, arena);
    if (!activity->kernels)
        return "This file has no GPU memory and no kernels";
    return arena_format(arena, "%s kernels, %s on the GPU; this file has no memory data",
                        units_count(activity->kernels).text, units_duration((int64_t)activity->kernel_ns).text);
}

const char *view_subtitle(const struct view *view, struct arena *arena) {
    const struct profile *profile = view->profile;
    const text_id parts[] = {view->device ? view->device->name : 0,
                             profile->command ? profile->command : profile->source, profile->ending};
    const char *line = "";
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i])
            line = arena_format(arena, "%s%s%s", line, line[0] ? "  ·  " : "", profile_text(profile, parts[i]));
    return line;
}

const char *view_moment_label(const struct view *view, struct arena *arena) {
    const struct device *device = view->device;
    if (device->unknown & UNKNOWN_HISTORY)
        return "when the snapshot was taken";
    if (view->moment == view->peak_moment)
        return "at the peak";
    int64_t time_ns = view->moment ? device->events.items[view->moment - 1].time_ns : view->profile->history_start_ns;
    return arena_format(arena, "at %s", moment_label(device, time_ns, arena));
}
