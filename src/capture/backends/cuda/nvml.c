/* NVML comes with the driver, but its header does not come with every toolkit, so the little that is needed is
 * declared here; the tests' NVML is built on the real header. */
#include "capture/backends/cuda/nvml.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/units.h"
#include "capture/stacks/loader.h"

enum { MAX_PROCESSES = 128 };

struct nvml_process {
    unsigned pid;
    unsigned long long used_bytes; /* all ones if unknown */
    unsigned gpu_instance, compute_instance;
};

static struct {
    int (*find)(const char *uuid, void **device);
    int (*list[2])(void *device, unsigned *count, struct nvml_process *processes);
} nvml;

static void open_nvml(void) {
    void *library = loader_open("libnvidia-ml.so.1");
    int (*start)(void) = library ? (int (*)(void))loader_symbol(library, "nvmlInit_v2") : NULL;
    if (!start || start() != 0)
        return;
    nvml.find = (__typeof__(nvml.find))loader_symbol(library, "nvmlDeviceGetHandleByUUID");
    nvml.list[0] = (__typeof__(&*nvml.list[0]))loader_symbol(library, "nvmlDeviceGetComputeRunningProcesses_v3");
    nvml.list[1] = (__typeof__(&*nvml.list[1]))loader_symbol(library, "nvmlDeviceGetGraphicsRunningProcesses_v3");
}

/* " (python)", or nothing for a process that cannot be seen from here. */
static void name_of(unsigned pid, char name[32]) {
    char path[32], command[16];
    snprintf(path, sizeof path, "/proc/%u/comm", pid);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = descriptor < 0 ? 0 : read(descriptor, command, sizeof command);
    if (descriptor >= 0)
        close(descriptor);
    if (size > 1)
        snprintf(name, 32, " (%.*s)", (int)size - 1, command);
}

static unsigned list_processes(void *device, struct nvml_process *processes) {
    unsigned total = 0;
    for (size_t kind = 0; kind < 2; kind++) {
        struct nvml_process found[MAX_PROCESSES / 2];
        unsigned count = COUNT_OF(found), before = total;
        if (!nvml.list[kind] || nvml.list[kind](device, &count, found) != 0)
            continue;
        for (unsigned i = 0; i < count; i++) {
            unsigned at = 0;
            while (at < before && processes[at].pid != found[i].pid)
                at++;
            if (at == before)
                processes[total++] = found[i];
        }
    }
    return total;
}

static unsigned processes_on(const char *uuid, struct nvml_process processes[MAX_PROCESSES]) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_nvml);
    void *device;
    return nvml.find && nvml.find(uuid, &device) == 0 ? list_processes(device, processes) : 0;
}

uint64_t nvml_own_bytes(const char *uuid, bool is_there) {
    struct nvml_process processes[MAX_PROCESSES];
    unsigned count = processes_on(uuid, processes);
    /* In a container the numbers are the host's, but a device's only process must be this one. */
    for (unsigned i = 0; i < count; i++)
        if (processes[i].pid == (unsigned)getpid() || (is_there && count == 1))
            return processes[i].used_bytes == UINT64_MAX ? 0 : processes[i].used_bytes;
    return 0;
}

void nvml_name_processes(const char *uuid, char *text, size_t room) {
    struct nvml_process processes[MAX_PROCESSES];
    unsigned count = processes_on(uuid, processes);
    /* In a container NVML gives the host's numbers, and we cannot tell which is ours. */
    bool sees_us = false;
    for (unsigned i = 0; i < count; i++)
        sees_us |= processes[i].pid == (unsigned)getpid();
    if (count < 2)
        return;
    const char *lead = sees_us ? "Other processes on this GPU:" : "Processes on this GPU, this one among them:";
    for (size_t i = 0, used = 0; i < count && used < room; i++) {
        char name[32] = "";
        if (processes[i].pid == (unsigned)getpid())
            continue;
        if (sees_us)
            name_of(processes[i].pid, name);
        bool is_known = processes[i].used_bytes != UINT64_MAX;
        used += (size_t)snprintf(text + used, room - used, "%s %u%s holds %s", lead, processes[i].pid, name,
                                 is_known ? units_bytes(processes[i].used_bytes).text : "an unknown amount");
        lead = ",";
    }
}
