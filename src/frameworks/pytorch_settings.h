/* The settings of PyTorch's caching allocator, as far as they decide where its blocks go. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/numbers.h"
#include "profile/profile.h"

/* Sizes are rounded by their power of two: one class for all below 2 MiB, and the last for all from 32 GiB up. */
enum { SIZE_CLASSES = 16 };

/* A zeroed one has PyTorch's defaults. */
struct allocator_settings {
    bool expandable;
    uint64_t large_segment_bytes;     /* large_segment_size_mb */
    uint64_t max_split_bytes;         /* max_split_size_mb */
    uint64_t max_rounding_bytes;      /* max_non_split_rounding_mb */
    uint64_t divisions[SIZE_CLASSES]; /* roundup_power2_divisions */
    double collection_threshold;      /* garbage_collection_threshold */
    double memory_fraction;           /* per_process_memory_fraction, if it is below 1 */
    /* Not set but seen, as expandable_reservation_size: the addresses that each of the run's expandable segments had.
     */
    uint64_t reservation_bytes;
};

static inline uint64_t allocator_large_segment_bytes(const struct allocator_settings *settings) {
    return settings->large_segment_bytes ? settings->large_segment_bytes : 20 * MIB;
}

static inline uint64_t allocator_max_rounding_bytes(const struct allocator_settings *settings) {
    return settings->max_rounding_bytes ? settings->max_rounding_bytes : allocator_large_segment_bytes(settings);
}

/* The index into `divisions` for a size. */
size_t allocator_size_class(uint64_t size_bytes);

/* Applies `key:value,...`, as PYTORCH_CUDA_ALLOC_CONF is written, on top of `settings`. If a setting is wrong or is one
 * that the model lacks, the first such is the error, and all the others are still applied. */
bool allocator_settings_parse(struct allocator_settings *settings, const char *text, struct error *error);
/* Adds to a text of settings those that turn `from` into `to`, but for `reservation_bytes`. */
void allocator_settings_write_changes(struct buffer *text, const struct allocator_settings *from,
                                      const struct allocator_settings *to);
bool allocator_settings_are_same(const struct allocator_settings *one, const struct allocator_settings *other);

/* Those in force on a device: what its pool's record says, put right by what its segments show. The result and the
 * error are those of parsing the record. */
bool allocator_settings_of(const struct profile *profile, const struct device *device,
                           struct allocator_settings *settings, struct error *error);
/* Those in force at a time, which differ if the program changed them later. Any that the model lacks are left out. */
struct allocator_settings allocator_settings_at(const struct profile *profile, const struct device *device,
                                                int64_t time_ns);
