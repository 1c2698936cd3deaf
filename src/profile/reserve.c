#include "profile/reserve.h"

#include "base/numbers.h"

/* Slots are numbered from 1, so that 0 means none. */
struct reserve_slot {
    struct segment segment;
    /* The next vacant slot; or, of one in use, an earlier one at the same address, as a damaged file may have. */
    size_t next;
};

static bool holds(const struct segment *segment, uint64_t address) {
    return address - segment->address < segment->size_bytes;
}

static struct reserve_slot *slot_at(const struct reserve *reserve, size_t number) {
    return &reserve->slots.items[number - 1];
}

static void set_place(struct reserve *reserve, uint64_t address, size_t number) {
    if (!number)
        ordered_take(&reserve->places, address);
    else if (!ordered_try_put(&reserve->places, address, number))
        out_of_memory();
}

void reserve_add(struct reserve *reserve, struct segment segment) {
    struct ordered_item below = ordered_at_or_below(&reserve->places, segment.address);
    struct reserve_slot slot = {.segment = segment, .next = below.key == segment.address ? below.value : 0};
    size_t number = reserve->first_vacant;
    if (number) {
        reserve->first_vacant = slot_at(reserve, number)->next;
        *slot_at(reserve, number) = slot;
    } else {
        vec_push(&reserve->slots, slot);
        number = reserve->slots.count;
    }
    set_place(reserve, segment.address, number);
}

static size_t slot_holding(const struct reserve *reserve, uint64_t address) {
    size_t number = ordered_at_or_below(&reserve->places, address).value;
    return number && holds(&slot_at(reserve, number)->segment, address) ? number : 0;
}

const struct segment *reserve_find(const struct reserve *reserve, uint64_t address) {
    size_t number = slot_holding(reserve, address);
    return number ? &slot_at(reserve, number)->segment : NULL;
}

/* Takes out the whole of the first segment that has an address from `address` on and before `end`, if one has. */
static bool take_first(struct reserve *reserve, uint64_t address, uint64_t end, struct segment *taken) {
    size_t number = slot_holding(reserve, address);
    if (!number)
        number = ordered_at_or_above(&reserve->places, address).value;
    if (!number || slot_at(reserve, number)->segment.address >= end)
        return false;
    struct reserve_slot *slot = slot_at(reserve, number);
    *taken = slot->segment;
    set_place(reserve, taken->address, slot->next);
    slot->next = reserve->first_vacant;
    reserve->first_vacant = number;
    return true;
}

/* What is left on either side of a range of addresses. One with no size stands for nothing. */
struct remains {
    struct segment head, tail;
};

static void note_remains(struct remains *remains, struct segment cut, uint64_t address, uint64_t end) {
    if (cut.address < address) {
        remains->head = cut;
        remains->head.size_bytes = address - cut.address;
    }
    if (holds(&cut, end)) {
        remains->tail = cut;
        remains->tail.size_bytes -= end - cut.address;
        remains->tail.address = end;
    }
}

void reserve_remove(struct reserve *reserve, uint64_t address, uint64_t size_bytes) {
    uint64_t end = address + size_bytes;
    struct remains remains = {0};
    struct segment cut;
    while (take_first(reserve, address, end, &cut))
        note_remains(&remains, cut, address, end);
    if (remains.head.size_bytes)
        reserve_add(reserve, remains.head);
    if (remains.tail.size_bytes)
        reserve_add(reserve, remains.tail);
}

struct segment_list reserve_list(const struct reserve *reserve) {
    struct segment_list list = {0};
    struct ordered_item place = ordered_at_or_above(&reserve->places, 0);
    while (place.value) {
        for (size_t number = place.value; number; number = slot_at(reserve, number)->next)
            vec_push(&list, slot_at(reserve, number)->segment);
        if (place.key == UINT64_MAX)
            break;
        place = ordered_at_or_above(&reserve->places, place.key + 1);
    }
    return list;
}

void reserve_free(struct reserve *reserve) {
    ordered_free(&reserve->places);
    vec_free(&reserve->slots);
    reserve->first_vacant = 0;
}

struct segment_list reserve_after(const struct device *device, size_t event_count) {
    struct reserve reserve = {0};
    vec_each (segment, &device->segments)
        if (segment->at_start)
            reserve_add(&reserve, *segment);
    for (size_t i = 0; i < event_count; i++) {
        const struct event *event = &device->events.items[i];
        if (event->kind == EVENT_SEGMENT_ALLOC)
            reserve_add(&reserve, device->segments.items[event->subject]);
        else if (event->kind == EVENT_SEGMENT_FREE)
            reserve_remove(&reserve, device->segments.items[event->subject].address,
                           device->segments.items[event->subject].size_bytes);
    }
    struct segment_list list = reserve_list(&reserve);
    reserve_free(&reserve);
    return list;
}

const struct segment *segment_list_find(const struct segment_list *list, uint64_t address) {
    size_t count = vec_count_up_to(list, address, address);
    return count && holds(&list->items[count - 1], address) ? &list->items[count - 1] : NULL;
}

static bool continues(const struct segment *last, const struct segment *next) {
    bool both_are_mapped = (last->flags & MEMORY_MAPPED) && (next->flags & MEMORY_MAPPED);
    return both_are_mapped && last->address + last->size_bytes == next->address && last->pool == next->pool &&
           last->stream == next->stream;
}

void segment_list_join(struct segment_list *list) {
    size_t count = 0;
    vec_each (piece, list) {
        struct segment *last = count ? &list->items[count - 1] : NULL;
        if (last && continues(last, piece))
            last->size_bytes += piece->size_bytes;
        else
            list->items[count++] = *piece;
    }
    list->count = count;
}

/* `held` finds the pieces that are still held, by address. Its segments need no stack, so that member holds the index
 * of their piece. */
static void begin_piece(struct pieces *pieces, struct reserve *held, struct segment segment, uint32_t event) {
    vec_push(pieces, (struct piece){.segment = segment, .first_event = event, .last_event = NO_EVENT});
    segment.stack = (stack_id)(pieces->count - 1);
    reserve_add(held, segment);
}

static void end_pieces(struct pieces *pieces, struct reserve *held, const struct segment *gone, uint32_t event) {
    uint64_t end = gone->address + gone->size_bytes;
    struct remains remains = {0};
    struct segment cut;
    while (take_first(held, gone->address, end, &cut)) {
        struct piece *piece = &pieces->items[cut.stack];
        piece->last_event = event; // NOLINT(clang-analyzer-core.NullDereference)
        note_remains(&remains, piece->segment, gone->address, end);
    }
    if (remains.head.size_bytes)
        begin_piece(pieces, held, remains.head, event);
    if (remains.tail.size_bytes)
        begin_piece(pieces, held, remains.tail, event);
}

static int by_address(const void *left, const void *right) {
    return ORDER(((const struct piece *)left)->segment.address, ((const struct piece *)right)->segment.address);
}

struct pieces reserve_pieces(const struct device *device) {
    struct pieces pieces = {0};
    struct reserve held = {0};
    vec_each (segment, &device->segments)
        if (segment->at_start)
            begin_piece(&pieces, &held, *segment, NO_EVENT);
    for (uint32_t i = 0; i < device->events.count; i++) {
        const struct event *event = &device->events.items[i];
        if (event->kind == EVENT_SEGMENT_ALLOC)
            begin_piece(&pieces, &held, device->segments.items[event->subject], i);
        else if (event->kind == EVENT_SEGMENT_FREE && device->segments.items[event->subject].size_bytes)
            end_pieces(&pieces, &held, &device->segments.items[event->subject], i);
    }
    reserve_free(&held);
    vec_sort(&pieces, by_address);
    return pieces;
}
