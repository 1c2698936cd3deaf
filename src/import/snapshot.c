/* Reads snap.bin. A damaged history or activity section costs only itself; every id is checked before it is used. */
#include "base/numbers.h"
#include "base/text.h"
#include "format/container.h"
#include "import/readers.h"
#include "import/snapshot_pools.h"
#include "profile/schema.h"

#define MOST_FILE_BYTES (4 * GIB)

struct stored_table {
    uint64_t number, owner, rows;
    struct cursor columns;
};

/* The column with this number, or an overrun cursor. */
static struct cursor find_column(struct cursor columns, uint64_t number) {
    while (columns.at < columns.end && !columns.overrun) {
        uint64_t found = cursor_number(&columns);
        struct cursor values = cursor_bytes(&columns);
        if (found == number)
            return values;
    }
    return (struct cursor){.overrun = true};
}

static uint64_t most_allowed(const struct profile *profile, const struct column *column) {
    /* Sizes and times leave room for sums and differences. */
    const uint64_t limits[DOMAINS] = {
        [ANY_NUMBER] = UINT64_MAX,
        [A_TEXT] = profile->texts.all.count - 1,
        [A_STACK] = profile->stacks.all.count - 1,
        [A_METADATA] = profile->metadata.all.count - 1,
        [A_LANE] = profile->lanes.count - 1,
        [A_TIME] = INT64_MAX / 2,
        [A_SIZE] = INT64_MAX,
    };
    return LESSER(limits[column->domain], UINT64_MAX >> (64 - 8 * column->width));
}

static void store(char *field, size_t width, uint64_t value) {
    if (width == 8)
        *(uint64_t *)field = value;
    else if (width == 4)
        *(uint32_t *)field = (uint32_t)value;
    else
        *(uint8_t *)field = (uint8_t)value;
}

static bool read_rows(const struct profile *profile, const struct table *table, const struct stored_table *stored,
                      void *rows) {
    for (size_t c = 0; c < table->column_count; c++) {
        const struct column *column = &table->columns[c];
        struct cursor values = find_column(stored->columns, c + 1);
        if (column->domain == A_LANE && !profile->lanes.count)
            return false;
        /* An absent column reads as zeroes. */
        bool is_present = values.at != NULL;
        uint64_t most = most_allowed(profile, column);
        uint64_t value = 0;
        for (size_t row = 0; row < stored->rows; row++) {
            if (is_present && column->is_delta)
                value += unzigzag(cursor_number(&values));
            else if (is_present)
                value = cursor_number(&values);
            if (value > most || (is_present && values.overrun))
                return false;
            store((char *)rows + row * table->row_bytes + column->offset, column->width, value);
        }
    }
    return true;
}

/* A writer lists each value once, so interning them again must give the same ids. */
static bool read_texts(struct profile *profile, const struct stored_table *stored) {
    struct cursor values = find_column(stored->columns, 1);
    for (uint64_t id = 0; id < stored->rows; id++) {
        struct cursor text = cursor_bytes(&values);
        if (values.overrun)
            return false;
        text_id added = profile_add_bytes(profile, (const char *)text.at, (size_t)(text.end - text.at));
        if (added != id)
            return false;
    }
    return true;
}

static bool read_frames(struct profile *profile, const struct stored_table *stored) {
    struct frame *frames = xcalloc(stored->rows, sizeof *frames);
    bool sound = read_rows(profile, &schema_frames, stored, frames);
    for (uint64_t id = 0; sound && id < stored->rows; id++)
        sound = profile_add_frame(profile, frames[id]) == id;
    free(frames);
    return sound;
}

typedef VEC(uint32_t) id_vector;

/* A list is its length, then its members, each of which must be below `member_count`. */
static bool read_list(struct cursor *values, size_t member_count, id_vector *list) {
    list->count = 0;
    uint64_t length = cursor_number(values);
    for (uint64_t i = 0; i < length; i++) {
        uint64_t member = cursor_number(values);
        if (member >= member_count || values->overrun)
            return false;
        vec_push(list, (uint32_t)member);
    }
    return !values->overrun;
}

static bool read_lists(struct intern_table *lists, const struct intern_table *members,
                       const struct stored_table *stored) {
    struct cursor values = find_column(stored->columns, 1);
    id_vector list = {0};
    bool sound = true;
    for (uint64_t id = 0; sound && id < stored->rows; id++) {
        sound = read_list(&values, members->all.count, &list);
        if (sound)
            sound = intern(lists, list.items, list.count * sizeof *list.items) == id;
    }
    vec_free(&list);
    return sound;
}

/* Columns of zeroes are left out, so a few bytes could ask for gigabytes. Every table that grows with a run has enough
 * other columns to stay within this. */
static bool is_of_likely_size(const struct table *table, const struct stored_table *stored) {
    if (table->number == TABLE_DEVICES)
        return stored->rows <= UINT16_MAX;
    uint64_t stored_bytes = (uint64_t)(stored->columns.end - stored->columns.at);
    return stored->rows * table->row_bytes <= GREATER(64 * MIB, 32 * stored_bytes);
}

/* Reads a table into its vector in the profile or in a device. Each may come only once. */
static bool read_owned(struct profile *profile, const struct table *table, const struct stored_table *stored) {
    char *owner = (char *)profile;
    if (table->owner == OF_DEVICE) {
        if (stored->owner >= profile->devices.count)
            return false;
        owner = (char *)&profile->devices.items[stored->owner];
    }
    char *place = owner + table->rows_offset;
    struct any_rows rows;
    memcpy(&rows, place, sizeof rows);
    if (rows.items || !is_of_likely_size(table, stored))
        return false;
    rows = (struct any_rows){xcalloc(stored->rows, table->row_bytes), stored->rows, stored->rows};
    memcpy(place, &rows, sizeof rows);
    return read_rows(profile, table, stored, rows.items);
}

static bool read_table(struct profile *profile, enum table_section section, const struct stored_table *stored) {
    /* The first column is always stored, at a byte or more for each row, so it bounds the number of rows. */
    struct cursor first = find_column(stored->columns, 1);
    if (first.overrun || stored->rows > (uint64_t)(first.end - first.at) || stored->rows >= UINT32_MAX)
        return false;
    if (section == SECTION_SUMMARY) {
        switch (stored->number) {
        case TABLE_TEXTS:
            return read_texts(profile, stored);
        case TABLE_FRAMES:
            return read_frames(profile, stored);
        case TABLE_STACKS:
            return read_lists(&profile->stacks, &profile->frames, stored);
        case TABLE_METADATA:
            return read_lists(&profile->metadata, &profile->texts, stored);
        case TABLE_RUN:
            return stored->rows == 1 && read_rows(profile, &schema_run, stored, profile);
        default:
            break;
        }
    }
    for (size_t i = 0; i < schema_table_count; i++)
        if (schema_tables[i].number == stored->number && schema_tables[i].section == section)
            return read_owned(profile, &schema_tables[i], stored);
    /* The table is from a later release. */
    return true;
}

/* A walk of a moment that only a later release knows is left out. */
static bool check_walks(struct device *device) {
    size_t kept = 0;
    uint64_t next_block = 0;
    vec_each (walk, &device->walks) {
        if (walk->first_block < next_block)
            return false;
        next_block = (uint64_t)walk->first_block + walk->block_count;
        if (next_block > device->kept_blocks.count)
            return false;
        uint64_t found_bytes = 0;
        for (size_t i = walk->first_block; i < next_block; i++)
            if (__builtin_add_overflow(found_bytes, device->kept_blocks.items[i].size_bytes, &found_bytes))
                return false;
        if (found_bytes > walk->live_bytes || (kept && walk->moment <= device->walks.items[kept - 1].moment))
            return false;
        if (walk->moment < WALK_MOMENTS)
            device->walks.items[kept++] = *walk;
    }
    device->walks.count = kept;
    return true;
}

static bool check_summary(struct profile *profile) {
    vec_each (device, &profile->devices) {
        if (!check_walks(device))
            return false;
        uint64_t shares = 0;
        vec_each (holder, &device->holders)
            if (__builtin_add_overflow(shares, holder->peak_bytes, &shares))
                return false;
        vec_each (failure, &device->failures)
            if ((uint64_t)failure->first_block + failure->block_count > device->failure_blocks.count ||
                (uint64_t)failure->first_segment + failure->segment_count > device->failure_segments.count)
                return false;
        int64_t outline_end_ns;
        if (shares != device->figures.peak_bytes ||
            device->floors.count != device->holders.count * device->floor_count ||
            __builtin_mul_overflow(device->outline_ns, device->outline.count, &outline_end_ns))
            return false;
    }
    return true;
}

/* Checks an event, and tells its block about it: the file does not store those links. */
static bool link_event(struct device *device, uint32_t index) {
    const struct event *event = &device->events.items[index];
    if (index && event->time_ns < event[-1].time_ns)
        return false;
    if (event->kind == EVENT_FAILURE)
        return event->subject < device->failures.count;
    if (event->kind == EVENT_SEGMENT_ALLOC || event->kind == EVENT_SEGMENT_FREE)
        return event->subject < device->segments.count;
    if (event->kind >= EVENT_KINDS || event->subject >= device->blocks.count)
        return false;
    struct block *block = &device->blocks.items[event->subject];
    if (block->free_event != NO_EVENT || (event->kind == EVENT_ALLOC && block->alloc_event != NO_EVENT))
        return false;
    if (event->kind == EVENT_ALLOC)
        block->alloc_event = index;
    else if (event->kind == EVENT_FREE)
        block->free_event = index;
    return true;
}

static bool check_and_link_history(struct profile *profile) {
    vec_each (device, &profile->devices) {
        vec_each (block, &device->blocks)
            block->alloc_event = block->free_event = NO_EVENT;
        for (uint32_t i = 0; i < device->events.count; i++)
            if (!link_event(device, i))
                return false;
    }
    return true;
}

static bool check_activity(struct profile *profile) {
    int64_t previous_start_ns = INT64_MIN;
    vec_each (span, &profile->spans) {
        if (span->kind >= SPAN_KINDS || span->end_ns < span->start_ns || span->start_ns < previous_start_ns)
            return false;
        previous_start_ns = span->start_ns;
    }
    vec_each (lane, &profile->lanes)
        if (lane->kind >= LANE_KINDS)
            return false;
    return true;
}

static bool read_section(struct profile *profile, enum table_section section, const struct buffer *content) {
    static bool (*const is_consistent[SECTIONS])(struct profile *) = {
        [SECTION_SUMMARY] = check_summary,
        [SECTION_HISTORY] = check_and_link_history,
        [SECTION_ACTIVITY] = check_activity,
    };
    const uint8_t *bytes = (const uint8_t *)content->items;
    struct cursor tables = {.at = bytes, .end = bytes + content->count};
    while (tables.at < tables.end) {
        struct stored_table stored;
        stored.number = cursor_number(&tables);
        stored.owner = cursor_number(&tables);
        stored.rows = cursor_number(&tables);
        stored.columns = cursor_bytes(&tables);
        if (tables.overrun || !read_table(profile, section, &stored))
            return false;
    }
    return is_consistent[section](profile);
}

static const char *describe_loss(const bool *read) {
    if (!read[SECTION_HISTORY] && !read[SECTION_ACTIVITY])
        return "the timelines of memory and kernels are lost";
    if (!read[SECTION_HISTORY])
        return "the timeline of memory is lost";
    if (!read[SECTION_ACTIVITY])
        return "the timeline of kernels is lost";
    return "so are the timelines";
}

static void mark_partial(struct profile *profile, const bool *read, const char *damage) {
    if (!read[SECTION_HISTORY]) {
        vec_each (device, &profile->devices)
            profile_drop_history(device);
        profile->dropped_entries = LESSER(profile->dropped_entries + profile->kept_entries, INT64_MAX);
        profile->kept_entries = 0;
        profile->history_start_ns = profile->end_ns;
    }
    if (!read[SECTION_ACTIVITY]) {
        vec_free(&profile->lanes);
        vec_free(&profile->spans);
    }
    profile_warn(profile, "Partial result: the file %s. Its peaks and totals are intact; %s.", damage,
                 describe_loss(read));
}

static enum table_section section_tagged(const char *tag) {
    enum table_section section = 0;
    while (section < SECTIONS && !text_is(tag, schema_section_tags[section]))
        section++;
    return section;
}

static bool unpack_and_read(const struct container *container, const struct section *section, enum table_section which,
                            struct profile *profile, struct error *damage) {
    struct buffer content = {0};
    bool read = container_unpack(container, section, &content, damage);
    if (read && !read_section(profile, which, &content))
        read = fail(damage, "has a section at byte %zu that contradicts itself", section->at);
    vec_free(&content);
    return read;
}

/* False if the file must be refused. Lesser trouble is left in `damage`, and `read` says which sections are whole. */
static bool read_sections(struct container *container, struct profile *profile, bool *read, struct error *damage) {
    bool seen[SECTIONS] = {0};
    struct section section;
    while (container_next(container, &section, damage) == SECTION_FOUND) {
        enum table_section which = section_tagged(section.tag);
        if (which == SECTIONS && section.required)
            return fail(damage, "has a section (%s) that only a later memprof reads; upgrade memprof", section.tag);
        if (which == SECTIONS)
            continue;
        if (seen[which] || (which != SECTION_SUMMARY && !read[SECTION_SUMMARY]))
            return fail(damage, "has its sections out of order at byte %zu", section.at);
        seen[which] = true;
        read[which] = unpack_and_read(container, &section, which, profile, damage);
        if (!read[SECTION_SUMMARY])
            return false;
    }
    bool is_whole = read[SECTION_SUMMARY] && read[SECTION_HISTORY] && read[SECTION_ACTIVITY];
    if (!is_whole && !damage->text[0])
        error_set(damage, "lacks a section");
    return read[SECTION_SUMMARY];
}

bool snapshot_matches(const struct input *input) {
    return input_size(input) && input_starts(input, CONTAINER_MAGIC, LESSER(input_size(input), CONTAINER_MAGIC_BYTES));
}

bool snapshot_read(struct input *input, struct profile *profile, struct error *error) {
    /* Asking for more than the limit brings all of a smaller file into memory. */
    if (input->file_bytes >= MOST_FILE_BYTES || input_need(input, MOST_FILE_BYTES))
        return fail(error, "is larger than the limit of 4 GiB for a snapshot");
    return snapshot_read_bytes(input->at, input_size(input), profile, error);
}

bool snapshot_read_bytes(const char *bytes, size_t size, struct profile *profile, struct error *error) {
    struct container container;
    if (!container_open(&container, bytes, size, error))
        return false;
    bool read[SECTIONS] = {0};
    struct error damage = {{0}};
    if (!read_sections(&container, profile, read, &damage))
        return fail(error, "%s%s", damage.text, strstr(damage.text, "cut short") ? "; was it copied whole?" : "");
    if (damage.text[0])
        mark_partial(profile, read, damage.text);
    if (!snapshot_settle_pools(profile))
        return fail(error, "has a table of pools that contradicts itself");
    return true;
}
