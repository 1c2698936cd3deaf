/* One row for each block of the timeline. */
#include "analysis/usage/tensor_columns.h"
#include "base/buffer.h"
#include "export/export.h"
#include "profile/pools.h"

void csv_add_text(struct buffer *out, const char *text) {
    char first = text[strspn(text, " ")];
    buffer_text(out, "\"");
    if (first && strchr("=+-@", first))
        buffer_text(out, "'");
    for (; *text; text++) {
        if (*text == '"')
            buffer_text(out, "\"\"");
        else
            buffer_add(out, text, 1);
    }
    buffer_text(out, "\"");
}

/* These two end their cell, which is empty if the value is not known. */
static void add_time(struct buffer *out, const struct device *device, uint32_t event) {
    if (event != NO_EVENT && !(device->unknown & UNKNOWN_TIME))
        buffer_format(out, "%lld", (long long)device->events.items[event].time_ns);
    buffer_text(out, ",");
}

static void add_hex(struct buffer *out, uint64_t number, bool is_known) {
    if (is_known)
        buffer_format(out, "0x%llx", (unsigned long long)number);
    buffer_text(out, ",");
}

static void add_facts(struct buffer *out, struct tensor_row row) {
    for (size_t i = 0; i < TENSOR_COLUMNS; i++) {
        buffer_text(out, ",");
        if (row.cells[i])
            csv_add_text(out, row.cells[i]);
    }
}

bool csv_write(const struct profile *profile, const struct sites *sites, const char *path, struct error *error) {
    struct buffer out = {0};
    buffer_text(&out, "device,address,size_bytes,allocated_ns,freed_ns,live_at_end,stream,pool,site");
    bool has_facts = profile_knows_tensors(profile);
    for (size_t i = 0; has_facts && i < TENSOR_COLUMNS; i++)
        buffer_format(&out, ",%s", tensor_column_names[i]);
    buffer_text(&out, ",asked_bytes\r\n");
    struct arena arena = {0};
    vec_each (device, &profile->devices) {
        struct live_tensors tensors = {0};
        if (has_facts)
            tensors = tensors_of_history(subject_of(profile, sites, device, &arena));
        vec_each (block, &device->blocks) {
            buffer_format(&out, "%s,", device_label(device->kind, device->index).text);
            add_hex(&out, block->address, !(device->unknown & UNKNOWN_ADDRESSES));
            buffer_format(&out, "%llu,", (unsigned long long)block->size_bytes);
            add_time(&out, device, block->alloc_event);
            add_time(&out, device, block->free_event);
            buffer_format(&out, "%d,", block->free_event == NO_EVENT);
            add_hex(&out, block->stream,
                    !((device->unknown | pool_of_block(device, block)->unknown) & UNKNOWN_STREAMS));
            csv_add_text(&out, profile_text(profile, block->pool));
            buffer_text(&out, ",");
            csv_add_text(&out, sites_label(sites, sites->of_stack[block->stack]));
            if (tensors.count)
                add_facts(&out, tensor_row_of(profile, &tensors.items[block - device->blocks.items]));
            buffer_text(&out, ",");
            if (block_knows_asked_size(device, block))
                buffer_format(&out, "%llu", (unsigned long long)block_asked_bytes(block));
            buffer_text(&out, "\r\n");
        }
    }
    arena_free(&arena);
    bool saved = file_save(path, out.items, out.count, error);
    vec_free(&out);
    return saved;
}
