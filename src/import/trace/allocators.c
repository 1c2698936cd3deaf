/* Sorts a trace's memory events by the allocator that wrote them, one for each device of each process, and makes up
 * for what they lack. */
#include "base/numbers.h"
#include "base/units.h"
#include "import/trace/trace_reader.h"

/* Made-up addresses start here, and are multiples of ALIGNMENT. */
#define FIRST_ADDRESS (UINT64_C(0xd) << 60)
enum { ALIGNMENT = 512 };

static enum device_kind kind_of(const struct trace_reader *reader, const struct memory_event *memory) {
    if (memory->type == TORCH_TYPE_CPU)
        return DEVICE_CPU;
    if (memory->type == TORCH_TYPE_XPU)
        return DEVICE_XPU;
    if (memory->type != TORCH_TYPE_CUDA && memory->type != TORCH_TYPE_HIP)
        return DEVICE_GPU;
    return reader->is_amd ? DEVICE_HIP : DEVICE_CUDA;
}

static void find_allocators(struct trace_reader *reader) {
    struct map known = {0};
    uint64_t left_out = 0;
    vec_each (memory, &reader->memory) {
        struct trace_allocator found = {.kind = kind_of(reader, memory), .process = memory->process};
        found.index = found.kind == DEVICE_CPU ? 0 : memory->index;
        const int64_t identity[] = {memory->process, memory->type, found.index};
        uint64_t key = hash_bytes(identity, sizeof identity);
        if (!map_get(&known, key) && reader->allocators.count < TRACE_MAX_DEVICES) {
            vec_push(&reader->allocators, found);
            map_put(&known, key, reader->allocators.count);
        }
        memory->allocator = (uint32_t)map_get(&known, key);
        if (!memory->allocator) {
            left_out++;
            continue;
        }
        /* A back end that does not keep a total writes 0 for it. */
        struct trace_allocator *allocator = &reader->allocators.items[memory->allocator - 1];
        if (memory->allocated_bytes && memory->allocated_bytes != TRACE_NO_TOTAL)
            allocator->has_allocated_total = true;
        if (memory->reserved_bytes && memory->reserved_bytes != TRACE_NO_TOTAL)
            allocator->has_reserved_total = true;
        if (!memory->has_address && !memory->is_failure)
            allocator->lacks_addresses = true;
    }
    map_free(&known);
    if (left_out)
        profile_warn(reader->profile, "The trace has over %d devices. The %s memory events of the rest are left out.",
                     TRACE_MAX_DEVICES, units_count(left_out).text);
}

/* A free is taken to end the latest live block of its size. If there is none, its block is older than the trace. */
static void make_up_addresses(struct trace_reader *reader, uint32_t allocator) {
    /* The live blocks of each size form a chain, whose links are the index + 1 of the event that made one. */
    struct map latest = {0};
    uint64_t *made_before = xcalloc(reader->memory.count, sizeof *made_before);
    uint64_t next_address = FIRST_ADDRESS;
    for (size_t i = 0; i < reader->memory.count; i++) {
        struct memory_event *memory = &reader->memory.items[i];
        if (memory->allocator != allocator || memory->is_failure)
            continue;
        uint64_t size_bytes = (uint64_t)llabs(memory->change_bytes);
        uint64_t live = map_take(&latest, size_bytes);
        if (memory->change_bytes < 0 && live) {
            memory->address = reader->memory.items[live - 1].address;
            if (made_before[live - 1])
                map_put(&latest, size_bytes, made_before[live - 1]);
            continue;
        }
        memory->address = next_address;
        next_address += round_up(size_bytes, ALIGNMENT);
        if (memory->change_bytes > 0) {
            made_before[i] = live;
            map_put(&latest, size_bytes, i + 1);
        }
    }
    free(made_before);
    map_free(&latest);
}

static bool is_label_taken(const struct trace_reader *reader, const struct trace_allocator *allocator) {
    for (const struct trace_allocator *earlier = reader->allocators.items; earlier < allocator; earlier++)
        if (earlier->kind == allocator->kind && earlier->index == allocator->index)
            return true;
    return false;
}

/* Past those of every device of that kind that the trace mentions. */
static int32_t spare_index(const struct profile *profile, enum device_kind kind) {
    int32_t index = 0;
    vec_each (device, &profile->devices)
        if (device->kind == kind && device->index >= index && device->index < INT32_MAX)
            index = device->index + 1;
    return index;
}

/* It is named for what it stands for. */
static void add_stand_in(struct trace_reader *reader, struct trace_allocator *allocator, struct buffer *notes) {
    struct profile *profile = reader->profile;
    uint64_t total_bytes = profile_device(profile, allocator->kind, allocator->index)->total_bytes;
    char *name = xformat("%s of process %.60s", device_label(allocator->kind, allocator->index).text,
                         profile_text(profile, reader->processes.items[allocator->process].name));
    struct device *device = profile_device(profile, allocator->kind, spare_index(profile, allocator->kind));
    device->name = profile_add_text(profile, name);
    device->total_bytes = total_bytes;
    allocator->shown_index = device->index;
    if (notes->count < 400)
        buffer_format(notes, "%s%s is %s", notes->count ? "; " : "", device_label(device->kind, device->index).text,
                      name);
    free(name);
}

static void add_devices(struct trace_reader *reader) {
    struct buffer notes = {0};
    vec_each (allocator, &reader->allocators) {
        allocator->shown_index = allocator->index;
        profile_device(reader->profile, allocator->kind, allocator->index);
    }
    vec_each (allocator, &reader->allocators)
        if (is_label_taken(reader, allocator))
            add_stand_in(reader, allocator, &notes);
    if (notes.count)
        profile_warn(reader->profile, "A device whose number was taken has a new one, and its name says so: %s.",
                     buffer_string(&notes));
    vec_free(&notes);
}

void trace_sort_out_allocators(struct trace_reader *reader) {
    find_allocators(reader);
    add_devices(reader);
    for (uint32_t i = 0; i < reader->allocators.count; i++)
        if (reader->allocators.items[i].lacks_addresses)
            make_up_addresses(reader, i + 1);
}
