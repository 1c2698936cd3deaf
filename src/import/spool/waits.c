/* What a spool knows of memory that waits. */
#include "import/spool/spool_reader.h"

void spool_read_waits(struct spool_reader *reader, const struct spool_device *recorded, struct device *device) {
    device->garbage_found_ns = spool_number(reader, recorded->garbage_found_ns);
    for (enum wait_kind kind = 0; kind < WAIT_KINDS; kind++) {
        const struct spool_wait *wait = &recorded->waits[kind];
        const struct wait_cost *cost = &wait->cost;
        /* A snapshot cannot hold a number that is too large to be a size. */
        spool_number(reader, cost->highest_with_bytes | cost->highest_without_bytes | cost->bytes_at_peak |
                                 cost->blocks_at_peak | cost->bytes_at_failure | cost->blocks_at_failure);
        device->waits[kind] = (struct device_wait){.cost = *cost, .stack = spool_stack(reader, wait->stack)};
    }
}

void spool_add_habits(struct spool_reader *reader, const struct spool_habits *habits, struct holder *holder) {
    holder->habits |= habits->seen;
    holder->needed_blocks += habits->needed_blocks;
    if (!holder->keeper)
        holder->keeper = spool_text(reader, habits->keeper);
}
