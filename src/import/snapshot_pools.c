#include "import/snapshot_pools.h"

#include "base/text.h"
#include "frameworks/pytorch_pools.h"
#include "profile/pools.h"

/* The name that release 0.1.0 recorded for PyTorch's pool on a GPU. */
#define OLD_PYTORCH_POOL "PyTorch"

/* Release 0.1.0 wrote no records. It knew one framework, which was the source of every file that it imported and of
 * every CPU tensor. */
static void infer_pools(const struct profile *profile, struct device *device) {
    bool is_recording = text_is(profile_text(profile, profile->source), PROFILE_FROM_MEMPROF);
    if (!is_recording || device->kind == DEVICE_CPU) {
        pools_add_missing(device, pool_of_pytorch(device, 0, device->old_settings));
        return;
    }
    pools_add_missing(device, (struct pool){.owner = OWNER_NO_FRAMEWORK});
    vec_each (pool, &device->pools)
        if (text_is(profile_text(profile, pool->name), OLD_PYTORCH_POOL))
            *pool = pool_of_pytorch(device, pool->name, device->old_settings);
}

static bool check_pools(struct device *device) {
    vec_each (pool, &device->pools) {
        if (pool > device->pools.items && pool->name <= pool[-1].name)
            return false;
        /* A later release may know more frameworks and models. */
        if (pool->owner >= POOL_OWNERS)
            pool->owner = OWNER_NO_FRAMEWORK;
        if (pool->model >= POOL_MODELS)
            pool->model = MODEL_NONE;
    }
    return true;
}

bool snapshot_settle_pools(struct profile *profile) {
    vec_each (device, &profile->devices) {
        if (!device->pools.count)
            infer_pools(profile, device);
        else if (!check_pools(device))
            return false;
        device->old_settings = 0;
    }
    return true;
}
