/* How a run stood against its limits, as text and as JSON. */
#pragma once

#include <jansson.h>

#include "analysis/compare/budget.h"
#include "base/error.h"
#include "base/terminal.h"

/* The flag that sets each kind of limit, without its dashes. */
extern const char *const limit_flags[LIMIT_KINDS];

struct check_result {
    const char *file;
    const struct subject *subject;
    const struct limit *limit;
    struct measurement measurement;
};

static inline enum limit_verdict check_verdict(const struct check_result *result) {
    return limit_judge(result->limit, &result->measurement);
}

/* False if the file cannot tell, with an error that says why. */
bool check_was_measured(const struct check_result *result, struct error *error);
void check_print(struct terminal *terminal, const struct check_result *result);
json_t *check_json(const struct check_result *result);
/* The document takes `results` over, which is a list of what check_json gave. */
json_t *checks_json(json_t *results, enum limit_verdict verdict);
