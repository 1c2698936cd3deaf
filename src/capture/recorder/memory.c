/* The calls that report devices, allocations, frees and failures. Each is one turn in the recorder. */
#include "capture/recorder/memory.h"

#include "capture/recorder/enter.h"
#include "capture/recorder/late.h"
#include "capture/recorder/tables/blocks.h"
#include "capture/recorder/tables/failures.h"
#include "capture/recorder/tables/ledger.h"
#include "capture/recorder/tables/names.h"
#include "capture/recorder/tables/pools.h"
#include "capture/recorder/tables/waits.h"
#include "capture/recorder/teardown.h"
#include "capture/recorder/thread.h"

/* ---- Devices ---- */

NOT_INLINED void recorder_describe_device(struct device_key key, const struct device_description *description) {
    struct transaction transaction;
    if (!recorder_enter(&transaction, description->creates_context ? OPENS_SPOOL | WITH_STACK : OPENS_SPOOL))
        return;
    struct tracked_device *device = devices_get(transaction.store, key);
    if (device)
        devices_describe(&transaction, device, description);
    recorder_leave(&transaction);
}

NOT_INLINED void recorder_describe_pool(struct device_key key, const char *pool, enum pool_owner owner,
                                        unsigned unknown) {
    struct transaction transaction;
    if (!recorder_enter(&transaction, OPENS_SPOOL))
        return;
    const struct tracked_device *device = devices_get(transaction.store, key);
    spool_ref name = store_text(transaction.store, pool);
    struct spool_pool *record = device ? store_append(transaction.store, SPOOL_POOLS) : NULL;
    if (record)
        *record = (struct spool_pool){.name = name, .device = device->slot, .owner = owner, .unknown = unknown};
    recorder_leave(&transaction);
}

void recorder_pool_settings(struct device_key key, const char *settings) {
    struct transaction transaction;
    if (!recorder_enter(&transaction, OPENS_SPOOL))
        return;
    const struct tracked_device *device = devices_get(transaction.store, key);
    spool_ref text = store_text(transaction.store, settings);
    struct spool_settings *record = device && text ? store_append(transaction.store, SPOOL_SETTINGS) : NULL;
    if (record)
        *record = (struct spool_settings){.time_ns = transaction.time_ns, .text = text, .device = device->slot};
    recorder_leave(&transaction);
}

void recorder_sample_device(struct device_key key, uint64_t used_bytes) {
    struct workspace *workspace = this_thread.workspace;
    if (workspace && workspace->supply.holds_back_sample) {
        workspace->supply.holds_back_sample = false;
        workspace->supply.sampled_bytes = used_bytes;
        return;
    }
    struct transaction transaction;
    if (!recorder_enter(&transaction, 0))
        return;
    struct tracked_device *device = devices_find(key);
    if (device)
        devices_sample(&transaction, device, used_bytes);
    recorder_leave(&transaction);
}

/* ---- What the runtimes report ---- */

static NOT_INLINED void add_declared_segment(struct transaction *transaction, struct tracked_device *device,
                                             const struct allocation *segment, const char *pool_name) {
    spool_ref pool = store_text(transaction->store, pool_name);
    blocks_add(transaction, device, segment, pool);
    pools_declare(transaction->store,
                  &(struct pool_segment){
                      .address = segment->address, .size_bytes = segment->size_bytes, .device = device, .pool = pool});
}

EVERY_EVENT void recorder_alloc(const struct allocation *allocation) {
    if (allocation->role == ROLE_SUPPLY) {
        recorder_init();
        struct workspace *workspace = thread_workspace();
        if (workspace) {
            workspace->supply.driver_ns += allocation->driver_ns;
            workspace->supply.holds_back_sample = true;
        }
        return;
    }
    if (recorder_is_idle() || teardown_puts_off_alloc(recorder_alloc, allocation))
        return;
    struct transaction transaction;
    if (!recorder_enter(&transaction, WITH_STACK | OPENS_SPOOL))
        return;
    struct tracked_device *device = devices_get(transaction.store, allocation->device);
    if (device && allocation->role == ROLE_PLAIN && this_thread.grows_pool) {
        struct allocation segment = *allocation;
        segment.role = ROLE_SEGMENT;
        add_declared_segment(&transaction, device, &segment, this_thread.workspace->growing_pool);
        this_thread.workspace->grown_address = segment.address;
    } else if (device) {
        blocks_add(&transaction, device, allocation, store_text(transaction.store, allocation->pool));
    }
    recorder_leave(&transaction);
}

static bool remove_memory(struct transaction *transaction, struct tracked_device *device,
                          const struct allocation *allocation, struct free_receipt *receipt) {
    /* What the driver frees may have become a pool's segment, whose first block then has the same address. */
    bool is_segment = allocation->role == ROLE_SEGMENT ||
                      (allocation->role == ROLE_PLAIN && blocks_has_segment(device, allocation->address));
    if (is_segment)
        return blocks_remove_segment(transaction, device, allocation->address, receipt);
    if (allocation->flags & MEMORY_FREED_LATE) {
        blocks_mark_freed_late(transaction, device, allocation->address);
        const struct spool_entry *block = blocks_find(transaction->store, device, allocation->address);
        if (block)
            waits_begin_for_stream(transaction->store, device, block);
    }
    return blocks_remove(transaction, device, allocation->address, receipt);
}

static void free_with_no_receipt(const struct allocation *allocation) {
    recorder_free(allocation, NULL);
}

EVERY_EVENT void recorder_free(const struct allocation *allocation, struct free_receipt *receipt) {
    if (receipt)
        receipt->found = false;
    if (allocation->role == ROLE_SUPPLY) {
        const struct workspace *workspace = this_thread.workspace;
        if (receipt && workspace && workspace->returned_segment.entry.address == allocation->address)
            *receipt = workspace->returned_segment;
        return;
    }
    if (teardown_puts_off_free(free_with_no_receipt, allocation))
        return;
    struct transaction transaction;
    if (!recorder_enter(&transaction, WITH_STACK))
        return;
    struct tracked_device *device = devices_find(allocation->device);
    if (!device || !remove_memory(&transaction, device, allocation, receipt))
        recorder_lose(LOST_UNKNOWN_FREES, 1);
    recorder_leave(&transaction);
}

void recorder_free_returned(const struct free_receipt *receipt, bool succeeded, uint64_t driver_ns) {
    /* Below this, the time says nothing about churn and is not worth a second turn at the lock. */
    enum { NOTABLE_NS = 500 };
    struct transaction transaction;
    if (!receipt->found || (succeeded && driver_ns < NOTABLE_NS) || !recorder_enter(&transaction, 0))
        return;
    ledger_add_driver_time(transaction.store, receipt->entry.account, driver_ns);
    if (!succeeded)
        blocks_undo_free(&transaction, receipt);
    recorder_leave(&transaction);
}

NOT_INLINED void recorder_late_free(const struct allocation *block) {
    if (teardown_puts_off_completion(recorder_late_free, block))
        return;
    struct transaction transaction;
    if (!recorder_enter(&transaction, 0))
        return;
    struct tracked_device *device = devices_find(block->device);
    if (device) {
        blocks_log_late_free(&transaction, device, block, store_text(transaction.store, block->pool));
        waits_end_for_stream(transaction.store, device, block->size_bytes);
    }
    recorder_leave(&transaction);
}

NOT_INLINED void recorder_pool_size(struct device_key key, const char *pool, uint64_t size_bytes) {
    if (recorder_is_idle() || teardown_is_under_way())
        return;
    struct transaction transaction;
    if (size_bytes >= SAMPLED_POOL_LIMIT_BYTES || !recorder_enter(&transaction, WITH_STACK | OPENS_SPOOL))
        return;
    struct tracked_device *device = devices_get(transaction.store, key);
    if (device)
        blocks_resize_pool(&transaction, device, store_text(transaction.store, pool), size_bytes);
    recorder_leave(&transaction);
}

NOT_INLINED void recorder_drop_segments(const char *pool) {
    teardown_catch_up();
    struct transaction transaction;
    if (!recorder_enter(&transaction, 0))
        return;
    blocks_remove_segments_of(&transaction, store_text(transaction.store, pool));
    recorder_leave(&transaction);
}

void recorder_failure(const struct failed_allocation *failure) {
    teardown_catch_up();
    struct transaction transaction;
    if (recorder_is_idle() || !recorder_enter(&transaction, WITH_STACK | OPENS_SPOOL))
        return;
    if (this_thread.workspace)
        this_thread.workspace->supply = (struct supply){0};
    bool was_for_pool = failure->role == ROLE_SEGMENT || failure->role == ROLE_SUPPLY;
    if (was_for_pool || (failure->role == ROLE_PLAIN && this_thread.grows_pool))
        failures_keep_refusal(&transaction, failure);
    else
        failures_add(&transaction, failure);
    recorder_leave(&transaction);
}

/* ---- What the program reports ---- */

static void track_copy_of(const struct allocation *block) {
    struct allocation copy = *block;
    recorder_track_alloc(&copy);
}

EVERY_EVENT void recorder_track_alloc(struct allocation *block) {
    if (teardown_puts_off_alloc(track_copy_of, block))
        return;
    struct transaction transaction;
    if (!recorder_enter(&transaction, WITH_STACK | OPENS_SPOOL))
        return;
    struct pool_segment segment = pools_segment_holding(block);
    if (segment.device) {
        block->role = ROLE_BLOCK;
        pools_add_block(transaction.store, &segment, block->address);
        blocks_add(&transaction, segment.device, block, segment.pool);
    } else {
        block->role = ROLE_PLAIN;
        struct tracked_device *device = devices_get(transaction.store, block->device);
        if (device)
            blocks_add(&transaction, device, block, 0);
    }
    recorder_leave(&transaction);
}

EVERY_EVENT void recorder_track_free(const struct allocation *block) {
    if (teardown_puts_off_free(recorder_track_free, block))
        return;
    struct transaction transaction;
    if (!recorder_enter(&transaction, WITH_STACK))
        return;
    struct pool_segment segment = pools_segment_holding(block);
    if (segment.device && blocks_remove(&transaction, segment.device, block->address, NULL)) {
        pools_remove_block(&segment, block->address);
    } else {
        struct tracked_device *device = devices_find(block->device);
        if (!device || !blocks_remove(&transaction, device, block->address, NULL))
            recorder_lose(LOST_UNKNOWN_FREES, 1);
    }
    recorder_leave(&transaction);
}

void recorder_track_segment(const struct allocation *segment) {
    teardown_catch_up();
    struct transaction transaction;
    if (!recorder_enter(&transaction, WITH_STACK | OPENS_SPOOL))
        return;
    /* Declaring what the driver just gave to a growing pool would count it twice. */
    if (!pools_came_from_driver(segment->address)) {
        struct tracked_device *device = devices_get(transaction.store, segment->device);
        if (device)
            add_declared_segment(&transaction, device, segment, segment->pool);
    }
    recorder_leave(&transaction);
}

bool recorder_name_block(uint64_t address, const char *name) {
    struct transaction transaction;
    if (!recorder_enter(&transaction, 0))
        return false;
    bool is_found = names_give(&transaction, address, name);
    recorder_leave(&transaction);
    return is_found;
}

void recorder_grow_begin(const char *pool) {
    recorder_init();
    struct workspace *workspace = thread_workspace();
    if (!workspace)
        return;
    strncpy(workspace->growing_pool, pool, sizeof workspace->growing_pool - 1);
    workspace->grown_address = 0;
    workspace->refusal.time_ns = 0;
    this_thread.grows_pool = true;
}

uint64_t recorder_grow_end(void) {
    if (!this_thread.grows_pool)
        return 0;
    this_thread.grows_pool = false;
    return this_thread.workspace->grown_address;
}
