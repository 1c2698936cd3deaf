#include "capture/recorder/tables/climbs.h"

/* The record before one that is dropped stands for the time of both. */
static void absorb(struct spool_record *kept, const struct spool_record *dropped) {
    if (dropped->lowest.bytes < kept->lowest.bytes)
        kept->lowest = dropped->lowest;
    if (!kept->fell_ns)
        kept->fell_ns = dropped->fell_ns;
}

static void keep_every_other(struct store *store, struct spool_climb *climb, struct spool_record *records) {
    store_save(store, records, SPOOL_CLIMB_RECORDS * sizeof *records);
    climb->count = SPOOL_CLIMB_RECORDS / 2;
    for (size_t i = 0; i < climb->count; i++) {
        records[i] = records[2 * i];
        absorb(&records[i], &records[2 * i + 1]);
    }
    climb->stride_shift++;
}

/* The latest record stays if it is on the stride, and else gives up its place. Gives the next one's number. */
static uint32_t end_latest(struct store *store, struct spool_climb *climb, struct spool_record *records,
                           bool is_same_pass) {
    struct spool_record *latest = store_edit(store, &records[climb->count - 1]);
    uint32_t number = latest->number;
    latest->lowest = climb->lowest;
    latest->fell_ns = climb->fell_ns;
    if (!is_same_pass && number % (UINT64_C(1) << climb->stride_shift) == 0) {
        if (climb->count == SPOOL_CLIMB_RECORDS)
            keep_every_other(store, climb, records);
        return number + 1;
    }
    climb->count--;
    if (climb->count)
        absorb(store_edit(store, latest - 1), latest);
    return is_same_pass ? number : number + 1;
}

NOT_INLINED void climbs_add_record(const struct transaction *transaction, struct spool_account *account,
                                   const struct spool_device *device, const struct spool_entry *block) {
    struct store *store = transaction->store;
    struct spool_climb *climb = store_edit(store, &account->climb);
    struct spool_holding live = climbs_level(account);
    climb->highest_bytes = live.bytes;
    if (!climb->records)
        climb->records = store_allocate(store, SPOOL_CLIMB_RECORDS * sizeof(struct spool_record));
    if (!climb->records)
        return;

    struct spool_record *records = store_heap(store, climb->records);
    uint32_t number = 0;
    if (climb->count) {
        /* The layers of one pass set one record between them. */
        bool is_same_pass = block->is_of_pass && records[climb->count - 1].time_ns > store->header->phase.time_ns;
        number = end_latest(store, climb, records, is_same_pass);
    }
    *store_edit(store, &records[climb->count]) = (struct spool_record){.time_ns = transaction->time_ns,
                                                                       .bytes = live.bytes,
                                                                       .allocs = device->state.allocs,
                                                                       .frees = device->state.frees,
                                                                       .lowest = live,
                                                                       .blocks = (uint32_t)live.blocks,
                                                                       .number = number};
    climb->count++;
    climb->lowest = live;
    climb->fell_ns = 0;
}
