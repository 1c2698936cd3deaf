#include "profile/reserve.h"

static size_t count_up_to(const struct reserve *reserve, uint64_t address) {
    size_t low = 0, high = reserve->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (reserve->items[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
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
