#include "capture/backends/cuda/libraries.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "base/text.h"
#include "capture/stacks/loader.h"

/* Three places by the runtime, the loader's own path, and two in each of four toolkits; for each of two releases. */
enum { PLACES = 3 + 1 + 4 * 2, CANDIDATES = 2 * PLACES };

struct cuda_driver cuda;
struct cupti cupti;

void *cuda_find_driver(void) {
    return loader_find("libcuda.so");
}

bool cuda_driver_is_stub(void *driver) {
    CUresult (*get_version)(int *) = loader_symbol(driver, "cuDriverGetVersion");
    int version;
    return get_version && get_version(&version) == CUDA_ERROR_STUB_LIBRARY;
}

void cuda_bind_driver(void *driver) {
#define FIND_IN_DRIVER(name) cuda.name = loader_symbol(driver, #name);
    CUDA_DRIVER_FUNCTIONS(FIND_IN_DRIVER)
}

static bool bind(void *library) {
    bool whole = true;
#define FIND_IN_CUPTI(name)                                                                                            \
    cupti.name = loader_symbol(library, #name);                                                                        \
    whole &= cupti.name != NULL;
#define FIND_SHARED(member, name) cupti.shared.member = (__typeof__(cupti.shared.member))loader_symbol(library, name);
    CUPTI_FUNCTIONS(FIND_IN_CUPTI)
    FIND_SHARED(subscribe, "cuptiSubscribe_v2")
    FIND_SHARED(set, "cuptiActivitySetAttribute_v2")
    FIND_SHARED(register_buffers, "cuptiActivityRegisterCallbacks_v2")
    FIND_SHARED(enable, "cuptiActivityEnable_v2")
    FIND_SHARED(disable, "cuptiActivityDisable_v2")
    FIND_SHARED(next_record, "cuptiActivityGetNextRecord_v2")
    FIND_SHARED(dropped, "cuptiActivityGetNumDroppedRecords_v2")
    FIND_SHARED(enable_driver_call, "cuptiActivityEnableDriverApi_v2")
    FIND_SHARED(enable_runtime_call, "cuptiActivityEnableRuntimeApi_v2")
    cupti.enable_driver_call = loader_symbol(library, "cuptiActivityEnableDriverApi");
    cupti.enable_runtime_call = loader_symbol(library, "cuptiActivityEnableRuntimeApi");
    cupti.version = 0;
    if (whole)
        cupti.cuptiGetVersion(&cupti.version);
    return whole;
}

const char *cuda_call_name(CUpti_CallbackDomain domain, CUpti_CallbackId id) {
    const char *name = NULL;
    return cupti.cuptiGetCallbackName(domain, id, &name) == CUPTI_SUCCESS ? name : NULL;
}

/* Toolkits keep CUPTI in one of two places, and wheels beside the runtime or in a package next to it. */
static void *open_candidate(size_t nth) {
    static const char *const in_toolkit[] = {"lib64", "extras/CUPTI/lib64"};
    static const char *const by_runtime[] = {".", "../../cuda_cupti/lib", "../extras/CUPTI/lib64"};
    const char *const toolkits[] = {secure_getenv("CUDA_HOME"), secure_getenv("CUDA_PATH"), "/usr/local/cuda",
                                    MEMPROF_CUDA_HOME};

    char runtime[PATH_MAX] = "", path[2 * PATH_MAX];
    loader_path_of("libcudart.so", runtime);
    /* The release of the program's own runtime comes first. */
    bool runs_12 = strstr(runtime, ".so.12") != NULL;
    int own_major = runs_12 ? 12 : 13;
    int other_major = runs_12 ? 13 : 12;
    int major = nth < PLACES ? own_major : other_major;
    size_t place = nth % PLACES;
    size_t toolkit_place = place - COUNT_OF(by_runtime) - 1;
    if (place < COUNT_OF(by_runtime) && runtime[0])
        snprintf(path, sizeof path, "%.*s%s/libcupti.so.%d", (int)(text_base_name(runtime) - runtime), runtime,
                 by_runtime[place], major);
    else if (place == COUNT_OF(by_runtime))
        snprintf(path, sizeof path, "libcupti.so.%d", major);
    else if (place > COUNT_OF(by_runtime) && toolkits[toolkit_place / 2])
        snprintf(path, sizeof path, "%s/%s/libcupti.so.%d", toolkits[toolkit_place / 2], in_toolkit[toolkit_place % 2],
                 major);
    else
        return NULL;
    return loader_open(path);
}

bool cuda_find_cupti(size_t *nth) {
    /* A second copy in one process would fight the first, and the user's choice is final. */
    const char *chosen = secure_getenv("MEMPROF_CUPTI");
    void *only = *nth ? NULL : loader_find("libcupti.so");
    if (only || (!*nth && chosen)) {
        *nth = CANDIDATES;
        if (!only)
            only = loader_open(chosen);
        return only && bind(only);
    }
    while (*nth < CANDIDATES) {
        void *library = open_candidate((*nth)++);
        if (library)
            *nth = round_up(*nth, PLACES); /* one copy of each release is enough */
        if (library && bind(library))
            return true;
    }
    return false;
}
