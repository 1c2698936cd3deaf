#include "capture/backends/machine/gpus.h"

#include <ctype.h>
#include <glob.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "capture/stacks/loader.h"

/* A list of devices ends at its first entry that is neither an index nor a UUID, such as -1 or NoDevFiles. */
static bool hides_all_devices(const char *variable) {
    static const char *const uuids[] = {"GPU-", "MIG-", NULL};
    const char *list = getenv(variable);
    if (!list)
        return false;
    list += strspn(list, " +");
    return !isdigit((unsigned char)list[0]) && !text_starts_any(list, uuids);
}

/* A scheduler leaves the files of other jobs' GPUs in place, and forbids opening them. */
static bool can_open_any(const char *pattern) {
    glob_t found;
    if (glob(pattern, GLOB_NOSORT, NULL, &found) != 0)
        return false;
    bool can_open = false;
    for (size_t i = 0; i < found.gl_pathc; i++)
        can_open |= access(found.gl_pathv[i], R_OK | W_OK) == 0;
    globfree(&found);
    return can_open;
}

/* Unlike the driver, NVML may be started before a fork. */
static bool nvml_counts_a_device(void) {
    void *library = loader_open("libnvidia-ml.so.1");
    if (!library)
        return false;
    int (*start)(void) = loader_symbol(library, "nvmlInit_v2");
    int (*get_count)(unsigned *) = loader_symbol(library, "nvmlDeviceGetCount_v2");
    int (*stop)(void) = loader_symbol(library, "nvmlShutdown");
    if (!start || !get_count || !stop || start() != 0)
        return false;
    unsigned count = 0;
    get_count(&count);
    stop();
    return count > 0;
}

/* Windows Subsystem for Linux has one device for all GPUs, and Tegra has its own. A GPU that nothing has used since the
 * machine started may have no file yet, and only then is NVML needed. */
bool machine_has_nvidia_gpu(void) {
    if (hides_all_devices("CUDA_VISIBLE_DEVICES"))
        return false;
    return can_open_any("/dev/nvidia[0-9]*") || can_open_any("/dev/dxg") || can_open_any("/dev/nvmap") ||
           nvml_counts_a_device();
}

/* HIP takes CUDA's variable where its own is not set. */
bool machine_has_amd_gpu(void) {
    const char *variable = getenv("HIP_VISIBLE_DEVICES") ? "HIP_VISIBLE_DEVICES" : "CUDA_VISIBLE_DEVICES";
    if (hides_all_devices(variable) || hides_all_devices("ROCR_VISIBLE_DEVICES"))
        return false;
    return can_open_any("/dev/kfd") || can_open_any("/dev/dxg");
}
