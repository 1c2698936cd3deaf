/* Writes a spool: its growth, its tables and heap, and the transactions that keep it readable at any instant.
 * The caller holds the recorder's lock. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <string.h>

#include "base/error.h"
#include "base/map.h"
#include "base/numbers.h"
#include "capture/hook.h"
#include "format/letter.h"
#include "format/spool.h"

enum { RECENT_TEXTS = 256 };

enum store_backing { BACKED_BY_PRIVATE_MEMORY, BACKED_BY_FILE, BACKED_BY_MEMORY_FILE };

struct store {
    struct spool_header *header;
    uint64_t progress; /* our copy of the header's */
    /* Of the live table; see blocks.c. It is here since each event writes it, as it does `progress`, and one more cache
     * line would have to pass between threads. */
    uint32_t first_vacant;
    size_t mapped_bytes;
    size_t detail_bytes, detail_limit_bytes; /* the cap is on stacks, text and accounts; totals go on past it */
    size_t heap_next, heap_end;
    uint64_t retry_growth_ns;
    struct map texts;
    spool_ref recent_texts[RECENT_TEXTS]; /* by the address that each came from, which usually has the same next time */
    enum store_backing backing;
    size_t memory_file_bytes;
    const struct letter_address *launcher; /* is given each file of the spool; NULL if there is none */
    char path[PATH_MAX];                   /* empty if the spool has never been in a folder */
};

/* A spool starts as private memory, so that a program that merely links the library touches no file. */
bool store_open(struct store *store, uint64_t detail_limit_bytes, uint64_t max_entries);
/* Where the folder will not do and there is a launcher, that is given a file in memory instead. */
bool store_move_to_file(struct store *store, const char *folder, struct error *error);
/* A ring that has had a push keeps its size. */
void store_size_rings(struct store *store, uint64_t max_entries);

/* Announces a write that needs no undoing, because nothing that is committed refers to these bytes yet. They start at a
 * multiple of 8, or lie within one word. */
static inline __attribute__((always_inline)) void store_touch(struct store *store, const void *bytes, size_t size) {
    size_t offset = (size_t)((const char *)bytes - (char *)store->header);
    _Atomic uint32_t *stamps = store->header->stamps;
    uint32_t stamp = (uint32_t)(store->progress >> SPOOL_UNDO_BITS);
    /* Written so that for a small constant size no loop is left. */
    for (size_t at = 0; at < size; at += SPOOL_PAGE_BYTES)
        atomic_store_explicit(&stamps[(offset + at) / SPOOL_PAGE_BYTES % SPOOL_STAMPS], stamp, memory_order_relaxed);
    if (size > sizeof(uint64_t))
        atomic_store_explicit(&stamps[(offset + size - 1) / SPOOL_PAGE_BYTES % SPOOL_STAMPS], stamp,
                              memory_order_relaxed);
    atomic_thread_fence(memory_order_release);
}

/* Announces any other write. `size` is a multiple of 8. */
static inline __attribute__((always_inline)) void store_save(struct store *store, const void *bytes, size_t size) {
    struct spool_header *header = store->header;
    uint64_t *log = header->undo + (store->progress & ((1U << SPOOL_UNDO_BITS) - 1)) / 8;
    struct spool_undo undo = {.offset = (uint64_t)((const char *)bytes - (char *)header), .size_bytes = size};
    memcpy(log, &undo, sizeof undo);
    memcpy(log + 1, bytes, size);
    store->progress += sizeof undo + size;
    atomic_store_explicit(&header->progress, store->progress, memory_order_release);
    store_touch(store, bytes, size);
}

/* Gives `pointer` back, ready to be written through. */
#define store_edit(store, pointer) (store_save(store, pointer, sizeof *(pointer)), (pointer))

static inline void store_commit(struct store *store) {
    store->progress = ((store->progress >> SPOOL_UNDO_BITS) + 1) << SPOOL_UNDO_BITS;
    atomic_store_explicit(&store->header->progress, store->progress, memory_order_release);
    atomic_thread_fence(memory_order_release);
}

/* Gives the time of a new event: `time_ns`, or just after the latest event if that is later. */
static inline uint64_t store_move_clock(struct store *store, uint64_t time_ns) {
    struct spool_header *header = store->header;
    store_touch(store, &header->latest_ns, sizeof header->latest_ns);
    header->latest_ns = GREATER(time_ns, header->latest_ns + 1);
    return header->latest_ns;
}

static inline __attribute__((always_inline)) void *store_record(const struct store *store, enum spool_table_id table,
                                                                uint64_t index) {
    return (char *)store->header + spool_record_offset(store->header, table, index);
}

static inline uint64_t store_count(const struct store *store, enum spool_table_id table) {
    return store->header->tables[table].state.count;
}

/* A record at the end of a table, for the caller to fill whole. NULL if there is no room. */
void *store_append(struct store *store, enum spool_table_id table);

/* For store_push. Where there is no room to grow, the ring stays smaller. False if it has no room at all. */
bool store_grow_ring(struct store *store, enum spool_table_id ring);

/* As store_append, for a ring: once it is full, in place of its oldest record. */
static inline __attribute__((always_inline)) void *store_push(struct store *store, enum spool_table_id ring) {
    struct spool_table *table = &store->header->tables[ring];
    if (table->state.next >= table->capacity && !store_grow_ring(store, ring))
        return NULL;
    struct spool_table_state *state = store_edit(store, &table->state);
    void *record = store_record(store, ring, state->next);
    store_touch(store, record, spool_shape(ring).record_bytes);
    __builtin_prefetch((char *)record + 256, 1); /* a ring is larger than the caches */
    state->count++;
    state->next = state->next == table->limit ? 0 : state->next + 1;
    return record;
}

static inline void *store_heap(const struct store *store, spool_ref ref) {
    return (char *)store->header + (size_t)ref * 8;
}

/* Zeroed bytes on the heap, or 0 at the cap. */
spool_ref store_allocate(struct store *store, size_t size);
/* One copy of each text. 0 for NULL, and at the cap. */
spool_ref store_text(struct store *store, const char *text);

/* Needs no lock. */
void store_lose(struct store *store, enum spool_loss what, uint64_t count);
