#include "profile/reserve.h"

#include "base/numbers.h"

static size_t count_up_to(const struct reserve *reserve, uint64_t address) {
    return vec_count_up_to(reserve, address, address);
}

void reserve_add(struct reserve *reserve, struct segment segment) {
    size_t at = count_up_to(reserve, segment.address);
    vec_reserve(reserve, reserve->count + 1);
    memmove(reserve->items + at + 1, reserve->items + at, (reserve->count++ - at) * sizeof segment);
    reserve->items[at] = segment;
}

const struct segment *reserve_find(const struct reserve *reserve, uint64_t address) {
    size_t count = count_up_to(reserve, address);
    const struct segment *segment = count ? &reserve->items[count - 1] : NULL;
    return segment && address - segment->address < segment->size_bytes ? segment : NULL;
}

void reserve_remove(struct reserve *reserve, uint64_t address, uint64_t size_bytes) {
    uint64_t end = address + size_bytes;
    size_t first = count_up_to(reserve, address) - (reserve_find(reserve, address) != NULL), past = first;
    while (past < reserve->count && reserve->items[past].address < end)
        past++;
    if (first == past)
        return;
    struct segment head = reserve->items[first], tail = reserve->items[past - 1];
    memmove(reserve->items + first, reserve->items + past, (reserve->count - past) * sizeof head);
    reserve->count -= past - first;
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
    for (const struct event *event = device->events.items; event_count--; event++) {
        if (event->kind == EVENT_SEGMENT_ALLOC)
            reserve_add(&reserve, device->segments.items[event->subject]);
        else if (event->kind == EVENT_SEGMENT_FREE)
            reserve_remove(&reserve, device->segments.items[event->subject].address,
                           device->segments.items[event->subject].size_bytes);
    }
    return reserve;
}

void reserve_join(struct reserve *reserve) {
    size_t count = 0;
    vec_each (piece, reserve) {
        struct segment *last = count ? &reserve->items[count - 1] : NULL;
        if (last && (last->flags & piece->flags & MEMORY_MAPPED) &&
            last->address + last->size_bytes == piece->address && last->pool == piece->pool &&
            last->stream == piece->stream)
            last->size_bytes += piece->size_bytes;
        else
            reserve->items[count++] = *piece;
    }
    reserve->count = count;
}

/* In the reserve that finds pieces by address, a segment's stack is the number of its piece. */
static void begin_piece(struct pieces *pieces, struct reserve *held, struct segment segment, uint32_t event) {
    vec_push(pieces, (struct piece){segment, event, NO_EVENT});
    segment.stack = (stack_id)(pieces->count - 1);
    reserve_add(held, segment);
}

static void end_pieces(struct pieces *pieces, struct reserve *held, const struct segment *gone, uint32_t event) {
    uint64_t end = gone->address + gone->size_bytes;
    for (size_t at;
         (at = count_up_to(held, gone->address) - (reserve_find(held, gone->address) != NULL)) < held->count &&
         held->items[at].address < end;) {
        struct piece *piece = &pieces->items[held->items[at].stack]; // NOLINT(clang-analyzer-core.NullDereference)
        struct segment head = piece->segment, tail = head;
        piece->last_event = event;
        memmove(held->items + at, held->items + at + 1, (--held->count - at) * sizeof head);
        head.size_bytes = gone->address - head.address;
        if (head.address < gone->address)
            begin_piece(pieces, held, head, event);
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
