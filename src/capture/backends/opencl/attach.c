/* The two ways into OpenCL: as a layer of the loader, and for loaders older than layers, by interposing. */
#include <dlfcn.h>
#include <string.h>

#include "base/numbers.h"
#include "capture/backends/backend.h"
#include "capture/backends/opencl/commands.h"
#include "capture/backends/opencl/devices.h"
#include "capture/backends/opencl/memory.h"
#include "capture/recorder/late.h"
#include "capture/stacks/loader.h"

#define LOADER "libOpenCL.so"

static atomic_bool is_layer;
static cl_icd_dispatch loader;

EXPORTED cl_int clGetLayerInfo(cl_layer_info name, size_t room, void *value, size_t *size) {
    static const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
    static const char title[] = "memprof";
    size_t needed = name == CL_LAYER_API_VERSION ? sizeof version : sizeof title;
    if ((name != CL_LAYER_API_VERSION && name != CL_LAYER_NAME) || (value && room < needed))
        return CL_INVALID_VALUE;
    if (value)
        memcpy(value, name == CL_LAYER_API_VERSION ? (const void *)&version : title, needed);
    if (size)
        *size = needed;
    return CL_SUCCESS;
}

EXPORTED cl_int clInitLayer(cl_uint count, const cl_icd_dispatch *target, cl_uint *own_count,
                            const cl_icd_dispatch **own) {
    static cl_icd_dispatch hooks;
    /* A second loader in the process would replace the first one's functions under it. */
    if (!target || !own_count || !own || !recorder_backend_chosen("opencl") || atomic_exchange(&is_layer, true))
        return CL_INVALID_VALUE;
    *own_count = LESSER(count, (cl_uint)(sizeof opencl / sizeof(void *)));
    memcpy(&opencl, target, *own_count * sizeof(void *));
    hooks = opencl;
#define HOOK_COMMAND(name, ...) hooks.name = hook_##name;
#define HOOK_CALL(type, absent, name, ...) HOOK_COMMAND(name)
    OPENCL_COMMANDS(HOOK_COMMAND)
    OPENCL_CALLS(HOOK_CALL)
    *own = &hooks;
    return CL_SUCCESS;
}

static void find_loader(void) {
#define FIND(name, ...) loader.name = (__typeof__(loader.name))loader_real(LOADER, #name);
#define FIND_CALL(type, absent, name, ...) FIND(name)
    OPENCL_COMMANDS(FIND)
    OPENCL_CALLS(FIND_CALL)
    OPENCL_QUERIES(FIND)
    if (!is_layer)
        opencl = loader;
}

/* Whether an interposed call must do the recording itself, and not leave it to the layer. */
static bool interposes(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_loader);
    return !is_layer && recorder_backend_chosen("opencl");
}

// clang-format off
#define INTERPOSE_CALL(type, absent, name, parameters, arguments) \
    EXPORTED type name parameters { \
        __typeof__(loader.name) next = interposes() ? hook_##name : loader.name; \
        return loader.name ? next arguments : absent; \
    }
#define INTERPOSE_COMMAND(name, parameters, arguments, describe) \
    INTERPOSE_CALL(cl_int, CL_INVALID_OPERATION, name, COMMAND_PARAMETERS(parameters), (queue, UNWRAP arguments, waits, wait_list, event))
OPENCL_COMMANDS(INTERPOSE_COMMAND)
OPENCL_CALLS(INTERPOSE_CALL)
// clang-format on

static const char *attach(void) {
    void *library = is_layer || loader_interposes("clCreateBuffer") ? NULL : loader_find(LOADER);
    __typeof__(&clGetPlatformIDs) get_platforms = library ? dlsym(library, "clGetPlatformIDs") : NULL;
    cl_uint platforms = 0;
    /* The loader reads its list of layers at its first call, which may not have come yet. */
    if (!get_platforms || get_platforms(0, NULL, &platforms) != CL_SUCCESS || is_layer)
        return NULL;
    return "OpenCL is not recorded: its loader started before memprof was loaded, or has no layers. Link with "
           "-lmemprof before -lOpenCL, or run under `memprof record`.";
}

static void wake(void) {
    if (!is_layer && loader_has(LOADER))
        recorder_note_past(DEVICE_OPENCL, false);
}

static void forked(void) {
    opencl_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    opencl_devices_forked();
    opencl_commands_forked();
}

const struct backend opencl_backend = {.name = "opencl",
                                       .attach = attach,
                                       .flush = opencl_flush,
                                       .wake = wake,
                                       .forked = forked,
                                       .block_address = opencl_block_address};
