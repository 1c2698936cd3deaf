#include "capture/recorder/tables/names.h"

#include "capture/recorder/tables/blocks.h"
#include "capture/recorder/tables/ledger.h"

/* A name, above the stack that it is inside -> the named stack. */
static struct map named_stacks;

static spool_ref without_name(const struct store *store, spool_ref ref) {
    const struct spool_named_stack *named = store_heap(store, ref);
    return ref && named->stack.is_named ? named->outer : ref;
}

/* 0 if there is no room. */
static spool_ref named_stack(struct store *store, spool_ref outer, const char *name) {
    spool_ref text = store_text(store, name);
    if (!text)
        return 0;
    uint64_t key = (uint64_t)text << 32 | outer;
    spool_ref ref = (spool_ref)map_get(&named_stacks, key);
    if (ref)
        return ref;
    ref = store_allocate(store, sizeof(struct spool_named_stack));
    if (!ref)
        return 0;
    struct spool_named_stack *named = store_heap(store, ref);
    *named = (struct spool_named_stack){.stack.is_named = true, .name = text, .outer = outer};
    map_try_put(&named_stacks, key, ref);
    return ref;
}

bool names_give(const struct transaction *transaction, uint64_t address, const char *name) {
    struct store *store = transaction->store;
    live_place place = blocks_newest_at(store, address);
    if (!place)
        return false;
    struct spool_entry *block = live_at(store, place);
    struct tracked_device *device = devices_at(block->device);
    spool_ref stack = named_stack(store, without_name(store, block->born_stack), name);
    if (!stack) {
        store_lose(store, LOST_STACKS, 1);
        return true;
    }
    uint32_t account = ledger_account_for(store, device, stack);
    if (account == device->unknown_account || account == block->account)
        return true;
    ledger_move(transaction, device, block, account);
    store_save(store, block, sizeof *block);
    block->account = account;
    block->stack = stack;
    block->born_stack = stack;
    return true;
}

void names_reset(void) {
    named_stacks = (struct map){0};
}
