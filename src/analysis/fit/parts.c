#include "analysis/fit/parts.h"

#include "analysis/naming/modules.h"
#include "profile/tensors.h"

/* A law with a negative term is a power less a little, and all of it counts as that power. */
static void add_block(struct fit_part *part, const struct law *law, uint64_t value) {
    uint64_t left_bytes = law_bytes_at(law, value);
    int degree = law_degree(law);
    bool has_negative_term = false;
    for (int power = 0; power < degree; power++)
        has_negative_term |= law->terms[power] < 0;
    part->bytes += left_bytes;
    double raised = 1;
    for (int power = 0; !has_negative_term && power < degree; power++) {
        uint64_t bytes = (uint64_t)LESSER(law->terms[power] * raised, (double)left_bytes);
        part->by_order[LESSER(power, ORDER_HIGHER)] += bytes;
        left_bytes -= bytes;
        raised *= (double)value;
    }
    part->by_order[LESSER(degree, ORDER_HIGHER)] += left_bytes;
}

static int by_bytes(const void *left, const void *right) {
    const struct fit_part *a = left, *b = right;
    return a->bytes != b->bytes ? ORDER(b->bytes, a->bytes) : strcmp(a->name, b->name);
}

static const char *phase_after(const struct fit_run *run, size_t moves) {
    const struct subject *subject = run->subject;
    if (!moves || subject->phases.count < 2)
        return NULL;
    uint32_t block = run->requests.items[run->moves.items[moves - 1].request].block;
    if (block >= subject->device->blocks.count || subject->device->blocks.items[block].alloc_event == NO_EVENT)
        return NULL;
    size_t phase_run = phases_run_at(&subject->phases, subject->device->blocks.items[block].alloc_event);
    return phase_names[subject->phases.items[phase_run].phase];
}

/* A path in a plain Sequential is only a number, so it gets its class. NULL for a block with no module. */
static const char *module_name(const struct module_names *modules, const struct block *block) {
    const char *path = module_names_label(modules, block);
    text_id class_name = tensor_fact(modules->profile, block, FACT_CLASS);
    if (!path || !class_name || path[strspn(path, "0123456789.*")])
        return path;
    return arena_format(modules->arena, "%s (%s)", path, profile_text(modules->profile, class_name));
}

struct fit_parts fit_parts_at(struct fit_model *model, uint64_t value, bool wants_sites, struct arena *arena) {
    const struct fit_run *run = model->run;
    size_t moves = fit_model_peak(model, value).moves;
    bool *is_live = fit_live_after(run, moves);
    struct fit_parts parts = {.phase = phase_after(run, moves)};
    struct module_names modules = {0};
    if (!wants_sites)
        module_names_build(&modules, run->subject->profile, run->subject->device, arena);
    VEC(struct fit_part) named = {0};
    struct map places = {0};
    for (size_t i = 0; i < run->requests.count; i++) {
        if (!is_live[i])
            continue;
        const struct request *request = &run->requests.items[i];
        const char *name = wants_sites ? NULL : module_name(&modules, fit_run_block(run, request));
        parts.are_modules |= name != NULL;
        if (!name)
            name = fit_run_site(run, request);
        uint64_t key = hash_bytes(name, strlen(name));
        if (!map_get(&places, key)) {
            vec_push(&named, (struct fit_part){.name = name});
            map_put(&places, key, named.count);
        }
        add_block(&named.items[map_get(&places, key) - 1], &fit_model_growth(model, i)->law, value);
        add_block(&parts.total, &fit_model_growth(model, i)->law, value);
    }
    vec_sort(&named, by_bytes);
    parts.count = named.count;
    parts.items = named.count ? arena_copy(arena, named.items, named.count * sizeof *named.items) : NULL;
    vec_free(&named);
    map_free(&places);
    module_names_free(&modules);
    free(is_live);
    return parts;
}

struct fit_part fit_total_at(struct fit_model *model, uint64_t value) {
    bool *is_live = fit_live_after(model->run, fit_model_peak(model, value).moves);
    struct fit_part total = {0};
    for (size_t i = 0; i < model->run->requests.count; i++)
        if (is_live[i])
            add_block(&total, &fit_model_growth(model, i)->law, value);
    free(is_live);
    return total;
}
