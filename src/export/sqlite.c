/* A database, whose schema docs/exports.md describes. */
#include <sqlite3.h>
#include <stdarg.h>

#include "analysis/usage/peak.h"
#include "analysis/usage/tensor_columns.h"
#include "export/export.h"
#include "profile/links.h"
#include "profile/pools.h"
#include "profile/tensors.h"

#define NULL_NUMBER INT64_MIN

enum table {
    DEVICES,
    STACKS,
    FRAMES,
    HOLDERS,
    BLOCKS,
    SPANS,
    RANGES,
    HELD,
    TENSORS,
    PEAK_TENSORS,
    PHASE_STARTS,
    TABLES
};

#define TENSOR_TABLE                                                                                                   \
    "device TEXT, size_bytes INTEGER, allocated_ns INTEGER, freed_ns INTEGER, stack INTEGER, shape TEXT, dtype TEXT, " \
    "operator TEXT, module TEXT, module_class TEXT, model TEXT, name TEXT, category TEXT",                             \
        "tnnnntttttttt"

static const struct {
    const char *name, *columns;
    const char *types; /* n for an int64_t, t for a text */
} tables[TABLES] = {
    {"devices",
     "device TEXT PRIMARY KEY, name TEXT, peak_bytes INTEGER, peak_reserved_bytes INTEGER, live_bytes INTEGER",
     "ttnnn"},
    {"stacks", "stack INTEGER PRIMARY KEY, site TEXT", "nt"},
    {"frames", "stack INTEGER, depth INTEGER, name TEXT, file TEXT, line INTEGER", "nnttn"},
    {"holders", "device TEXT, stack INTEGER, peak_bytes INTEGER, live_bytes INTEGER, allocs INTEGER", "tnnnn"},
    {"blocks",
     "device TEXT, address INTEGER, size_bytes INTEGER, allocated_ns INTEGER, freed_ns INTEGER, live_at_end INTEGER, "
     "stack INTEGER, asked_bytes INTEGER",
     "tnnnnnnn"},
    {"spans",
     "span INTEGER PRIMARY KEY, parent INTEGER, kind TEXT, name TEXT, start_ns INTEGER, end_ns INTEGER, gpu INTEGER, "
     "lane INTEGER",
     "nnttnnnn"},
    {"ranges", "name TEXT, count INTEGER, total_ns INTEGER, peak_bytes INTEGER", "tnnn"},
    {"held",
     "device TEXT, moment TEXT, time_ns INTEGER, holder TEXT, path TEXT, address INTEGER, size_bytes INTEGER, "
     "allocated_ns INTEGER, stack INTEGER",
     "ttnttnnnn"},
    {"tensors", TENSOR_TABLE},
    {"peak_tensors", TENSOR_TABLE},
    {"phases", "start_ns INTEGER, phase TEXT, step INTEGER", "ntn"},
};

struct database {
    sqlite3 *handle;
    sqlite3_stmt *inserts[TABLES];
    bool has_failed;
};

static int64_t number_if(bool is_known, uint64_t number) {
    return is_known ? (int64_t)number : NULL_NUMBER;
}

/* Every number must reach insert() as an int64_t. */
static int64_t number(uint64_t value) {
    return (int64_t)value;
}

/* Takes a value for each column, of the type that the table's `types` gives. */
static void insert(struct database *database, int table, ...) {
    sqlite3_stmt *statement = database->inserts[table];
    va_list values;
    va_start(values, table);
    for (int column = 1; tables[table].types[column - 1]; column++) {
        if (tables[table].types[column - 1] == 't') {
            sqlite3_bind_text(statement, column, va_arg(values, const char *), -1, SQLITE_STATIC);
            continue;
        }
        int64_t value = va_arg(values, int64_t);
        if (value == NULL_NUMBER)
            sqlite3_bind_null(statement, column);
        else
            sqlite3_bind_int64(statement, column, value);
    }
    va_end(values);
    if (sqlite3_step(statement) != SQLITE_DONE)
        database->has_failed = true;
    sqlite3_reset(statement);
}

static bool execute(struct database *database, const char *statements) {
    return sqlite3_exec(database->handle, statements, NULL, NULL, NULL) == SQLITE_OK;
}

static bool create_tables(struct database *database, struct arena *arena) {
    for (size_t i = 0; i < TABLES; i++) {
        const char *create = arena_format(arena, "CREATE TABLE %s (%s)", tables[i].name, tables[i].columns);
        if (!execute(database, create))
            return false;
        const char *placeholders = "?";
        for (size_t column = 1; column < strlen(tables[i].types); column++)
            placeholders = arena_format(arena, "%s,?", placeholders);
        const char *add = arena_format(arena, "INSERT INTO %s VALUES (%s)", tables[i].name, placeholders);
        if (sqlite3_prepare_v2(database->handle, add, -1, &database->inserts[i], NULL) != SQLITE_OK)
            return false;
    }
    return true;
}

static int64_t time_of(const struct device *device, uint32_t event) {
    return event == NO_EVENT || (device->unknown & UNKNOWN_TIME) ? NULL_NUMBER : device->events.items[event].time_ns;
}

static void add_walk(struct database *database, const struct profile *profile, const struct device *device,
                     const struct walk *walk) {
    struct device_label label = device_label(device->kind, device->index);
    for (size_t i = 0; i < walk->block_count; i++) {
        const struct kept_block *block = &device->kept_blocks.items[walk->first_block + i];
        const char *path = block->path ? profile_text(profile, block->path) : NULL;
        insert(database, HELD, label.text, walk_moment_name(walk->moment), walk->time_ns,
               profile_text(profile, block->keeper), path, number(block->address), number(block->size_bytes),
               block->born_ns, number(block->stack));
    }
}

static void add_device(struct database *database, const struct profile *profile, const struct device *device) {
    struct device_label label = device_label(device->kind, device->index);
    const struct figures *figures = &device->figures;
    insert(database, DEVICES, label.text, profile_text(profile, device->name), number(figures->peak_bytes),
           number_if(!(device->unknown & UNKNOWN_RESERVED), figures->peak_reserved_bytes), number(figures->live_bytes));
    vec_each (walk, &device->walks)
        add_walk(database, profile, device, walk);
    vec_each (holder, &device->holders)
        insert(database, HOLDERS, label.text, number(holder->stack), number(holder->peak_bytes),
               number(holder->live_bytes), number(holder->allocs));
    vec_each (block, &device->blocks)
        insert(database, BLOCKS, label.text, number_if(!(device->unknown & UNKNOWN_ADDRESSES), block->address),
               number(block->size_bytes), time_of(device, block->alloc_event), time_of(device, block->free_event),
               number(block->free_event == NO_EVENT), number(block->stack),
               number_if(block_knows_asked_size(device, block), block_asked_bytes(block)));
}

static void add_tensor_rows(struct database *database, enum table table, const struct subject *subject,
                            struct live_tensors tensors) {
    const struct device *device = subject->device;
    struct device_label label = device_label(device->kind, device->index);
    vec_each (tensor, &tensors) {
        const struct block *block = tensor->block;
        if (!block_has_facts(block))
            continue;
        int64_t freed_ns = table == TENSORS ? time_of(device, block->free_event) : NULL_NUMBER;
        struct tensor_row row = tensor_row_of(subject->profile, tensor);
        const char *const *cells = row.cells;
        insert(database, table, label.text, number(block->size_bytes), block->born_ns, freed_ns, number(block->stack),
               cells[0], cells[1], cells[2], cells[3], cells[4], cells[5], cells[6], cells[7]);
    }
}

static void add_tensors(struct database *database, const struct profile *profile, const struct sites *sites,
                        struct arena *arena) {
    vec_each (device, &profile->devices) {
        const struct subject *subject = subject_of(profile, sites, device, arena);
        add_tensor_rows(database, TENSORS, subject, tensors_of_history(subject));
        add_tensor_rows(database, PEAK_TENSORS, subject, tensors_at(subject, peak_moment(profile, device)));
    }
    struct recorded_steps steps = passes_find_steps(profile, arena);
    vec_each (start, &profile->phases) {
        struct job_position position = passes_position_at(profile, &steps, start->time_ns);
        insert(database, PHASE_STARTS, start->time_ns, job_phase_names[position.phase],
               number_if(position.step, position.step));
    }
}

static void add_stacks(struct database *database, const struct profile *profile, const struct sites *sites) {
    for (stack_id id = 0; id < profile->stacks.all.count; id++) {
        struct id_list stack = profile_stack(profile, profile_stack_is_known(profile, id) ? id : 0);
        insert(database, STACKS, number(id), sites_label(sites, sites->of_stack[id]));
        for (size_t depth = 0; depth < stack.count; depth++) {
            const struct frame *frame = profile_frame(profile, stack.ids[depth]);
            insert(database, FRAMES, number(id), number(depth), profile_text(profile, frame->name),
                   profile_text(profile, frame->file), number_if(frame->line, frame->line));
        }
    }
}

static void add_spans(struct database *database, const struct profile *profile) {
    static const char *const kinds[SPAN_KINDS] = {"range",  "mark", "operator", "python",    "call",
                                                  "kernel", "copy", "fill",     "gpu_range", "source"};
    uint32_t *parents = links_parents(profile);
    for (size_t i = 0; i < profile->spans.count; i++) {
        const struct span *span = &profile->spans.items[i];
        const struct lane *lane = &profile->lanes.items[span->lane];
        insert(database, SPANS, number(i), number_if(parents[i] != NO_SPAN, parents[i]), kinds[span->kind],
               profile_text(profile, span->name), span->start_ns, span->end_ns,
               number_if(lane->kind == LANE_STREAM, (uint64_t)lane->device_index), number(lane->id));
    }
    free(parents);
    vec_each (range, &profile->ranges)
        insert(database, RANGES, profile_text(profile, range->name), number(range->count), number(range->total_ns),
               number_if(!range->peak_unknown, range->peak_bytes));
}

static bool build(struct database *database, const struct profile *profile, const struct sites *sites,
                  struct arena *arena) {
    if (sqlite3_open(":memory:", &database->handle) != SQLITE_OK)
        return false;
    if (!create_tables(database, arena) || !execute(database, "PRAGMA user_version = 1; BEGIN"))
        return false;
    vec_each (device, &profile->devices)
        if (device_has_memory(device))
            add_device(database, profile, device);
    add_stacks(database, profile, sites);
    add_spans(database, profile);
    if (profile_knows_tensors(profile))
        add_tensors(database, profile, sites, arena);
    if (database->has_failed)
        return false;
    return execute(database, "COMMIT");
}

/* It is built in memory, so that the file is written like any other: whole or not at all. */
bool sqlite_write(const struct profile *profile, const struct sites *sites, const char *path, struct error *error) {
    struct database database = {0};
    struct arena arena = {0};
    unsigned char *bytes = NULL;
    sqlite3_int64 size = 0;
    if (build(&database, profile, sites, &arena))
        bytes = sqlite3_serialize(database.handle, "main", &size, 0);
    bool saved = false;
    if (bytes)
        saved = file_save(path, bytes, (size_t)size, error);
    else
        error_set(error, "cannot build the database, which must fit in memory and in 2 GiB: %s",
                  sqlite3_errmsg(database.handle));
    sqlite3_free(bytes);
    for (size_t i = 0; i < TABLES; i++)
        sqlite3_finalize(database.inserts[i]);
    sqlite3_close(database.handle);
    arena_free(&arena);
    return saved;
}
