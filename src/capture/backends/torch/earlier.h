/* Takes in the tensors and segments that a job had before the hooks could see it. */
#pragma once

#include "capture/recorder/recorder.h"

extern atomic_bool earlier_is_expected;

/* While the recorder is still idle. From then on, each free must be told, before it is recorded. */
void earlier_expect(void);
void earlier_note_free_slowly(uint64_t address);

static inline void earlier_note_free(uint64_t address) {
    if (atomic_load_explicit(&earlier_is_expected, memory_order_relaxed))
        earlier_note_free_slowly(address);
}

struct earlier_devices {
    enum device_kind gpu_kind;
    bool has_cpu;
    /* Says whose the pool on that device is. */
    void (*describe)(struct device_key device);
};

/* Once the recorder is awake. It asks the job's interpreter, and gives up if that does not answer within seconds. */
void earlier_adopt(struct earlier_devices devices);
void earlier_forked(void);
