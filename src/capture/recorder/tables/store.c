#include "capture/recorder/tables/store.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "capture/recorder/tables/backing.h"
#include "format/launch.h"

#define HEAP_CHUNK_BYTES (256 * KIB)
/* A spool_ref reaches this far. */
#define MOST_BYTES (32 * GIB)

static size_t address_space_for(uint64_t detail_limit_bytes, uint64_t max_entries) {
    uint64_t wanted = LESSER(detail_limit_bytes + max_entries * 256 + 4 * GIB, MOST_BYTES);
    struct rlimit limit;
    /* Under `ulimit -v`, address space is the program's. */
    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
        wanted = LESSER(wanted, limit.rlim_cur / 16);
    /* The kernel aligns a mapping to large pages only if its size is a multiple of theirs. */
    return round_up(wanted, wanted > GIB ? 2 * MIB : SPOOL_PAGE_BYTES);
}

/* The offset of `size` new bytes, or 0. */
static RARE size_t extend(struct store *store, size_t size, bool is_detail) {
    struct spool_header *header = store->header;
    size_t from = header->size_bytes;
    size = round_up(size, SPOOL_PAGE_BYTES);
    if (is_detail && store->detail_bytes + size > store->detail_limit_bytes)
        return 0;
    if (store->retry_growth_ns && clock_now_ns() < store->retry_growth_ns)
        return 0;
    bool is_in_mapping = from + size <= store->mapped_bytes;
    int failure = is_in_mapping ? backing_extend(store, from, size) : ENOMEM;
    if (failure) {
        store_touch(store, &header->growth_errno, sizeof header->growth_errno);
        header->growth_errno = (uint64_t)failure;
        /* A smaller request may still fit in the mapping, and costs nothing to try. */
        if (is_in_mapping)
            store->retry_growth_ns = clock_now_ns() + NS_PER_S;
        return 0;
    }
    if (is_detail)
        store->detail_bytes += size;
    store_touch(store, &header->size_bytes, sizeof header->size_bytes);
    header->size_bytes = from + size;
    return from;
}

bool store_open(struct store *store, uint64_t detail_limit_bytes, uint64_t max_entries) {
    size_t mapped_bytes = address_space_for(detail_limit_bytes, max_entries);
    size_t header_bytes = round_up(sizeof *store->header, SPOOL_PAGE_BYTES);
    struct spool_header *header =
        mmap(NULL, mapped_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (header == MAP_FAILED)
        return false;
    if (mprotect(header, header_bytes, PROT_READ | PROT_WRITE) != 0) {
        munmap(header, mapped_bytes);
        return false;
    }
    memcpy(header->magic, SPOOL_MAGIC, sizeof header->magic);
    header->version = SPOOL_VERSION;
    header->header_bytes = sizeof *header;
    header->size_bytes = header_bytes;
    store->mapped_bytes = mapped_bytes;
    store->detail_limit_bytes = detail_limit_bytes;
    __atomic_store_n(&store->header, header, __ATOMIC_RELEASE);
    backing_hide(store);
    store_size_rings(store, max_entries);
    return true;
}

void store_size_rings(struct store *store, uint64_t max_entries) {
    uint64_t usual = GREATER(max_entries, LAUNCH_DEFAULT_ENTRIES);
    const uint64_t limits[] = {
        [SPOOL_ENTRIES] = max_entries, [SPOOL_PAUSED_ENTRIES] = usual, [SPOOL_KERNELS] = usual / 2,
        [SPOOL_TRANSFERS] = usual / 5, [SPOOL_CALLS] = usual / 2,      [SPOOL_RANGES] = usual / 5,
        [SPOOL_FAILURES] = 1000,       [SPOOL_SAMPLES] = 16000,        [SPOOL_PAUSES] = usual,
        [SPOOL_PHASES] = usual / 2,    [SPOOL_FREED_TENSORS] = usual,
    };
    for (size_t ring = 0; ring < COUNT_OF(limits); ring++)
        if (!store_count(store, ring))
            *store_edit(store, &store->header->tables[ring].limit) = limits[ring];
}

bool store_move_to_file(struct store *store, const char *folder, struct error *error) {
    store_commit(store);
    int failure = backing_move_to_file(store, folder);
    if (!failure || (store->launcher && backing_move_to_memory_file(store)))
        return true;
    return fail(error, "cannot keep a spool in %s: %s", folder, strerror(failure));
}

static RARE bool add_chunk(struct store *store, enum spool_table_id id) {
    struct spool_table *table = &store->header->tables[id];
    unsigned chunk = spool_chunk_of(id, table->capacity);
    uint64_t records = UINT64_C(1) << (spool_shape(id).shift + chunk);
    if (table->limit)
        records = LESSER(records, table->limit + 1 - table->capacity);
    size_t size = records * spool_shape(id).record_bytes;
    bool is_detail = id == SPOOL_RANGE_TOTALS || id == SPOOL_MODULES;
    size_t offset = chunk < SPOOL_CHUNKS ? extend(store, size, is_detail) : 0;
    if (!offset)
        return false;
    /* Accounts count towards the cap but are never refused by it, since every device needs one. */
    if (id == SPOOL_ACCOUNTS)
        store->detail_bytes += size;
    store_touch(store, table, sizeof *table);
    table->chunks[chunk] = offset;
    table->capacity += records;
    return true;
}

NOT_INLINED void *store_append(struct store *store, enum spool_table_id id) {
    struct spool_table *table = &store->header->tables[id];
    if (table->state.count == table->capacity && !add_chunk(store, id))
        return NULL;
    void *record = store_record(store, id, table->state.count);
    store_touch(store, record, spool_shape(id).record_bytes);
    (*store_edit(store, &table->state.count))++;
    return record;
}

RARE bool store_grow_ring(struct store *store, enum spool_table_id ring) {
    struct spool_table *table = &store->header->tables[ring];
    if (add_chunk(store, ring))
        return true;
    store_lose(store, LOST_RING_ROOM, 1);
    if (!table->capacity)
        return false;
    /* It has not wrapped yet, so it can simply be a smaller ring. */
    *store_edit(store, &table->limit) = table->capacity - 1;
    *store_edit(store, &table->state.next) = 0;
    return true;
}

NOT_INLINED spool_ref store_allocate(struct store *store, size_t size) {
    size = round_up(size, 8);
    if (store->heap_next + size > store->heap_end) {
        size_t offset = extend(store, HEAP_CHUNK_BYTES, true);
        if (!offset)
            return 0;
        store->heap_next = offset;
        store->heap_end = offset + HEAP_CHUNK_BYTES;
    }
    spool_ref ref = (spool_ref)(store->heap_next / 8);
    store->heap_next += size;
    store_touch(store, store_heap(store, ref), size);
    return ref;
}

static NOT_INLINED spool_ref find_or_add_text(struct store *store, const char *text) {
    size_t length = strnlen(text, SPOOL_MAX_TEXT_BYTES - 1);
    uint64_t key = hash_bytes(text, length);
    for (uint64_t found; (found = map_get(&store->texts, key)); key++) {
        const char *known = store_heap(store, (spool_ref)found);
        if (strncmp(known, text, length) == 0 && !known[length])
            return (spool_ref)found;
    }
    spool_ref ref = store_allocate(store, length + 1);
    if (ref) {
        memcpy(store_heap(store, ref), text, length);
        map_try_put(&store->texts, key, ref);
    }
    return ref;
}

spool_ref store_text(struct store *store, const char *text) {
    if (!text)
        return 0;
    spool_ref *recent = &store->recent_texts[hash_step(0, (uintptr_t)text) % RECENT_TEXTS];
    if (!*recent || strcmp(store_heap(store, *recent), text) != 0)
        *recent = find_or_add_text(store, text);
    return *recent;
}

RARE void store_lose(struct store *store, enum spool_loss what, uint64_t count) {
    struct spool_header *header = __atomic_load_n(&store->header, __ATOMIC_ACQUIRE);
    if (!header)
        return;
    __atomic_fetch_add(&header->losses[what], count, __ATOMIC_RELAXED);
    uint32_t stamp = (uint32_t)(atomic_load(&header->progress) >> SPOOL_UNDO_BITS);
    atomic_store(&header->stamps[offsetof(struct spool_header, losses) / SPOOL_PAGE_BYTES], stamp);
}
