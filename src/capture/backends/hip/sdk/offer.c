/* Whether and when to offer ourselves to ROCprofiler-SDK.
 * As each of ROCm's libraries starts, it hands its calls to rocprofiler-register. That looks for a tool in the process,
 * and if there is one loads the SDK, or aborts. So we decide just before, having loaded the SDK ourselves. */
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "capture/backends/hip/bracket.h"
#include "capture/backends/hip/sdk/profiler.h"
#include "capture/backends/hip/sdk/tool.h"
#include "capture/stacks/loader.h"

#define REGISTER_LIBRARY "librocprofiler-register"
#define REGISTER_CALL "rocprofiler_register_library_api_table"
#define SDK_LIBRARY "librocprofiler-sdk.so"
#define ENTRY_LIBRARY "libmemprof-rocprofiler.so"

static void *open_beside(const char *neighbour, const char *name) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s%s", (int)(text_base_name(neighbour) - neighbour), neighbour, name);
    return loader_open_global(path);
}

/* The register library takes an SDK that is loaded already. One from another ROCm than its own may not suit it, so it
 * must be the one beside it, unless the user has named another. */
static bool load_sdk(void) {
    char register_path[PATH_MAX];
    const char *named = secure_getenv("ROCPROFILER_REGISTER_LIBRARY");
    void *sdk;
    if (named && *named)
        sdk = loader_open_global(named);
    else if (loader_path_of(REGISTER_LIBRARY, register_path))
        sdk = open_beside(register_path, SDK_LIBRARY);
    else
        sdk = loader_open_global(SDK_LIBRARY);
    return sdk && loader_symbol(sdk, "rocprofiler_set_api_table");
}

static void offer(void) {
    const struct recorder_choices *choices = recorder_choices();
    if (!recorder_backend_chosen("hip"))
        return;
    /* Once the SDK has started, torch.profiler can get no GPU events. */
    if (!choices->rocprofiler && loader_has("libc10_hip.so")) {
        hip_why_untimed =
            "Under PyTorch they need `memprof record --rocprofiler`, which can take them from torch.profiler.";
        return;
    }
    if (!load_sdk()) {
        hip_why_untimed = "They need " SDK_LIBRARY " in the ROCm that the program uses, and it is not there.";
        return;
    }
    void *entry = open_beside(loader_own_path(), ENTRY_LIBRARY);
    rocprofiler_configure_func_t *tool = entry ? loader_symbol(entry, "memprof_rocprofiler_tool") : NULL;
    if (tool)
        *tool = hip_profiler_configure;
    else
        hip_why_untimed = "They need " ENTRY_LIBRARY ", which is not beside memprof's library.";
}

/* Not pthread_once: loading the SDK can start another of ROCm's libraries, and so come back here. */
static void offer_once(void) {
    static atomic_bool has_offered;
    KEEP_ERRNO;
    if (!atomic_exchange(&has_offered, true))
        offer();
}

EXPORTED int register_library(const char *name, void *import, uint32_t version, void **tables, uint64_t table_count,
                              void *identifier) __asm__(REGISTER_CALL);
int register_library(const char *name, void *import, uint32_t version, void **tables, uint64_t table_count,
                     void *identifier) {
    enum { NO_TOOLS = 1 };
    __typeof__(&register_library) real = loader_real_for(__builtin_return_address(0), REGISTER_LIBRARY, REGISTER_CALL);
    if (!real)
        return NO_TOOLS;
    offer_once();
    return real(name, import, version, tables, table_count, identifier);
}

/* Loaded with local scope, we will not see ROCm start. We can only offer now, and only if it has not started yet. */
void hip_profiler_load(void) {
    if (!loader_interposes(REGISTER_CALL) && !loader_has(HIP_LIBRARY))
        offer_once();
}
