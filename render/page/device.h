/* All that the page tells of one device, worked out once for its markup and its data. */
#pragma once

#include "render/render.h"
#include "report/capacity.h"
#include "report/remedy_choices.h"
#include "report/report.h"

/* It lives as long as the report's arena. With no device, it has only its view and its window. */
struct page_device {
    struct view view; /* coloured as the page opens */
    const struct device_report *report;
    struct bands colorings[COLORINGS]; /* one that the file does not allow has no catalog */
    enum coloring peak_coloring; /* of the first screen, whatever the timeline is coloured by: role, or else site */
    struct window whole;         /* of its history */
    struct marks marks;
    struct time_folds folds;
    struct capacity capacity;
    struct remedy_choices remedies;
};

/* Where the colouring is not one that this device allows, it gets its usual one. */
struct page_device page_device_of(const struct view *view, const struct device_report *report, enum coloring by);

static inline const struct catalog *page_device_catalog(const struct page_device *device) {
    return device->view.bands.catalog;
}
