/* One row for each block of the timeline. */
#include "base/buffer.h"
#include "export/export.h"

void csv_add_text(struct buffer *out, const char *text) {
    char first = text[strspn(text, " ")];
    buffer_text(out, first && strchr("=+-@", first) ? "\"'" : "\"");
    for (; *text; text++)
        buffer_add(out, *text == '"' ? "\"\"" : text, *text == '"' ? 2 : 1);
    buffer_text(out, "\"");
}

static void add_time(struct buffer *out, const struct device *device, uint32_t event) {
    bool is_known = event != NO_EVENT && !(device->unknown & UNKNOWN_TIME);
    buffer_format(out, is_known ? "%lld," : ",", is_known ? (long long)device->events.items[event].time_ns : 0);
}

bool csv_write(const struct profile *profile, const struct sites *sites, const char *path, struct error *error) {
    struct buffer out = {0};
    buffer_text(&out, "device,address,size_bytes,allocated_ns,freed_ns,live_at_end,stream,pool,site\r\n");
    vec_each (device, &profile->devices) {
        vec_each (block, &device->blocks) {
            buffer_format(&out, "%s,", device_label(device->kind, device->index).text);
            buffer_format(&out, device->unknown & UNKNOWN_ADDRESSES ? "," : "0x%llx,",
                          (unsigned long long)block->address);
            buffer_format(&out, "%llu,", (unsigned long long)block->size_bytes);
            add_time(&out, device, block->alloc_event);
            add_time(&out, device, block->free_event);
            buffer_format(&out, "%d,", block->free_event == NO_EVENT);
            buffer_format(&out, device->unknown & UNKNOWN_STREAMS ? "," : "0x%llx,", (unsigned long long)block->stream);
            csv_add_text(&out, profile_text(profile, block->pool));
            buffer_text(&out, ",");
            csv_add_text(&out, sites_label(sites, sites->of_stack[block->stack]));
            buffer_text(&out, "\r\n");
        }
    }
    bool saved = file_save(path, out.items, out.count, error);
    vec_free(&out);
    return saved;
}
