/* Writes the paths of modules and parameters with like layers folded, as in layers.*.mlp. */
#pragma once

#include "base/arena.h"
#include "profile/profile.h"

struct module_names {
    const struct profile *profile;
    struct arena *arena;
    /* A model's list of numbered modules -> the class of its members, or a mark that they differ. */
    struct map lists;
    bool has_many_models;
};

void module_names_build(struct module_names *names, const struct profile *profile, const struct device *device,
                        struct arena *arena);
void module_names_free(struct module_names *names);

/* `path` is that of one of this model's modules or parameters. The result lives as long as the arena. */
const char *module_names_fold(const struct module_names *names, text_id model, text_id path);
/* "layers.*.mlp", or "Net: layers.*.mlp" among many models, or "Sequential[2]" for a path that is only numbers. */
const char *module_path_label(const char *model, const char *path, bool has_many_models, struct arena *arena);
/* A block's module, after its model's name if there are several or if it is the model. NULL if it has none. */
const char *module_names_label(const struct module_names *names, const struct block *block);
