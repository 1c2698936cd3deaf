#include "profile/launches.h"

#include <ctype.h>
#include <string.h>

#include "base/numbers.h"
#include "profile/links.h"

/* The word must begin there, so that `prefill` and `finite` do not count. */
static bool has_word(const char *name, const char *word) {
    for (const char *at = strcasestr(name, word); at; at = strcasestr(at + 1, word))
        if (at == name || !isalpha((unsigned char)at[-1]))
            return true;
    return false;
}

static bool is_named_as_filling(const char *name) {
    return has_word(name, "fill") || has_word(name, "init") || has_word(name, "memset") || has_word(name, "zero");
}

static void add_kernels(const struct profile *profile, struct launches *launches) {
    enum { NOT_READ, FILLS, COMPUTES };
    uint8_t *kind_of_name = xcalloc(profile->texts.all.count, sizeof *kind_of_name);
    uint32_t *parents = links_parents(profile);
    for (size_t i = 0; i < profile->spans.count; i++) {
        const struct span *span = &profile->spans.items[i];
        if (span->kind != SPAN_KERNEL)
            continue;
        if (kind_of_name[span->name] == NOT_READ)
            kind_of_name[span->name] = is_named_as_filling(profile_text(profile, span->name)) ? FILLS : COMPUTES;
        const struct span *call = parents[i] == NO_SPAN ? span : &profile->spans.items[parents[i]];
        if (kind_of_name[span->name] == COMPUTES)
            vec_push(launches, (struct launch){call->start_ns});
    }
    free(parents);
    free(kind_of_name);
}

static bool is_call_with(const struct profile *profile, const struct span *span, const char *word) {
    return span->kind == SPAN_CALL && strstr(profile_text(profile, span->name), word);
}

static bool has_kernel_spans(const struct profile *profile) {
    vec_each (span, &profile->spans)
        if (span->kind == SPAN_KERNEL)
            return true;
    return false;
}

static int by_time(const void *left, const void *right) {
    return ORDER(((const struct launch *)left)->time_ns, ((const struct launch *)right)->time_ns);
}

struct launches launches_of(const struct profile *profile, struct arena *arena) {
    struct launches launches = {0};
    if (has_kernel_spans(profile)) {
        add_kernels(profile, &launches);
    } else if (profile->activity.kernels) {
        /* HIP without its profiler gives only the calls. */
        vec_each (span, &profile->spans)
            if (is_call_with(profile, span, "Launch"))
                vec_push(&launches, (struct launch){span->start_ns});
    }
    vec_sort(&launches, by_time);
    struct launches kept = {arena_copy(arena, launches.items, launches.count * sizeof *launches.items), launches.count};
    vec_free(&launches);
    return kept;
}

bool launches_may_only_fill(const struct profile *profile, const struct launches *launches, size_t blocks) {
    if (launches->count > blocks)
        return false;
    vec_each (span, &profile->spans)
        if (launches_by(launches, span->start_ns) && is_call_with(profile, span, "Synchronize"))
            return false;
    return true;
}
