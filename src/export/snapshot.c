/* Writes snap.bin. */
#include "base/file.h"
#include "export/export.h"
#include "format/container.h"
#include "profile/schema.h"

struct writer {
    struct buffer section, table, column;
};

static void end_column(struct writer *writer, size_t number) {
    buffer_number(&writer->table, number);
    buffer_bytes(&writer->table, writer->column.items, writer->column.count);
    writer->column.count = 0;
}

static void end_table(struct writer *writer, uint32_t number, size_t owner, size_t rows) {
    buffer_number(&writer->section, number);
    buffer_number(&writer->section, owner);
    buffer_number(&writer->section, rows);
    buffer_bytes(&writer->section, writer->table.items, writer->table.count);
    writer->table.count = 0;
}

static uint64_t load(const char *field, size_t width) {
    if (width == 8)
        return *(const uint64_t *)field;
    if (width == 4)
        return *(const uint32_t *)field;
    return *(const uint8_t *)field;
}

static void write_table(struct writer *writer, const struct table *table, size_t owner, const void *rows,
                        size_t count) {
    if (!count)
        return;
    for (size_t c = 0; c < table->column_count; c++) {
        const struct column *column = &table->columns[c];
        uint64_t previous = 0, all_bits = 0;
        for (size_t row = 0; row < count; row++) {
            uint64_t value = load((const char *)rows + row * table->row_bytes + column->offset, column->width);
            buffer_number(&writer->column, column->is_delta ? zigzag(value - previous) : value);
            previous = value;
            all_bits |= value;
        }
        /* An absent column reads as zeroes. The first always stays, as the proof of the number of rows. */
        if (all_bits != 0 || c == 0)
            end_column(writer, c + 1);
        writer->column.count = 0;
    }
    end_table(writer, table->number, owner, count);
}

static void write_texts(struct writer *writer, const struct intern_table *texts) {
    vec_each (text, &texts->all)
        buffer_bytes(&writer->column, text->bytes, text->size);
    end_column(writer, 1);
    end_table(writer, TABLE_TEXTS, 0, texts->all.count);
}

static void write_frames(struct writer *writer, const struct profile *profile) {
    size_t count = profile->frames.all.count;
    struct frame *frames = xcalloc(count, sizeof *frames);
    for (frame_id id = 0; id < count; id++)
        frames[id] = *profile_frame(profile, id);
    write_table(writer, &schema_frames, 0, frames, count);
    free(frames);
}

static void write_lists(struct writer *writer, uint32_t number, const struct intern_table *lists) {
    for (uint32_t id = 0; id < lists->all.count; id++) {
        struct id_list list = id_list_in(lists, id);
        buffer_number(&writer->column, list.count);
        for (size_t i = 0; i < list.count; i++)
            buffer_number(&writer->column, list.ids[i]);
    }
    end_column(writer, 1);
    end_table(writer, number, 0, lists->all.count);
}

static void write_rows_of(struct writer *writer, const struct table *table, size_t index, const void *owner) {
    struct any_rows rows;
    memcpy(&rows, (const char *)owner + table->rows_offset, sizeof rows);
    write_table(writer, table, index, rows.items, rows.count);
}

static void write_section(struct writer *writer, const struct profile *profile, enum table_section section) {
    if (section == SECTION_SUMMARY) {
        write_texts(writer, &profile->texts);
        write_frames(writer, profile);
        write_lists(writer, TABLE_STACKS, &profile->stacks);
        write_lists(writer, TABLE_METADATA, &profile->metadata);
        write_table(writer, &schema_run, 0, profile, 1);
    }
    for (size_t t = 0; t < schema_table_count; t++) {
        const struct table *table = &schema_tables[t];
        if (table->section != section)
            continue;
        if (table->owner == OF_PROFILE) {
            write_rows_of(writer, table, 0, profile);
        } else {
            for (size_t i = 0; i < profile->devices.count; i++)
                write_rows_of(writer, table, i, &profile->devices.items[i]);
        }
    }
}

struct buffer snapshot_bytes(const struct profile *profile) {
    struct writer writer = {0};
    struct buffer file = {0};
    container_begin(&file);
    for (enum table_section section = 0; section < SECTIONS; section++) {
        writer.section.count = 0;
        write_section(&writer, profile, section);
        container_add(&file, schema_section_tags[section], section == SECTION_SUMMARY, &writer.section);
    }
    container_end(&file);
    vec_free(&writer.section);
    vec_free(&writer.table);
    vec_free(&writer.column);
    return file;
}

bool snapshot_write(const struct profile *profile, const char *path, struct error *error) {
    struct buffer file = snapshot_bytes(profile);
    bool saved = file_save(path, file.items, file.count, error);
    vec_free(&file);
    return saved;
}
