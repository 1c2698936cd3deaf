/* Reads whose each pool is, and what its settings were. */
#include "profile/pools.h"

#include "base/numbers.h"
#include "base/units.h"
#include "frameworks/pytorch_pools.h"
#include "frameworks/pytorch_requests.h"
#include "import/spool/spool_reader.h"

static void read_settings(struct spool_reader *reader) {
    spool_each (spool_settings, recorded, reader, SPOOL_SETTINGS) {
        struct device *device = spool_device(reader, recorded->device);
        struct settings_change change = {spool_number(reader, recorded->time_ns), spool_text(reader, recorded->text)};
        if (device &&
            (!device->settings_changes.count || vec_last(&device->settings_changes)->settings != change.settings))
            vec_push(&device->settings_changes, change);
    }
    vec_each (device, &reader->profile->devices) {
        vec_each (pool, &device->pools)
            if (device->settings_changes.count && pool->model == MODEL_PYTORCH_CACHING)
                pool->settings = vec_last(&device->settings_changes)->settings;
        if (device->settings_changes.count == 1)
            device->settings_changes.count = 0;
    }
}

static void warn_of_unmapped_memory(struct profile *profile, const struct device *device) {
    const struct figures *figures = &device->figures;
    struct device_label label = device_label(device->kind, device->index);
    uint64_t most_bytes = GREATER(figures->peak_bytes, figures->peak_reserved_bytes);
    if (figures->most_unmapped_bytes)
        profile_warn(profile,
                     "Up to %s of %s was unmapped behind PyTorch's back, as vLLM's sleep mode does. PyTorch still "
                     "counts that memory, and so do these figures: at the peak, %s was not on the device.",
                     units_bytes(figures->most_unmapped_bytes).text, label.text,
                     units_bytes(figures->unmapped_at_peak_bytes).text);
    else if (pools_owner(device) == OWNER_PYTORCH && device->total_bytes && most_bytes > device->total_bytes)
        profile_warn(profile,
                     "These figures count up to %s on %s, which has only %s. The rest was either unmapped behind "
                     "PyTorch's back, as vLLM's sleep mode does, or is managed memory that lay on the host.",
                     units_bytes(most_bytes).text, label.text, units_bytes(device->total_bytes).text);
}

static void warn_of_earlier_memory(struct profile *profile, const struct device *device) {
    struct device_label label = device_label(device->kind, device->index);
    bool lacks_blocks = device->unknown & UNKNOWN_EARLIER_BLOCKS;
    if (device->figures.earlier_bytes)
        profile_warn(profile, "When memprof attached, the process held %s of %s that is in none of these figures: %s.",
                     units_bytes(device->figures.earlier_bytes).text, label.text,
                     lacks_blocks ? "its context, and all that it had allocated until then"
                                  : "its context, and what libraries had allocated outside PyTorch");
    else if (lacks_blocks)
        profile_warn(profile,
                     "What the process had allocated on %s before memprof attached is in none of these figures, and "
                     "its size is not known.",
                     label.text);
}

void spool_read_pools(struct spool_reader *reader) {
    spool_each (spool_pool, described, reader, SPOOL_POOLS) {
        struct device *device = spool_device(reader, described->device);
        if (device && described->owner == OWNER_NO_FRAMEWORK)
            pools_put(device,
                      (struct pool){.name = spool_text(reader, described->name), .unknown = described->unknown});
        if (!device || described->owner != OWNER_PYTORCH)
            continue;
        struct pool pool = pool_of_pytorch(device, spool_text(reader, described->name), 0);
        pool.unknown |= described->unknown;
        /* A plugin's device has an allocator of its own. */
        if (device->kind == DEVICE_GPU)
            pool.model = MODEL_NONE;
        pools_put(device, pool);
    }
    read_settings(reader);
    vec_each (device, &reader->profile->devices) {
        pools_add_missing(device, (struct pool){.owner = OWNER_NO_FRAMEWORK});
        if (pools_with_model(device))
            pytorch_join_events_to_requests(reader->profile, device);
        warn_of_unmapped_memory(reader->profile, device);
        warn_of_earlier_memory(reader->profile, device);
    }
}
