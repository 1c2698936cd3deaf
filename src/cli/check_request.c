#include "cli/check_request.h"

#include <math.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/processes.h"

static bool parse_percent(const char *text, double *percent) {
    char *end;
    *percent = strtod(text, &end);
    return end > text && text_is(end + strspn(end, " "), "%") && *percent >= 0 && *percent <= 1e6;
}

static bool add_limit(struct check_request *request, struct limit limit, const char *size, struct error *error) {
    double percent;
    if (limit.kind == LIMIT_GROWTH && parse_percent(size, &percent))
        limit.most_bytes = (uint64_t)floor((double)request->baseline.peak_bytes * percent / 100);
    else if (!units_parse_bytes(size, &limit.most_bytes))
        return fail(error, "--%s takes a size such as 8GiB%s, not `%s`", limit_flags[limit.kind],
                    limit.kind == LIMIT_GROWTH ? ", or 5%" : "", size);
    limit.names_device = request->device != NULL;
    limit.allows_partial = request->allow_partial != NULL;
    vec_push(&request->limits, limit);
    return true;
}

static bool add_named_limit(struct check_request *request, enum limit_kind kind, const char *typed,
                            struct error *error) {
    const char *equals = strrchr(typed, '=');
    if (!equals)
        return fail(error, "--%s takes NAME=SIZE, not `%s`", limit_flags[kind], typed);
    const char *name = arena_copy(&request->arena, typed, (size_t)(equals - typed));
    struct limit limit = {.kind = kind};
    if (kind == LIMIT_RANGE)
        limit.range = name;
    else
        limit.part = name;
    if (kind == LIMIT_CATEGORY && !category_named(name, &limit.category))
        return fail(error, "`%s` is not a category, as parameters, activations and optimizer-state are", name);
    return add_limit(request, limit, equals + 1, error);
}

static bool read_baseline(struct check_request *request, struct error *error) {
    struct footprints devices;
    struct words paths = {.items = &request->baseline_path, .count = 1};
    if (!load_footprints(&request->rules, &paths, request->device, &devices, &request->store, error))
        return false;
    request->baseline = devices.items[0];
    if (!request->typed[LIMIT_GROWTH])
        request->typed[LIMIT_GROWTH] = "0";
    return true;
}

bool check_request_read(struct check_request *request, struct error *error) {
    if (request->typed[LIMIT_GROWTH] && !request->baseline_path)
        return fail(error, "--max-growth needs --baseline FILE");
    if (request->baseline_path && !read_baseline(request, error))
        return false;
    for (enum limit_kind kind = 0; kind < LIMIT_KINDS; kind++) {
        struct limit limit = {.kind = kind, .baseline = &request->baseline};
        if (request->typed[kind] && !add_limit(request, limit, request->typed[kind], error))
            return false;
    }
    for (enum limit_kind kind = 0; kind < LIMIT_KINDS; kind++)
        vec_each (typed, &request->named[kind])
            if (!add_named_limit(request, kind, *typed, error))
                return false;
    if (!request->limits.count)
        return fail(error, "give a limit, such as --max-peak 8GiB; see `memprof check --help`");
    return true;
}

void check_request_free(struct check_request *request) {
    vec_free(&request->limits);
    intern_free(&request->store);
    arena_free(&request->arena);
}
