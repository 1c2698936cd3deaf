#include "render/page/largest.h"

#include "analysis/naming/tensor_labels.h"
#include "base/units.h"
#include "profile/tensors.h"
#include "render/charts/palette.h"
#include "report/fields.h"

enum { LARGEST_SHOWN = 3 };

/* A group of tensors, which also stands for those that differ from it only in the number of their layer. */
struct entry {
    const struct tensor_group *group;
    uint64_t likeness, all_bytes, all_blocks;
};

/* Its own name, or else its module and the operator that made it, or else its site. */
static const char *word_origin(const struct subject *subject, const struct live_tensor *tensor) {
    const struct profile *profile = subject->profile;
    text_id name = tensor_fact(profile, tensor->block, FACT_NAME), module = tensor_module(profile, tensor->block);
    if (name)
        return profile_text(profile, name);
    const char *place =
        module ? profile_text(profile, module) : sites_label_of_stack(subject->sites, tensor->block->stack);
    return tensor->operator_name ? arena_format(subject->arena, "%s, by %s", place, tensor->operator_name) : place;
}

static const char *word_form(const struct subject *subject, const struct tensor_group *group) {
    const struct profile *profile = subject->profile;
    const struct block *block = group->example.block;
    text_id shape = tensor_fact(profile, block, FACT_SHAPE);
    if (!shape)
        return arena_format(subject->arena, "%s block%s of %s", units_count(group->blocks).text,
                            units_plural(group->blocks), units_bytes(block->size_bytes).text);
    const char *times = group->blocks > 1 ? arena_format(subject->arena, "%s × ", units_count(group->blocks).text) : "";
    return arena_format(subject->arena, "%s%s %s", times, profile_text(profile, tensor_fact(profile, block, FACT_TYPE)),
                        profile_text(profile, shape));
}

static size_t row_in_catalog(const struct subject *subject, const struct block *block) {
    const struct device *device = subject->device;
    if (subject->peak_moment == NO_MOMENT)
        return device->blocks.count + (size_t)(block - device->peak_blocks.items);
    return (size_t)(block - device->blocks.items);
}

static void add_tensor(json_t *rows, const struct page_device *device, const struct entry *entry) {
    const struct tensor_group *group = entry->group;
    const struct subject *subject = device->report->subject;
    const struct bands *bands = &device->colorings[device->peak_coloring];
    size_t catalog_row = row_in_catalog(subject, group->example.block);
    json_t *row = list_add_object(rows);
    field_number(row, "bytes", group->bytes);
    field_text(row, "size", units_bytes(group->bytes).text);
    field_text(row, "color", arena_format(subject->arena, "#%06x", palette_band(bands, bands->of_row[catalog_row])));
    field_text(row, "form", word_form(subject, group));
    if (group->example.category != CATEGORY_UNKNOWN)
        field_text(row, "role", category_names[group->example.category]);
    if (entry->all_blocks > group->blocks)
        field_text(list_add_object(field_list(row, "alike")), "text",
                   arena_format(subject->arena, "· %s alike, %s", units_count(entry->all_blocks).text,
                                units_bytes(entry->all_bytes).text));
    field_text(row, "origin", word_origin(subject, &group->example));
    field_text(row, "selects", arena_format(subject->arena, "block=%zu", catalog_row));
}

static uint64_t hash_text(const char *text) {
    return text ? hash_bytes(text, strlen(text)) : 0;
}

static uint64_t likeness_of(const struct subject *subject, const struct module_names *names,
                            const struct live_tensor *tensor) {
    const char *owner = tensor_owner_label(names, tensor->block);
    const uint64_t parts[] = {hash_text(tensor_form_label(names, tensor->block)), hash_text(tensor->operator_name),
                              owner ? hash_text(owner) : subject_site(subject, tensor->block->stack), tensor->category};
    return hash_bytes(parts, sizeof parts);
}

/* Otherwise the same tensor of the first three layers would fill the card. */
static void add_tensors(json_t *rows, const struct page_device *device, struct tensor_groups groups) {
    const struct subject *subject = device->report->subject;
    struct module_names names;
    module_names_build(&names, subject->profile, subject->device, subject->arena);
    struct entry entries[LARGEST_SHOWN];
    size_t count = 0;
    vec_each (group, &groups) {
        uint64_t likeness = likeness_of(subject, &names, &group->example);
        size_t at = 0;
        while (at < count && entries[at].likeness != likeness)
            at++;
        if (at == LARGEST_SHOWN)
            continue;
        if (at == count)
            entries[count++] = (struct entry){.group = group, .likeness = likeness};
        entries[at].all_bytes += group->bytes;
        entries[at].all_blocks += group->blocks;
    }
    for (size_t i = 0; i < count; i++)
        add_tensor(rows, device, &entries[i]);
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
