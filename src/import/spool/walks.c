/* What the walks of the job's objects found. */
#include "import/spool/spool_reader.h"

static void read_blocks(struct spool_reader *reader, struct device *device, uint32_t slot, struct walk *walk) {
    uint64_t found_bytes = 0;
    walk->first_block = (uint32_t)device->kept_blocks.count;
    spool_each (spool_kept, kept, reader, SPOOL_KEPT + walk->moment) {
        if (kept->device != slot)
            continue;
        struct kept_block block = {.address = kept->address,
                                   .size_bytes = (uint64_t)spool_number(reader, kept->size_bytes),
                                   .born_ns = spool_number(reader, kept->born_ns),
                                   .stack = spool_block_stack(reader, kept->stack),
                                   .keeper = spool_text(reader, kept->keeper),
                                   .path = spool_text(reader, kept->path)};
        vec_push(&device->kept_blocks, block);
        found_bytes += block.size_bytes;
        if (found_bytes > walk->live_bytes)
            reader->damaged = true;
    }
    walk->block_count = (uint32_t)device->kept_blocks.count - walk->first_block;
}

static void read_walks_of(struct spool_reader *reader, uint32_t slot) {
    const struct spool_device *recorded = spool_nth(reader, SPOOL_DEVICES, slot);
    struct device *device = spool_device(reader, slot);
    for (enum walk_moment moment = 0; recorded && device && moment < WALK_MOMENTS; moment++) {
        const struct spool_walk *made = &recorded->walks[moment];
        if (!made->time_ns || !made->live.blocks)
            continue;
        /* A failure is of one device, and a later one is of interest only if the job did not go on from it. */
        bool is_of_failure = moment == WALK_FIRST_FAILURE || moment == WALK_LAST_FAILURE;
        if ((is_of_failure && !made->failures) ||
            (moment == WALK_LAST_FAILURE && !spool_walk_is_current(recorded, moment)))
            continue;
        struct walk walk = {.time_ns = spool_number(reader, made->time_ns),
                            .live_bytes = (uint64_t)spool_number(reader, made->live.bytes),
                            .failures = (uint64_t)spool_number(reader, made->failures),
                            .moment = (uint8_t)moment,
                            .has_gaps = made->has_gaps != 0};
        read_blocks(reader, device, slot, &walk);
        vec_push(&device->walks, walk);
    }
}

void spool_read_walks(struct spool_reader *reader) {
    for (uint32_t slot = 0; slot < reader->device_count; slot++)
        read_walks_of(reader, slot);
}
