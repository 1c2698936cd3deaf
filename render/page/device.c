#include "render/page/device.h"

struct page_device page_device_of(const struct view *view, const struct device_report *report, enum coloring by) {
    struct page_device device = {
        .view = *view, .report = report, .whole = window_of_history(view->profile, view->device)};
    if (!report)
        return device;
    device.marks = marks_of(report->subject, device.whole);
    device.folds = folds_find_in_time(report->subject, &device.marks, device.whole);
    const struct catalog *catalog = catalog_of(report->subject);
    for (enum coloring each = 0; each < COLORINGS; each++)
        if (!coloring_obstacle(catalog, each))
            device.colorings[each] = bands_choose(catalog, each);
    device.peak_coloring = coloring_usual(catalog);
    if (by == USUAL_COLORING || coloring_obstacle(catalog, by))
        by = device.peak_coloring;
    view_set_bands(&device.view, device.colorings[by]);
    return device;
}
