/* PyTorch's tensors. Its allocators report each one to functions in libc10 that exist for its own profiler; we
 * interpose those and pass each call on. They give the size after rounding, date a free when it is asked for, and tell
 * nothing of streams or pools. On NVIDIA's and AMD's GPUs, tracker.c adds those. */
#include <pthread.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "base/text.h"
#include "capture/backends/backend.h"
#include "capture/backends/machine/gpus.h"
#include "capture/backends/torch/agent.h"
#include "capture/backends/torch/allocator.h"
#include "capture/backends/torch/backlog.h"
#include "capture/backends/torch/birth.h"
#include "capture/backends/torch/earlier.h"
#include "capture/backends/torch/holders.h"
#include "capture/backends/torch/operators.h"
#include "capture/backends/torch/ranges.h"
#include "capture/backends/torch/settings.h"
#include "capture/backends/torch/tracker.h"
#include "capture/recorder/late.h"
#include "capture/stacks/loader.h"

#define REPORT_USAGE "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"
#define REPORT_FAILURE "_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE"
#define IS_PROFILING "_ZN3c1022memoryProfilingEnabledEv"
#define CPU_NEW "_ZN3c1025ProfiledCPUMemoryReporter3NewEPvm"
#define CPU_DELETE "_ZN3c1025ProfiledCPUMemoryReporter6DeleteEPv"
#define LIBRARY "libc10.so"

/* c10::Device */
struct torch_device {
    int8_t type, index;
};

enum { TYPE_CPU = 0, TYPE_CUDA = 1, TYPE_HIP = 6, TYPE_XPU = 12, TYPE_META = 14 };
enum { IS_DESCRIBED = 1 << 30 }; /* beside the bits of enum device_unknown */
enum driver_view { DRIVER_SILENT, DRIVER_SEEN, DRIVER_LOST };

static struct {
    void (*report_usage)(void *, int64_t, size_t, size_t, struct torch_device);
    void (*report_failure)(int64_t, size_t, size_t, struct torch_device);
    bool (*is_profiling)(void);
    void (*cpu_new)(void *, void *, size_t);
    void (*cpu_delete)(void *, void *);
    atomic_bool is_found, hooks_cpu_delete, described_cpu;
    atomic_bool has_past; /* the allocator took segments before the driver's calls were seen */
    bool is_chosen, records_cpu, is_forked;
    enum device_kind gpu_kind;
    _Atomic enum driver_view driver;
    _Atomic uint64_t reserved_bytes[DEVICE_KINDS][SPOOL_MAX_DEVICES];
    _Atomic unsigned described[DEVICE_KINDS][SPOOL_MAX_DEVICES];
} torch;

static THREAD_LOCAL bool is_recorded; /* the CPU tensor that libc10 is now reporting */

static bool has_usable_gpu(void) {
    if (torch.gpu_kind == DEVICE_HIP)
        return machine_has_amd_gpu();
    return loader_find("libc10_cuda.so") && machine_has_nvidia_gpu() && loader_open("libcuda.so.1");
}

static void find_torch(void) {
    KEEP_ERRNO;
    torch.report_usage = (__typeof__(torch.report_usage))loader_real(LIBRARY, REPORT_USAGE);
    torch.report_failure = (__typeof__(torch.report_failure))loader_real(LIBRARY, REPORT_FAILURE);
    torch.is_profiling = (__typeof__(torch.is_profiling))loader_real(LIBRARY, IS_PROFILING);
    torch.cpu_new = (__typeof__(torch.cpu_new))loader_real(LIBRARY, CPU_NEW);
    torch.cpu_delete = (__typeof__(torch.cpu_delete))loader_real(LIBRARY, CPU_DELETE);
    torch.is_chosen = recorder_backend_chosen("torch");
    /* ROCm builds may call their GPUs CUDA's. */
    torch.gpu_kind = loader_find("libc10_hip.so") ? DEVICE_HIP : DEVICE_CUDA;
    torch.records_cpu = torch.is_chosen && !torch.is_forked && (recorder_choices()->cpu_tensors || !has_usable_gpu());
    if (torch.is_chosen)
        agent_find_python();
    torch.is_found = true;
}

static void start(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!torch.is_found)
        pthread_once(&once, find_torch);
}

/* False for a device whose tensors we do not record. */
static bool key_for(struct torch_device device, struct device_key *key) {
    if (device.type == TYPE_CPU) {
        *key = (struct device_key){DEVICE_CPU, 0};
        return torch.records_cpu;
    }
    *key = (struct device_key){DEVICE_GPU, GREATER(device.index, 0)};
    if (device.type == TYPE_CUDA || device.type == TYPE_HIP)
        key->kind = torch.gpu_kind;
    else if (device.type == TYPE_XPU)
        key->kind = DEVICE_XPU;
    return torch.is_chosen && device.type != TYPE_META;
}

/* What cannot be told of a device's pool at present. */
static unsigned find_unknown(struct device_key key) {
    if (key.kind != torch.gpu_kind)
        return UNKNOWN_FROM_REPORTS | UNKNOWN_SEGMENTS;
    if (tracker_is_attached())
        return tracker_unknown(key);
    enum driver_view lost = DRIVER_LOST;
    if (torch.driver == DRIVER_LOST && atomic_compare_exchange_strong(&torch.driver, &lost, DRIVER_SILENT))
        recorder_drop_segments(TORCH_POOL);
    /* A segment reaches the driver before its first tensor reaches us. */
    return UNKNOWN_FROM_REPORTS | (torch.driver == DRIVER_SILENT ? UNKNOWN_SEGMENTS : 0);
}

/* Gives what cannot be told. */
static unsigned describe_gpu(struct device_key key) {
    unsigned unknown = find_unknown(key);
    if (torch.described[key.kind][key.index] != (unknown | IS_DESCRIBED)) {
        torch.described[key.kind][key.index] = unknown | IS_DESCRIBED;
        recorder_describe_device(key, &(struct device_description){.unknown = unknown});
        recorder_describe_pool(key, TORCH_POOL, OWNER_PYTORCH, unknown);
        tracker_warn();
    }
    return unknown;
}

/* Where the segments are unknown, the allocator's total stands in. */
static void follow_pool(struct device_key key, uint64_t reserved_bytes) {
    unsigned unknown = describe_gpu(key);
    if ((unknown & UNKNOWN_SEGMENTS) &&
        atomic_exchange(&torch.reserved_bytes[key.kind][key.index], reserved_bytes) != reserved_bytes)
        recorder_pool_size(key, TORCH_POOL, reserved_bytes);
    if (key.kind == torch.gpu_kind)
        torch_settings_follow(key);
}

static void complete_gpu_tensor(struct allocation *tensor, bool is_free, uint64_t reserved_bytes) {
    tensor->role = ROLE_BLOCK;
    tensor->pool = TORCH_POOL;
    if (tensor->device.kind == torch.gpu_kind) {
        if (is_free)
            tracker_complete_free(tensor, reserved_bytes);
        else
            tracker_complete_alloc(tensor, reserved_bytes);
    }
    /* A forked worker that frees what it has inherited is no reason for a file. */
    if (!is_free || !torch.is_forked)
        follow_pool(tensor->device, reserved_bytes);
}

/* CPU tensors come straight from malloc, so their pool has no name and no segments. */
static void describe_cpu_once(void) {
    if (!torch.described_cpu && !atomic_exchange(&torch.described_cpu, true))
        recorder_describe_pool((struct device_key){DEVICE_CPU, 0}, NULL, OWNER_PYTORCH, 0);
}

static EVERY_EVENT void record_tensor(struct allocation tensor) {
    struct gathered_birth room;
    tensor.tensor = birth_gather(&room, tensor.address);
    recorder_alloc(&tensor);
    holders_follow(tensor.device.kind != DEVICE_CPU);
}

static void record_free(const struct allocation *tensor) {
    earlier_note_free(tensor->address);
    recorder_free(tensor, NULL);
}

EXPORTED EVERY_EVENT void report_usage(void *address, int64_t change, size_t allocated, size_t reserved,
                                       struct torch_device device) __asm__(REPORT_USAGE);
void report_usage(void *address, int64_t change, size_t allocated, size_t reserved, struct torch_device device) {
    start();
    struct allocation tensor = {.address = (uintptr_t)address, .size_bytes = (uint64_t)llabs(change)};
    if (change && !recorder_is_idle() && !(is_recorded && device.type == TYPE_CPU) && key_for(device, &tensor.device)) {
        if (device.type != TYPE_CPU)
            complete_gpu_tensor(&tensor, change < 0, reserved);
        else
            describe_cpu_once();
        if (change > 0)
            record_tensor(tensor);
        else
            record_free(&tensor);
        operators_follow();
    }
    if (torch.report_usage)
        torch.report_usage(address, change, allocated, reserved, device);
}

EXPORTED void report_failure(int64_t size, size_t allocated, size_t reserved,
                             struct torch_device device) __asm__(REPORT_FAILURE);
void report_failure(int64_t size, size_t allocated, size_t reserved, struct torch_device device) {
    start();
    struct failed_allocation failure = {.role = ROLE_BLOCK, .size_bytes = (uint64_t)size};
    if (!recorder_is_idle() && key_for(device, &failure.device)) {
        if (failure.device.kind == torch.gpu_kind)
            tracker_complete_failure(&failure);
        if (device.type != TYPE_CPU)
            follow_pool(failure.device, reserved);
        struct gathered_birth birth;
        failure.tensor = birth_gather(&birth, 0);
        recorder_failure(&failure);
        holders_allocation_failed(failure.device.kind != DEVICE_CPU);
    }
    if (torch.report_failure)
        torch.report_failure(size, allocated, reserved, device);
}

/* The CPU's reporter keeps a locked table of sizes while it profiles, which costs half as much as recording does. So a
 * tensor is recorded on its way in, once these calls have shown that they pass through here. */
EXPORTED EVERY_EVENT void cpu_new(void *reporter, void *address, size_t size) __asm__(CPU_NEW);
void cpu_new(void *reporter, void *address, size_t size) {
    start();
    is_recorded = torch.records_cpu && torch.hooks_cpu_delete && size && !recorder_is_idle();
    if (is_recorded) {
        describe_cpu_once();
        record_tensor(
            (struct allocation){.device = {DEVICE_CPU, 0}, .address = (uintptr_t)address, .size_bytes = size});
        operators_follow();
    }
    if (torch.cpu_new)
        torch.cpu_new(reporter, address, size);
    is_recorded = false;
}

EXPORTED EVERY_EVENT void cpu_delete(void *reporter, void *address) __asm__(CPU_DELETE);
void cpu_delete(void *reporter, void *address) {
    start();
    if (!torch.hooks_cpu_delete)
        torch.hooks_cpu_delete = true;
    is_recorded = torch.records_cpu && address && !recorder_is_idle();
    if (is_recorded)
        record_free(&(struct allocation){.device = {DEVICE_CPU, 0}, .address = (uintptr_t)address});
    if (torch.cpu_delete)
        torch.cpu_delete(reporter, address);
    is_recorded = false;
}

/* The CPU's allocator reports only while this is true. */
EXPORTED EVERY_EVENT bool is_profiling(void) __asm__(IS_PROFILING);
bool is_profiling(void) {
    start();
    /* Late hooks do without the reporter, which would complain of each tensor from before them. */
    bool needs_reports = torch.records_cpu && !is_recorded && !recorder_is_idle() && !loader_has_rebound();
    return needs_reports || (torch.is_profiling && torch.is_profiling());
}

static const char *problem(void) {
    void *library = loader_find(LIBRARY);
    if (library && !loader_symbol(library, REPORT_USAGE))
        return "PyTorch's tensors are not recorded: this release lacks the function that memprof hooks, so only the "
               "memory that it takes from the driver shows. Upgrade memprof.";
    if (library && !loader_interposes(REPORT_USAGE))
        return "PyTorch's tensors are not recorded: it was loaded after memprof_start, and its calls pass memprof by. "
               "Load it first, or run the program under `memprof record`.";
    return NULL;
}

static _Atomic uint64_t allocator_start, allocator_end;

/* With caching off, each tensor is the driver's own block. */
static bool caches_memory(void) {
    const char *uncached = getenv("PYTORCH_NO_CUDA_MEMORY_CACHING");
    if (!uncached)
        uncached = getenv("PYTORCH_NO_HIP_MEMORY_CACHING");
    return !uncached || text_is(uncached, "0");
}

static void find_allocator(void) {
    uint64_t start_address, end_address;
    bool found = loader_extent_of("libc10_cuda.so", &start_address, &end_address) ||
                 loader_extent_of("libc10_hip.so", &start_address, &end_address);
    if (found && !problem()) {
        allocator_start = start_address;
        allocator_end = end_address;
    }
}

/* Until it is found, it is looked for again whenever a library has been loaded. */
static bool is_loaded(void) {
    static _Atomic uint64_t loads_seen;
    if (allocator_end)
        return true;
    uint64_t loads = loader_load_count();
    if (loads != loads_seen) {
        if (caches_memory())
            find_allocator();
        loads_seen = loads;
    }
    return allocator_end != 0;
}

static const char *pool_at(uint64_t address) {
    if (address <= allocator_start || address > allocator_end)
        return NULL;
    if (tracker_is_attached())
        return allocator_is_caching() ? TORCH_POOL : NULL;
    if (!torch.has_past)
        torch.driver = DRIVER_SEEN;
    return TORCH_POOL;
}

static const char *reported_pool(void) {
    return tracker_is_attached() || torch.has_past ? TORCH_POOL : NULL;
}

static void driver_is_unseen(void) {
    torch.driver = DRIVER_LOST;
}

static void note_problem(void) {
    const char *text = problem();
    if (text && recorder_is_recording())
        recorder_note("%s", text);
}

static void load(void) {
    static const struct recorded_framework framework = {.is_loaded = is_loaded,
                                                        .pool_at = pool_at,
                                                        .reported_pool = reported_pool,
                                                        .dispatcher = "libtorch_cpu.so",
                                                        .driver_is_unseen = driver_is_unseen,
                                                        .switches_changed = operators_follow};
    recorder_add_framework(&framework);
    atexit(note_problem);
}

/* ---- A job that was running before the hooks came ---- */

static bool lacks_hooks(void) {
    return loader_has(LIBRARY) && !loader_interposes(REPORT_USAGE);
}

static void wake(void) {
    torch.hooks_cpu_delete = true;
    tracker_wake();
    if (!loader_has(LIBRARY)) {
        tracker_list_ends(true);
        return;
    }
    start();
    torch.has_past = tracker_has_started();
    for (size_t kind = 0; kind < DEVICE_KINDS; kind++) {
        for (size_t index = 0; index < SPOOL_MAX_DEVICES; index++) {
            torch.described[kind][index] = 0;
            torch.reserved_bytes[kind][index] = 0;
        }
    }
    holders_wake();
    job_begin_phase(JOB_BETWEEN_PHASES, 0, 0);
    earlier_expect();
}

static void describe_earlier(struct device_key key) {
    if (key.kind == DEVICE_CPU)
        describe_cpu_once();
    else
        describe_gpu(key);
}

static void adopt(void) {
    if (earlier_is_expected)
        earlier_adopt((struct earlier_devices){torch.gpu_kind, torch.records_cpu, describe_earlier});
}

/* A data loader's workers make CPU tensors and nothing else, which is no reason for a file each. */
static void forked(void) {
    torch.is_forked = true;
    torch.records_cpu = false;
    earlier_forked();
    job_forked();
    holders_forked();
    ranges_forked();
    tracker_forked();
    torch_settings_forked();
}

const struct backend torch_backend = {.name = "torch",
                                      .load = load,
                                      .attach = problem,
                                      .find_holders = holders_find,
                                      .forked = forked,
                                      .lacks_hooks = lacks_hooks,
                                      .wake = wake,
                                      .adopt = adopt,
                                      .sleep = backlog_lose};
