#include "profile/reserve.h"

#include "base/numbers.h"

static size_t count_up_to(const struct reserve *reserve, uint64_t address) {
    return vec_count_up_to(reserve, address, address);
}

void reserve_add(struct reserve *reserve, struct segment segment) {
    size_t at = count_up_to(reserve, segment.address);
    vec_reserve(reserve, reserve->count + 1);
    memmove(reserve->items + at + 1, reserve->items + at, (reserve->count - at) * sizeof segment);
    reserve->count++;
    reserve->items[at] = segment;
}

const struct segment *reserve_find(const struct reserve *reserve, uint64_t address) {
    size_t count = count_up_to(reserve, address);
    const struct segment *segment = count ? &reserve->items[count - 1] : NULL;
    return segment && address - segment->address < segment->size_bytes ? segment : NULL;
}

/* The index of the segment that holds `address`, or else of the first one above it. */
static size_t first_from(const struct reserve *reserve, uint64_t address) {
    const struct segment *holder = reserve_find(reserve, address);
    return holder ? (size_t)(holder - reserve->items) : count_up_to(reserve, address);
}

static void remove_items(struct reserve *reserve, size_t first, size_t past) {
    memmove(reserve->items + first, reserve->items + past, (reserve->count - past) * sizeof *reserve->items);
    reserve->count -= past - first;
}

void reserve_remove(struct reserve *reserve, uint64_t address, uint64_t size_bytes) {
    uint64_t end = address + size_bytes;
    size_t first = first_from(reserve, address);
    size_t past = first;
    while (past < reserve->count && reserve->items[past].address < end)
        past++;
    if (first == past)
        return;
    struct segment head = reserve->items[first], tail = reserve->items[past - 1];
    remove_items(reserve, first, past);
    if (head.address < address) {
        head.size_bytes = address - head.address;
        reserve_add(reserve, head);
    }
    if (end - tail.address < tail.size_bytes) {
        tail.size_bytes -= end - tail.address;
        tail.address = end;
        reserve_add(reserve, tail);
    }
}

struct reserve reserve_after(const struct device *device, size_t event_count) {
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
    return reserve;
}

static bool continues(const struct segment *last, const struct segment *next) {
    bool both_are_mapped = (last->flags & MEMORY_MAPPED) && (next->flags & MEMORY_MAPPED);
    return both_are_mapped && last->address + last->size_bytes == next->address && last->pool == next->pool &&
           last->stream == next->stream;
}

void reserve_join(struct reserve *reserve) {
    size_t count = 0;
    vec_each (piece, reserve) {
        struct segment *last = count ? &reserve->items[count - 1] : NULL;
        if (last && continues(last, piece))
            last->size_bytes += piece->size_bytes;
        else
            reserve->items[count++] = *piece;
    }
    reserve->count = count;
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
    while (true) {
        size_t at = first_from(held, gone->address);
        if (at >= held->count || held->items[at].address >= end)
            return;
        struct piece *piece = &pieces->items[held->items[at].stack]; // NOLINT(clang-analyzer-core.NullDereference)
        struct segment head = piece->segment, tail = head;
        piece->last_event = event;
        remove_items(held, at, at + 1);
        if (head.address < gone->address) {
            head.size_bytes = gone->address - head.address;
            begin_piece(pieces, held, head, event);
        }
        if (end - tail.address < tail.size_bytes) {
            tail.size_bytes -= end - tail.address;
            tail.address = end;
            begin_piece(pieces, held, tail, event);
        }
    }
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
    vec_free(&held);
    vec_sort(&pieces, by_address);
    return pieces;
}
