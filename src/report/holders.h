/* Who holds a device's memory, in words and in JSON. */
#pragma once

#include <jansson.h>

#include "analysis/usage/keepers.h"
#include "base/terminal.h"

/* For each of a device's walks, in the order of their moments. */
struct holders_report {
    struct keepers *items;
    size_t count;
};

struct holders_report holders_of(const struct subject *subject);

/* The largest holders at the moments that matter: at most `most` lines for each. */
void holders_print(struct terminal *terminal, const struct device *device, struct holders_report report, size_t most);
/* Only the largest, in one line, and nothing if that is `known_holder`, which may be NULL. */
void holders_print_largest(struct terminal *terminal, const struct device *device, struct holders_report report,
                           const char *known_holder);
void holders_print_walk(struct terminal *terminal, const struct keepers *keepers, size_t most);
/* Adds `holders`, `step_holders` and `walks` to a device's object. */
void holders_put_json(json_t *object, struct holders_report report);
