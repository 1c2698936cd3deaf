#include "capture/recorder/tables/waits.h"

#include "base/numbers.h"

static void add_block(struct store *store, struct tracked_device *device, enum wait_kind kind, uint64_t bytes,
                      spool_ref stack) {
    struct spool_wait *wait = store_edit(store, &device->record->waits[kind]);
    /* Until the first wait, the two peaks are one. */
    if (!wait->cost.highest_with_bytes) {
        wait->cost.highest_with_bytes = device->record->peak.bytes;
        wait->cost.highest_without_bytes = device->record->peak.bytes;
    }
    if (!wait->now.blocks || bytes > wait->largest_bytes) {
        wait->largest_bytes = bytes;
        wait->largest_stack = stack;
    }
    wait->now.bytes += bytes;
    wait->now.blocks++;
    device->has_waits = true;
}

static void remove_block(struct store *store, const struct tracked_device *device, enum wait_kind kind,
                         uint64_t bytes) {
    struct spool_holding *now = &device->record->waits[kind].now;
    /* The start of a wait for a stream may have come before the recording. */
    if (!now->blocks)
        return;
    store_edit(store, now)->blocks--;
    now->bytes -= now->blocks ? LESSER(bytes, now->bytes) : now->bytes;
}

void waits_begin(struct store *store, struct tracked_device *device, struct spool_entry *block, enum wait_kind kind) {
    if (block->wait_plus_one)
        return;
    store_edit(store, block)->wait_plus_one = kind + 1;
    add_block(store, device, kind, block->size_bytes, block->born_stack);
}

NOT_INLINED void waits_end(struct store *store, struct tracked_device *device, struct spool_entry *block) {
    if (!block->wait_plus_one)
        return;
    remove_block(store, device, block->wait_plus_one - 1, block->size_bytes);
    store_edit(store, block)->wait_plus_one = 0;
}

NOT_INLINED void waits_begin_for_stream(struct store *store, struct tracked_device *device,
                                        const struct spool_entry *block) {
    add_block(store, device, WAIT_STREAM, block->has_asked_size ? block->asked_bytes : block->size_bytes,
              block->born_stack);
}

void waits_end_for_stream(struct store *store, struct tracked_device *device, uint64_t asked_bytes) {
    remove_block(store, device, WAIT_STREAM, asked_bytes);
}

static void follow_levels(struct store *store, struct spool_wait *wait, uint64_t with_bytes) {
    uint64_t without_bytes = with_bytes - LESSER(wait->now.bytes, with_bytes);
    if (without_bytes > wait->cost.highest_without_bytes)
        *store_edit(store, &wait->cost.highest_without_bytes) = without_bytes;
    if (with_bytes <= wait->cost.highest_with_bytes)
        return;
    store_edit(store, wait)->cost.highest_with_bytes = with_bytes;
    wait->cost.bytes_at_peak = wait->now.bytes;
    wait->cost.blocks_at_peak = wait->now.blocks;
    wait->stack = wait->largest_stack;
}

NOT_INLINED void waits_follow_allocation(struct store *store, const struct tracked_device *device) {
    for (enum wait_kind kind = 0; kind < WAIT_KINDS; kind++) {
        struct spool_wait *wait = &device->record->waits[kind];
        uint64_t uncounted_bytes = kind == WAIT_STREAM ? wait->now.bytes : 0;
        if (wait->cost.highest_with_bytes)
            follow_levels(store, wait, device->record->state.live.bytes + uncounted_bytes);
    }
}

void waits_note_failure(struct store *store, const struct tracked_device *device) {
    for (enum wait_kind kind = 0; kind < WAIT_KINDS; kind++) {
        struct spool_wait *wait = store_edit(store, &device->record->waits[kind]);
        wait->cost.bytes_at_failure = wait->now.bytes;
        wait->cost.blocks_at_failure = wait->now.blocks;
        if (wait->now.blocks)
            wait->stack = wait->largest_stack;
    }
}

void waits_reset_peak(struct store *store, const struct tracked_device *device) {
    for (enum wait_kind kind = 0; kind < WAIT_KINDS; kind++) {
        struct spool_wait *wait = store_edit(store, &device->record->waits[kind]);
        uint64_t uncounted_bytes = kind == WAIT_STREAM ? wait->now.bytes : 0;
        wait->cost.highest_with_bytes = 0;
        wait->cost.highest_without_bytes = 0;
        follow_levels(store, wait, device->record->state.live.bytes + uncounted_bytes);
    }
}
