/* PyTorch's tensors. Its allocators report each one to functions in libc10 that exist for its own profiler; we
 * interpose those and pass each call on. They give the size after rounding, date a free when it is asked for, and tell
 * nothing of streams or pools. On NVIDIA's and AMD's GPUs, tracker.c adds those. */
#include "capture/backends/torch/tensors.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "capture/backends/machine/gpus.h"
#include "capture/backends/torch/agent.h"
#include "capture/backends/torch/birth.h"
#include "capture/backends/torch/earlier.h"
#include "capture/backends/torch/holders.h"
#include "capture/backends/torch/operators.h"
#include "capture/backends/torch/pool_facts.h"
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

static struct {
    void (*report_usage)(void *, int64_t, size_t, size_t, struct torch_device);
    void (*report_failure)(int64_t, size_t, size_t, struct torch_device);
    bool (*is_profiling)(void);
    void (*cpu_new)(void *, void *, size_t);
    void (*cpu_delete)(void *, void *);
    atomic_bool is_found, hooks_cpu_delete;
    bool is_chosen, records_cpu, is_forked;
    enum device_kind gpu_kind;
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
    pool_facts_start(torch.gpu_kind);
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
        pool_facts_follow(tensor->device, reserved_bytes);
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
            pool_facts_describe_cpu();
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
            pool_facts_follow(failure.device, reserved);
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
        pool_facts_describe_cpu();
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

const char *tensors_problem(void) {
    void *library = loader_find(LIBRARY);
    if (library && !loader_symbol(library, REPORT_USAGE))
        return "PyTorch's tensors are not recorded: this release lacks the function that memprof hooks, so only the "
               "memory that it takes from the driver shows. Upgrade memprof.";
    if (library && !loader_interposes(REPORT_USAGE))
        return "PyTorch's tensors are not recorded: it was loaded after memprof_start, and its calls pass memprof by. "
               "Load it first, or run the program under `memprof record`.";
    return NULL;
}

/* ---- A job that was running before the hooks came ---- */

bool tensors_lack_hooks(void) {
    return loader_has(LIBRARY) && !loader_interposes(REPORT_USAGE);
}

bool tensors_wake(void) {
    torch.hooks_cpu_delete = true;
    if (!loader_has(LIBRARY))
        return false;
    start();
    return true;
}

void tensors_adopt(void) {
    if (earlier_is_expected)
        earlier_adopt((struct earlier_devices){torch.gpu_kind, torch.records_cpu, pool_facts_describe});
}

/* A data loader's workers make CPU tensors and nothing else, which is no reason for a file each. */
void tensors_forked(void) {
    torch.is_forked = true;
    torch.records_cpu = false;
}
