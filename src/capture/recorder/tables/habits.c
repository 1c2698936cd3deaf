#include "capture/recorder/tables/habits.h"

#include "capture/recorder/tables/devices.h"
#include "capture/recorder/tables/tensors.h"
#include "capture/recorder/tables/windows.h"

/* Garbage that is older than this many steps is no product of the present loop. */
enum { YOUNG_STEPS = 8 };

/* The number of the walk that is under way. */
static uint32_t walk_number;

static struct spool_habits *habits_of(const struct store *store, uint32_t account) {
    return &((struct spool_account *)store_record(store, SPOOL_ACCOUNTS, account))->habits;
}

/* These two give whether they changed anything. */
static bool add_habit(struct store *store, uint32_t account, unsigned habit) {
    struct spool_habits *habits = habits_of(store, account);
    if ((habits->seen & habit) == habit)
        return false;
    store_edit(store, habits)->seen |= habit;
    return true;
}

static bool add_mark(struct store *store, struct spool_tensor *tensor, enum tensor_mark mark) {
    if (tensor->marks & mark)
        return false;
    store_edit(store, tensor)->marks |= mark;
    return true;
}

static bool is_of_earlier_step(const struct store *store, const struct spool_tensor *tensor) {
    return !turns_share_step(tensor->turn, store->header->turns.now);
}

static bool is_owned(const struct spool_tensor *tensor) {
    return tensor->use != USE_NOT_SEEN && tensor->use != USE_SAVED && tensor->use != USE_INPUT;
}

/* ---- Turns ---- */

void habits_begin_step(const struct transaction *transaction, bool is_watched) {
    struct spool_turns *turns = store_edit(transaction->store, &transaction->store->header->turns);
    turns->now = (job_turn)((turns->now | 1) + 1);
    if (!is_watched)
        turns->watched_since_ns = 0;
    else if (!turns->watched_since_ns)
        turns->watched_since_ns = transaction->time_ns;
}

void habits_begin_phase(const struct transaction *transaction, enum job_phase phase) {
    struct spool_header *header = transaction->store->header;
    if (phase != JOB_BACKWARD && header->phase.phase != JOB_BACKWARD)
        return;
    struct spool_turns *turns = store_edit(transaction->store, &header->turns);
    turns->now |= 1;
    turns->backward_ns = transaction->time_ns;
}

/* ---- Tensors ---- */

void habits_note_use(struct store *store, live_place place) {
    struct spool_tensor *tensor = tensors_find(store, place);
    if (!tensor || tensor->turn == store->header->turns.now)
        return;
    bool has_changed = false;
    unsigned habit = tensor->use == USE_SAVED ? 0 : HABIT_USED_AFTER_BACKWARD;
    if (is_of_earlier_step(store, tensor)) {
        has_changed = add_mark(store, tensor, MARK_USED_LATER);
        habit = HABIT_USED_AFTER_BACKWARD | HABIT_USED_IN_LATER_STEP;
    }
    if (tensor->phase == JOB_FORWARD && !is_owned(tensor))
        has_changed |= add_habit(store, live_at(store, place)->account, habit);
    if (has_changed)
        store_commit(store);
}

void habits_note_saved(struct store *store, struct spool_tensor *tensor, bool is_kept) {
    if (is_of_earlier_step(store, tensor))
        add_mark(store, tensor, MARK_USED_LATER);
    /* A recurrent loop hands each call's result on to the next, whose graph then keeps it. */
    bool is_recent = !is_of_earlier_step(store, tensor) ||
                     (!is_owned(tensor) && turns_share_step((job_turn)(tensor->turn + 2), store->header->turns.now));
    if (is_kept && is_recent)
        add_mark(store, tensor, MARK_IN_GRAPH);
}

bool habits_note_loaded(struct store *store, live_place place) {
    struct spool_tensor *tensor = tensors_find(store, place);
    if (!tensor || is_owned(tensor))
        return false;
    /* Such as the best weights so far, which a job puts back at its end. */
    if (is_of_earlier_step(store, tensor)) {
        add_mark(store, tensor, MARK_USED_LATER);
        return false;
    }
    add_habit(store, live_at(store, place)->account, HABIT_LOADED);
    return true;
}

void habits_note_free(struct store *store, struct spool_tensor *tensor, uint32_t account) {
    const struct spool_header *header = store->header;
    /* An error frees what the step would have gone on to use, and while recording is stopped no use is seen. */
    bool is_cut_short = header->latest_failure.time_ns > tensor->born_ns || !gates.logs;
    if ((tensor->marks & MARK_IN_GRAPH) && spool_has_met_backward(header, tensor)) {
        store_edit(store, tensor)->marks &= (uint8_t)~MARK_IN_GRAPH;
        add_habit(store, account, HABIT_GRAPH_USED);
    } else if ((tensor->marks & MARK_IN_GRAPH) && !is_cut_short) {
        add_mark(store, tensor, MARK_GRAPH_DROPPED);
        add_habit(store, account, HABIT_GRAPH_DROPPED);
    }
    bool was_watched = header->turns.watched_since_ns && tensor->born_ns > header->turns.watched_since_ns;
    bool has_lingered = tensor->turn != header->turns.now && header->phase.phase != JOB_BACKWARD;
    if (was_watched && has_lingered && !is_cut_short && tensor->phase == JOB_FORWARD)
        add_habit(store, account, HABIT_LINGERS);
}

uint64_t habits_note_leftovers(struct store *store) {
    uint64_t bytes = 0;
    for (live_place place = 1; place <= store_count(store, SPOOL_TENSORS); place++) {
        const struct spool_entry *block = live_at(store, place);
        const struct spool_tensor *tensor = block->kind == EVENT_ALLOC ? tensors_find(store, place) : NULL;
        /* One that has no type is a library's workspace. */
        if (!tensor || !tensor->element_type || tensor->phase != JOB_FORWARD || tensor->use != USE_NOT_SEEN ||
            is_of_earlier_step(store, tensor))
            continue;
        if (add_habit(store, block->account, HABIT_OUTLIVES_BACKWARD))
            store_commit(store);
        const struct spool_habits *habits = habits_of(store, block->account);
        if (!habits->keeper && !(habits->seen & HABIT_USED_AFTER_BACKWARD))
            bytes += block->size_bytes;
    }
    return bytes;
}

uint64_t habits_note_unused_parameters(struct store *store) {
    uint64_t bytes = 0;
    for (live_place place = 1; place <= store_count(store, SPOOL_TENSORS); place++) {
        const struct spool_entry *block = live_at(store, place);
        struct spool_tensor *tensor = block->kind == EVENT_ALLOC ? tensors_find(store, place) : NULL;
        if (!tensor || tensor->use != USE_PARAMETER || !turn_is_before_steps(tensor->turn) ||
            (tensor->marks & MARK_USED_LATER))
            continue;
        if (add_mark(store, tensor, MARK_ALWAYS_WATCHED))
            store_commit(store);
        bytes += block->size_bytes;
    }
    return bytes;
}

void habits_forget_unused_parameters(struct store *store) {
    for (live_place place = 1; place <= store_count(store, SPOOL_TENSORS); place++) {
        struct spool_tensor *tensor = live_at(store, place)->kind == EVENT_ALLOC ? tensors_find(store, place) : NULL;
        if (tensor && (tensor->marks & MARK_ALWAYS_WATCHED)) {
            store_edit(store, tensor)->marks &= (uint8_t)~MARK_ALWAYS_WATCHED;
            store_commit(store);
        }
    }
}

/* ---- Walks ---- */

void habits_begin_walk(void) {
    walk_number++;
}

static void note_garbage(const struct transaction *transaction, const struct spool_entry *block,
                         struct spool_tensor *tensor, bool is_at_step) {
    struct store *store = transaction->store;
    add_mark(store, tensor, MARK_GARBAGE);
    *store_edit(store, &devices_at(block->device)->record->garbage_found_ns) = transaction->time_ns;

    struct spool_account *account = store_record(store, SPOOL_ACCOUNTS, block->account);
    struct spool_habits *habits = store_edit(store, &account->habits);
    bool is_first = habits->walk_number != walk_number;
    if (is_first) {
        habits->walk_number = walk_number;
        habits->needed_blocks = (uint32_t)account->state.live.blocks;
    }
    if (habits->needed_blocks)
        habits->needed_blocks--;

    bool is_young = (job_turn)(store->header->turns.now - tensor->turn) <= 2 * YOUNG_STEPS;
    if (is_at_step && is_young && !turn_is_before_steps(tensor->turn) && !is_owned(tensor))
        habits->seen |= HABIT_GARBAGE_OF_STEPS;
    else if (!is_at_step && !is_first && !is_owned(tensor))
        habits->seen |= HABIT_GARBAGE_OF_LOOP;
}

void habits_note_keeper(const struct transaction *transaction, live_place place, const char *keeper, bool is_at_step) {
    struct store *store = transaction->store;
    struct spool_tensor *tensor = tensors_find(store, place);
    if (!tensor)
        return;
    const struct spool_entry *block = live_at(store, place);
    bool is_garbage = strstr(keeper, KEEPER_IS_GARBAGE) != NULL;
    if (is_garbage)
        note_garbage(transaction, block, tensor, is_at_step);
    struct spool_habits *habits = habits_of(store, block->account);
    if (is_garbage || !habits->keeper)
        store_edit(store, habits)->keeper = store_text(store, keeper);
}
