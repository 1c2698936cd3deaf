/* Reads whose each pool is. */
#include "profile/pools.h"

#include "import/spool/spool_reader.h"

void spool_read_pools(struct spool_reader *reader) {
    spool_each (spool_pool, described, reader, SPOOL_POOLS) {
        struct device *device = spool_device(reader, described->device);
        if (!device || described->owner != OWNER_PYTORCH)
            continue;
        struct pool pool = pool_of_pytorch(device, spool_text(reader, described->name), 0);
        pool.unknown = described->unknown;
        /* A plugin's device has an allocator of its own. */
        if (device->kind == DEVICE_GPU)
            pool.model = MODEL_NONE;
        pools_put(device, pool);
    }
    vec_each (device, &reader->profile->devices)
        pools_add_missing(device, (struct pool){.owner = OWNER_NO_FRAMEWORK});
}
