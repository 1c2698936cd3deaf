/* A program can set the allocator more than once, and some settings outlast the text that set them. So the values that
 * PyTorch has parsed count before the text, but they are only some of the settings. */
#include "import/torch/settings.h"

#include "base/units.h"
#include "frameworks/pytorch_settings.h"

static bool is_whole_megabytes(uint64_t bytes) {
    return bytes % MIB == 0 && bytes > 10 * MIB && bytes <= MIB * GIB;
}

static void read_max_split(struct values dict, struct allocator_settings *settings) {
    struct value value = tree_get(dict, WORD_max_split_size);
    /* No limit is written as -1. */
    if (value.type == VALUE_NUMBER)
        settings->max_split_bytes = is_whole_megabytes(value.bits) ? value.bits : 0;
}

static void read_threshold(const struct tree *tree, struct values dict, struct allocator_settings *settings) {
    struct value value = tree_get(dict, WORD_garbage_collection_threshold);
    if (value.type == VALUE_NUMBER && value.bits == 0)
        settings->collection_threshold = 0;
    double threshold = strtod(tree_string(tree, value), NULL);
    if (threshold > 0 && threshold < 1)
        settings->collection_threshold = threshold;
}

/* The table's keys are the MiB at which each class starts, as texts. */
static void read_divisions(const struct tree *tree, struct values dict, struct allocator_settings *settings) {
    struct values table = tree_content(tree, tree_get(dict, WORD_roundup_power2_divisions), OBJECT_DICT);
    for (size_t i = 0; i + 1 < table.count; i += 2) {
        struct value count = table.items[i + 1];
        uint64_t megabytes;
        if (units_parse_count(tree_string(tree, table.items[i]), &megabytes) && megabytes < GIB &&
            count.type == VALUE_NUMBER)
            settings->divisions[allocator_size_class(megabytes * MIB)] = count.bits;
    }
}

/* Newer releases give the size of an expandable segment's pages, and of its addresses. */
static void read_large_pages(const struct tree *tree, struct values segments, struct allocator_settings *settings) {
    vec_each (segment, &segments) {
        struct values dict = tree_content(tree, *segment, OBJECT_DICT);
        uint64_t page_bytes = tree_number(dict, WORD_expandable_segment_size, 0);
        if (!is_whole_megabytes(page_bytes))
            continue;
        settings->large_segment_bytes = page_bytes;
        settings->reservation_bytes = tree_number(dict, WORD_expandable_reservation_size, 0);
    }
}

text_id torch_read_settings(struct tree *tree, struct values settings, struct values segments) {
    struct buffer text = {0};
    buffer_text(&text, tree_string(tree, tree_get(settings, WORD_PYTORCH_CUDA_ALLOC_CONF)));
    struct allocator_settings typed = {0};
    struct error told_by_whatif;
    allocator_settings_parse(&typed, buffer_string(&text), &told_by_whatif);

    struct allocator_settings in_force = typed;
    in_force.expandable = tree_number(settings, WORD_expandable_segments, typed.expandable) != 0;
    read_max_split(settings, &in_force);
    read_threshold(tree, settings, &in_force);
    read_divisions(tree, settings, &in_force);
    read_large_pages(tree, segments, &in_force);

    allocator_settings_write_changes(&text, &typed, &in_force);
    if (in_force.reservation_bytes != typed.reservation_bytes)
        buffer_format(&text, "%sexpandable_reservation_size:%llu", text.count ? "," : "",
                      (unsigned long long)in_force.reservation_bytes);
    text_id id = profile_add_text(tree->profile, buffer_string(&text));
    vec_free(&text);
    return id;
}
