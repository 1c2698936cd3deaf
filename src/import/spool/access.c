/* Checked access to a spool's bytes. */
#include "base/numbers.h"
#include "import/spool/spool_reader.h"

void *spool_bytes(struct spool_reader *reader, uint64_t offset, size_t size) {
    bool is_aligned = offset % (size < 8 ? 4 : 8) == 0;
    bool is_inside =
        offset >= sizeof *reader->header && offset <= reader->size_bytes && size <= reader->size_bytes - offset;
    if (is_aligned && is_inside)
        return (char *)reader->header + offset;
    reader->damaged = true;
    return NULL;
}

void *spool_heap_bytes(struct spool_reader *reader, spool_ref ref, size_t size) {
    return spool_bytes(reader, (uint64_t)ref * 8, size);
}

static uint64_t pushed(const struct spool_reader *reader, enum spool_table_id id) {
    return reader->header->tables[id].state.count - reader->skipped[id];
}

uint64_t spool_count(struct spool_reader *reader, enum spool_table_id id) {
    const struct spool_table *table = &reader->header->tables[id];
    uint64_t count = table->limit ? LESSER(pushed(reader, id), table->limit) : pushed(reader, id);
    if (count <= reader->size_bytes / spool_shape(id).record_bytes && table->limit <= UINT32_MAX)
        return count;
    reader->damaged = true;
    return 0;
}

uint64_t spool_dropped(struct spool_reader *reader, enum spool_table_id ring) {
    return (uint64_t)spool_number(reader, pushed(reader, ring) - spool_count(reader, ring));
}

void *spool_nth(struct spool_reader *reader, enum spool_table_id id, uint64_t nth) {
    const struct spool_table *table = &reader->header->tables[id];
    if (nth >= spool_count(reader, id)) {
        reader->damaged = true;
        return NULL;
    }
    uint64_t index = table->limit ? (reader->skipped[id] + spool_dropped(reader, id) + nth) % (table->limit + 1) : nth;
    return spool_bytes(reader, spool_record_offset(reader->header, id, index), spool_shape(id).record_bytes);
}

const char *spool_raw_text(struct spool_reader *reader, spool_ref ref) {
    if (!ref)
        return "";
    const char *text = spool_heap_bytes(reader, ref, 1);
    if (text && memchr(text, 0, LESSER(reader->size_bytes - (size_t)ref * 8, SPOOL_MAX_TEXT_BYTES)))
        return text;
    reader->damaged = true;
    return "";
}

text_id spool_text(struct spool_reader *reader, spool_ref ref) {
    if (!ref)
        return 0;
    uint64_t known = map_get(&reader->texts, ref);
    if (known)
        return (text_id)(known - 1);
    text_id text = profile_add_text(reader->profile, spool_raw_text(reader, ref));
    map_put(&reader->texts, ref, text + 1);
    return text;
}

struct device *spool_device(struct spool_reader *reader, uint64_t slot) {
    if (slot < reader->device_count)
        return &reader->profile->devices.items[slot];
    reader->damaged = true;
    return NULL;
}

int64_t spool_number(struct spool_reader *reader, uint64_t number) {
    /* The limit leaves room for sums and differences. */
    if (number <= INT64_MAX / 2)
        return (int64_t)number;
    reader->damaged = true;
    return 0;
}
