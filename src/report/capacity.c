#include "report/capacity.h"

#include "base/numbers.h"
#include "base/units.h"

struct capacity capacity_of(const struct subject *subject, const struct findings *findings, uint64_t given_bytes) {
    uint64_t other_bytes = figures_other_bytes(&subject->device->figures);
    struct capacity capacity = {.total_bytes = given_bytes ? given_bytes : subject->device->total_bytes};
    capacity.usable_bytes = capacity.total_bytes - LESSER(other_bytes, capacity.total_bytes);
    vec_each (finding, findings) {
        if (finding->kind != FINDING_OUT_OF_MEMORY)
            continue;
        const struct failure_evidence *evidence = &finding->out_of_memory.evidence;
        if (!finding->out_of_memory.was_survived) {
            capacity.needed_bytes = evidence->need.bytes;
            capacity.refused_bytes = finding->out_of_memory.failure->size_bytes;
        }
        if (!given_bytes) {
            capacity.total_bytes = evidence->space.total_bytes;
            capacity.usable_bytes = evidence->space.usable_bytes;
        }
    }
    struct label usable = units_bytes(capacity.usable_bytes);
    if (capacity.usable_bytes == capacity.total_bytes && capacity.total_bytes)
        capacity.usable_label = arena_format(subject->arena, "capacity %s", usable.text);
    else if (capacity.usable_bytes)
        capacity.usable_label = arena_format(subject->arena, "%s usable", usable.text);
    return capacity;
}
