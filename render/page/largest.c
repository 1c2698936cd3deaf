#include "render/page/largest.h"

#include "analysis/naming/tensor_labels.h"
#include "base/units.h"
#include "profile/tensors.h"
#include "render/charts/palette.h"
#include "report/fields.h"
#include "report/tensors.h"

enum { LARGEST_SHOWN = 3 };

/* Its owner with like layers folded, and then one of those layers by its own name. With no owner, its site. */
static const char *word_origin(const struct module_names *names, const struct subject *subject,
                               const struct block *block) {
    const struct profile *profile = subject->profile;
    const char *owner = tensor_owner_label(names, block);
    if (!owner)
        return sites_label_of_stack(subject->sites, block->stack);
    text_id name = tensor_fact(profile, block, FACT_NAME);
    const char *exact = profile_text(profile, name ? name : tensor_module(profile, block));
    return strchr(owner, '*') ? arena_format(subject->arena, "%s, such as %s", owner, exact) : owner;
}

static const char *word_form(const struct subject *subject, const struct tensor_kind *kind) {
    const struct profile *profile = subject->profile;
    const struct block *block = kind->example.block;
    text_id shape = tensor_fact(profile, block, FACT_SHAPE);
    if (!shape)
        return arena_format(subject->arena, "%s block%s of %s", units_count(kind->blocks).text,
                            units_plural(kind->blocks), units_bytes(block->size_bytes).text);
    const char *times = kind->blocks > 1 ? arena_format(subject->arena, "%s × ", units_count(kind->blocks).text) : "";
    return arena_format(subject->arena, "%s%s %s", times, profile_text(profile, tensor_fact(profile, block, FACT_TYPE)),
                        profile_text(profile, shape));
}

/* Its role and its operator, where all of its tensors have the same. */
static const char *word_use(const struct tensor_kind *kind, struct arena *arena) {
    bool has_role = kind->has_one_role && kind->example.category != CATEGORY_UNKNOWN;
    const char *role = has_role ? category_names[kind->example.category] : "";
    if (!kind->has_one_operator || kind->example.category == CATEGORY_PARAMETERS)
        return role;
    return arena_format(arena, "%s%s%s", role, has_role ? ", " : "", kind->example.operator_name);
}

static size_t row_in_catalog(const struct subject *subject, const struct block *block) {
    const struct device *device = subject->device;
    if (subject->peak_moment == NO_MOMENT)
        return device->blocks.count + (size_t)(block - device->peak_blocks.items);
    return (size_t)(block - device->blocks.items);
}

static void add_tensors(json_t *rows, const struct page_device *device, struct tensor_groups groups) {
    const struct subject *subject = device->report->subject;
    const struct bands *bands = &device->colorings[device->peak_coloring];
    struct module_names names;
    module_names_build(&names, subject->profile, subject->device, subject->arena);
    struct tensor_kinds kinds = largest_tensors(subject, groups, LARGEST_SHOWN);
    vec_each (kind, &kinds) {
        size_t catalog_row = row_in_catalog(subject, kind->example.block);
        json_t *row = list_add_object(rows);
        field_number(row, "bytes", kind->bytes);
        field_text(row, "size", units_bytes(kind->bytes).text);
        field_text(row, "color",
                   arena_format(subject->arena, "#%06x", palette_band(bands, bands->of_row[catalog_row])));
        field_text(row, "form", word_form(subject, kind));
        field_text(row, "use", word_use(kind, subject->arena));
        field_text(row, "origin", word_origin(&names, subject, kind->example.block));
        field_text(row, "selects", arena_format(subject->arena, "block=%zu", catalog_row));
    }
    module_names_free(&names);
}

static void add_site(json_t *rows, const struct page_device *device, const struct share *site, struct arena *arena) {
    const struct bands *bands = &device->colorings[COLORING_SITE];
    json_t *row = list_add_object(rows);
    field_number(row, "bytes", site->bytes);
    field_text(row, "size", units_bytes(site->bytes).text);
    field_text(row, "color", arena_format(arena, "#%06x", palette_band(bands, bands->of_site[site->id])));
    field_text(row, "form",
               arena_format(arena, "%s block%s", units_count(site->blocks).text, units_plural(site->blocks)));
    field_text(row, "origin", sites_label(device->view.sites, site->id));
    field_text(row, "selects", arena_format(arena, "site=%u", site->id));
}

void largest_fill(json_t *row, const struct page_device *device, struct arena *arena) {
    const struct subject *subject = device->report->subject;
    struct tensor_groups groups = device->report->tensors;
    const char *noun = groups.count ? "tensors" : "blocks";
    if (!groups.count)
        groups = tensors_group_alike(subject, tensors_at(subject, subject->peak_moment));
    json_t *rows = field_list(row, "largest");
    add_tensors(rows, device, groups);
    if (!groups.count) {
        noun = "sites";
        for (size_t i = 0; i < device->report->peak_sites.count && i < LARGEST_SHOWN; i++)
            add_site(rows, device, &device->report->peak_sites.items[i], arena);
    }
    bool has_history = !(subject->device->unknown & UNKNOWN_HISTORY);
    field_text(row, "largest_title", arena_format(arena, "Largest %s%s", noun, has_history ? " at the peak" : ""));
}
