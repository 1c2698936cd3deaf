/* Who holds a device's memory, in words and in JSON. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "analysis/usage/keepers.h"

/* For each of a device's walks, in the order of their moments. */
struct holders_report {
    struct keepers *items;
    size_t count;
};

struct holders_report holders_of(const struct subject *subject);

/* The largest holders at the moments that matter: at most `most` lines for each. */
void holders_print(FILE *stream, const struct device *device, struct holders_report report, size_t most);
void holders_print_walk(FILE *stream, const struct keepers *keepers, size_t most);
/* Adds `holders`, `step_holders` and `walks` to a device's object. */
void holders_put_json(json_t *object, struct holders_report report);
