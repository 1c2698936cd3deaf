/* Reads what jax.profiler.save_device_memory_profile() writes: a pprof profile of the arrays that were live at one
 * moment. A sample stands for all those of one size, stack and device. */
#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"
#include "import/pprof.h"
#include "import/readers.h"
#include "profile/pools.h"
#include "profile/summarize.h"

enum { MOST_ARRAYS = 5000000, MOST_DEVICES = 1024 };
enum { COUNT_VALUE, BYTES_VALUE, VALUES };

#define MOST_BYTES (1ULL << 60)

/* The file has sizes and stacks, and nothing else. */
static const unsigned all_unknown = UNKNOWN_HISTORY | UNKNOWN_TIME | UNKNOWN_COUNTS | UNKNOWN_RESERVED |
                                    UNKNOWN_SEGMENTS | UNKNOWN_POOLS | UNKNOWN_STREAMS | UNKNOWN_ADDRESSES;

struct reader {
    struct pprof_file file;
    struct profile *profile;
    uint64_t arrays, array_bytes, code_bytes;
};

static bool check_measures(const struct pprof_file *file, struct input *input, struct error *error) {
    const Pprof__Profile *message = file->message;
    if (message->n_measures == VALUES &&
        text_is(pprof_text(file, message->measures[COUNT_VALUE]->name), "allocations") &&
        text_is(pprof_text(file, message->measures[BYTES_VALUE]->name), "space") &&
        text_is(pprof_text(file, message->measures[BYTES_VALUE]->unit), "bytes"))
        return true;
    input->is_other_data = true;
    return fail(error,
                "is a pprof profile of `%.40s`, and memprof reads only those of "
                "jax.profiler.save_device_memory_profile(). If it is an export, give the file that it was made from.",
                pprof_text(file, message->measures[message->n_measures - 1]->name));
}

static enum device_kind kind_of(const char *name) {
    if (text_starts(name, "cuda"))
        return DEVICE_CUDA;
    if (text_starts(name, "rocm"))
        return DEVICE_HIP;
    if (text_starts(name, "gpu"))
        return DEVICE_GPU;
    return text_starts_any(name, (const char *const[]){"cpu", "TFRT_CPU", NULL}) ? DEVICE_CPU : DEVICE_CUSTOM;
}

static bool is_taken(const struct profile *profile, enum device_kind kind, int index) {
    vec_each (device, &profile->devices)
        if (device->kind == kind && device->index == index)
            return true;
    return false;
}

/* JAX's names are like cuda:0, TFRT_CPU_0 and TPU_0(process=0,(0,0,0,0)). NULL if there are too many. */
static struct device *device_named(struct profile *profile, const char *name) {
    text_id name_id = profile_add_text(profile, name);
    vec_each (device, &profile->devices)
        if (device->name == name_id)
            return device;
    if (profile->devices.count == MOST_DEVICES)
        return NULL;
    enum device_kind kind = kind_of(name);
    int index = (int)LESSER(strtoul(name + strcspn(name, "0123456789"), NULL, 10), INT32_MAX / 2);
    /* Two names are never one device, so the second gets a number above all that are in use. */
    if (is_taken(profile, kind, index))
        vec_each (device, &profile->devices)
            index = GREATER(index, device->index + 1);
    struct device *device = profile_device(profile, kind, index);
    device->name = name_id;
    device->unknown = all_unknown;
    return device;
}

static void add_arrays(struct device *device, stack_id stack, uint64_t count, uint64_t bytes) {
    for (uint64_t i = 0; i < count; i++) {
        /* The sizes are equal unless another tool has merged samples. The sum is right either way. */
        uint64_t size_bytes = bytes / count + (i < bytes % count);
        const struct block *last = device->blocks.count ? vec_last(&device->blocks) : NULL;
        struct block block = {.address = last ? last->address + GREATER(last->size_bytes, 1) : 1,
                              .size_bytes = size_bytes,
                              .born_ns = NO_TIME,
                              .stack = stack,
                              .alloc_event = NO_EVENT,
                              .free_event = NO_EVENT};
        vec_push(&device->blocks, block);
    }
}

static bool read_sample(struct reader *reader, const Pprof__Sample *sample, struct error *error) {
    uint64_t count = (uint64_t)sample->values[COUNT_VALUE], bytes = (uint64_t)sample->values[BYTES_VALUE];
    if (sample->values[COUNT_VALUE] < 0 || sample->values[BYTES_VALUE] < 0)
        return fail(error, "has a negative size or count, as the difference of two profiles does; give both of those "
                           "to `memprof diff`");
    if (bytes > MOST_BYTES - reader->array_bytes - reader->code_bytes || (bytes && !count))
        return fail(error, "has a sample of %llu bytes in %llu arrays, which cannot be right",
                    (unsigned long long)bytes, (unsigned long long)count);
    if (text_is(pprof_label(&reader->file, sample, "kind"), "executable")) {
        reader->code_bytes += bytes;
        return true;
    }
    if (count > MOST_ARRAYS - reader->arrays)
        return fail(error, "lists more than %s arrays, which is the limit", units_count(MOST_ARRAYS).text);
    const char *name = pprof_label(&reader->file, sample, "device");
    if (!name[0])
        return fail(error, "has a sample with no `device` label, so it is not as JAX wrote it");
    struct device *device = device_named(reader->profile, name);
    if (!device)
        return fail(error, "names more than %s devices, which is the limit", units_count(MOST_DEVICES).text);
    stack_id stack = pprof_stack(&reader->file, sample);
    if (!stack)
        stack = profile_add_missing_stack(reader->profile, "no stack: JAX kept no traceback", 0);
    add_arrays(device, stack, count, bytes);
    reader->arrays += count;
    reader->array_bytes += bytes;
    return true;
}

static void finish(const struct reader *reader) {
    struct profile *profile = reader->profile;
    profile->source = profile_add_text(profile, PROFILE_FROM_JAX);
    profile->activity.is_unknown = true;
    vec_each (device, &profile->devices) {
        pools_add_missing(device, (struct pool){.owner = OWNER_NO_FRAMEWORK, .unknown = all_unknown});
        summarize_device(profile, device);
    }
    profile_sort(profile);
    profile_warn(profile, "A JAX profile lists only the arrays that were live when it was saved. The peak may be far "
                          "higher: to find it on a GPU, run the job under `memprof record --unpool`.");
    if (reader->code_bytes)
        profile_warn(profile, "Compiled code of %s is left out, since the file does not say which device it is on.",
                     units_bytes(reader->code_bytes).text);
}

bool jax_profile_read(struct input *input, struct profile *profile, struct error *error) {
    struct reader reader = {.profile = profile};
    bool is_read =
        pprof_open(&reader.file, input, profile, FRAME_PYTHON, error) && check_measures(&reader.file, input, error);
    for (size_t i = 0; is_read && i < reader.file.message->n_samples; i++)
        is_read = read_sample(&reader, reader.file.message->samples[i], error);
    if (is_read)
        finish(&reader);
    pprof_close(&reader.file);
    return is_read;
}
