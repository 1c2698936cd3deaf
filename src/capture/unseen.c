#include "capture/unseen.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "capture/recorder/enter.h"
#include "capture/recorder/opening.h"
#include "capture/recorder/settings.h"
#include "capture/recorder/tables/devices.h"
#include "capture/stacks/bindings.h"
#include "capture/stacks/loader.h"
#include "format/launch.h"

enum library {
    CUDA_DRIVER,
    CUDA_RUNTIME,
    HIP,
    HIP_SDK,
    OPENCL,
    PYTORCH,
    JAX,
    TENSORFLOW,
    VULKAN,
    LEVEL_ZERO,
    RAY,
    LIBRARIES
};

static const char *const parts_of_paths[LIBRARIES] = {
    [CUDA_DRIVER] = "/libcuda.so",
    [CUDA_RUNTIME] = "/libcudart",
    [HIP] = "/libamdhip64",
    [HIP_SDK] = "/libmemprof-rocprofiler",
    [OPENCL] = "/libOpenCL",
    [PYTORCH] = "/libc10.so",
    [JAX] = "/jaxlib/",
    [TENSORFLOW] = "/libtensorflow",
    [VULKAN] = "/libvulkan.so",
    [LEVEL_ZERO] = "/libze_loader.so",
    [RAY] = "/ray/_raylet.so",
};

/* The libraries that are recorded only by interposing. CUDA and OpenCL call us themselves. */
static const struct interposed {
    const char *backend, *title, *file;
    const char *functions[4];
    bool is_called_from_within;
} interposed[] = {
    {"hip", "HIP", "libamdhip64.so", {"hipMalloc", "hipHostMalloc", "hipMemCreate"}},
    {"torch",
     "PyTorch's allocator",
     "libc10.so",
     {"_ZN3c1027reportMemoryUsageToProfiler", "_ZN3c1025ProfiledCPUMemoryReporter3New"},
     .is_called_from_within = true},
};

static struct {
    bool is_on;
    /* The loader's list is locked while these are written. They are kept, since a library may be gone by the exit. */
    bool was_loaded[LIBRARIES];
    char bypassing_file[COUNT_OF(interposed)][NAME_MAX + 1];
} unseen;

static int note_library(struct dl_phdr_info *module, size_t size, void *argument) {
    (void)size;
    (void)argument;
    for (enum library library = 0; library < LIBRARIES; library++)
        if (strstr(module->dlpi_name, parts_of_paths[library]))
            unseen.was_loaded[library] = true;
    return 0;
}

struct bypass_search {
    const struct interposed *library;
    uint64_t start, end;
    const char *first_module; /* those before the one with this very name are skipped; NULL once it has come */
    char *found;
};

static int find_bypass(struct dl_phdr_info *module, size_t size, void *argument) {
    (void)size;
    struct bypass_search *search = argument;
    if (search->first_module && module->dlpi_name != search->first_module)
        return 0;
    search->first_module = NULL;
    const char *file = text_base_name(module->dlpi_name);
    if (text_starts(file, search->library->file) && !search->library->is_called_from_within)
        return 0;
    if (!bindings_lead_to(module, search->library->functions, search->start, search->end))
        return 0;
    snprintf(search->found, NAME_MAX + 1, "%s", file[0] ? file : program_invocation_short_name);
    return 1;
}

/* Looks at the calls of `first_module` and of all that were loaded after it, or of all if it is NULL. */
static void look(const char *first_module) {
    loader_each(note_library, NULL);
    for (size_t i = 0; i < COUNT_OF(interposed); i++) {
        struct bypass_search search = {
            .library = &interposed[i], .first_module = first_module, .found = unseen.bypassing_file[i]};
        if (loader_extent_of(interposed[i].file, &search.start, &search.end))
            loader_each(find_bypass, &search);
    }
}

static void before_unload(const struct link_map *module) {
    if (unseen.is_on)
        look(module->l_name);
}

void unseen_init(void) {
    unseen.is_on = true;
    loader_call_before_unload(before_unload);
}

void unseen_forked(void) {
    unseen.is_on = false;
}

static bool has_used_a_device(void) {
    struct transaction transaction;
    if (!recorder_enter(&transaction, 0))
        return false;
    bool has_used = devices_count() > 0;
    recorder_leave(&transaction);
    return has_used;
}

static bool is_recorded(const char *backend) {
    return launch_backend_built(backend) && recorder_backend_chosen(backend);
}

/* Says whether there was any. A process that has a snapshot gets the warning into that. */
static bool report_bypasses(bool has_snapshot) {
    bool has_any = false;
    for (size_t i = 0; i < COUNT_OF(interposed); i++) {
        const struct interposed *library = &interposed[i];
        /* ROCprofiler-SDK sees HIP's calls however they were bound. */
        bool is_seen_anyway = text_is(library->backend, "hip") && unseen.was_loaded[HIP_SDK];
        if (!unseen.bypassing_file[i][0] || !is_recorded(library->backend) || is_seen_anyway)
            continue;
        char text[512];
        snprintf(text, sizeof text,
                 "The calls of %.200s to %s are not recorded: the loader bound them past memprof, as it does for a "
                 "library that is opened with RTLD_DEEPBIND. Open it without that flag.",
                 unseen.bypassing_file[i], library->title);
        if (has_snapshot)
            recorder_note("%s", text);
        else
            letter_send_text(opening_launcher(), LETTER_WARNING, text);
        has_any = true;
    }
    return has_any;
}

/* `format` gives the rest of a sentence about the program. */
static PRINTF_LIKE(1, 2) void give_reason(const char *format, ...) {
    char text[512];
    int length = snprintf(text, sizeof text, "%.100s ", program_invocation_short_name);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + length, sizeof text - (size_t)length, format, arguments);
    va_end(arguments);
    letter_send_text(opening_launcher(), LETTER_REASON, text);
}

static void explain_runtime(const char *backend, const char *title, const char *if_recorded) {
    if (!launch_backend_built(backend))
        give_reason("loaded %s, and this memprof was built without its %s back end.", title, backend);
    else if (!recorder_backend_chosen(backend))
        give_reason("loaded %s, which --backends leaves out.", title);
    else
        give_reason("loaded %s, but %s", title, if_recorded);
}

/* False if the program has no framework that was on the CPU. */
static bool explain_framework_on_cpu(void) {
    const bool *loaded = unseen.was_loaded;
    const char *platforms = getenv("JAX_PLATFORMS");
    if (loaded[JAX] && platforms && text_is(platforms, "cpu")) {
        give_reason("ran JAX on the CPU, as JAX_PLATFORMS asks. memprof sees JAX's memory only on a GPU.");
        return true;
    }
    if ((!loaded[JAX] && !loaded[TENSORFLOW]) || loaded[CUDA_DRIVER] || loaded[HIP])
        return false;
    const char *name = loaded[JAX] ? "JAX" : "TensorFlow";
    give_reason("ran %s on the CPU: it loaded no GPU's driver. memprof sees %s's memory only on a GPU.", name, name);
    return true;
}

static void explain_runtimes(void) {
    const bool *loaded = unseen.was_loaded;
    const char *injected = getenv("CUDA_INJECTION64_PATH");
    if (loaded[CUDA_DRIVER] && injected && strstr(injected, "libmemprof"))
        explain_runtime("cuda", "CUDA", "found no device or allocated nothing. `memprof doctor` lists the devices.");
    else if (loaded[CUDA_DRIVER])
        explain_runtime("cuda", "CUDA", "its CUDA_INJECTION64_PATH did not name memprof's library.");
    else if (loaded[CUDA_RUNTIME])
        give_reason("loaded CUDA's runtime but not NVIDIA's driver, libcuda.so.1, and so used no GPU.");
    if (loaded[HIP])
        explain_runtime("hip", "HIP",
                        "found no device, allocated nothing, or took its functions from the runtime with dlsym. "
                        "`memprof doctor` lists the devices.");
    if (loaded[OPENCL])
        explain_runtime("opencl", "OpenCL", "found no device or made no buffer. `memprof doctor` lists the devices.");
    if (loaded[PYTORCH])
        explain_runtime("torch", "PyTorch",
                        "made no tensor that is recorded. Where it has a GPU, those on the CPU need --cpu-tensors.");
    if (loaded[VULKAN] || loaded[LEVEL_ZERO])
        give_reason("loaded %s, which memprof does not record.", loaded[VULKAN] ? "Vulkan" : "Level Zero");
    if (loaded[RAY])
        give_reason("loaded Ray. The workers of a cluster that is already running are recorded only if each node was "
                    "started with `memprof record ray start`.");
}

static bool loaded_any(void) {
    for (enum library library = 0; library < LIBRARIES; library++)
        if (unseen.was_loaded[library])
            return true;
    return false;
}

/* Whether the launcher started this process, and it has had no child, living or waited for. */
static bool is_whole_run(void) {
    if ((uint32_t)getppid() != settings.launcher_pid)
        return false;
    siginfo_t child;
    struct rusage waited_for;
    bool has_child = waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0;
    return !has_child && getrusage(RUSAGE_CHILDREN, &waited_for) == 0 && !waited_for.ru_minflt;
}

void unseen_report(void) {
    if (!unseen.is_on)
        return;
    look(NULL);
    bool has_snapshot = has_used_a_device();
    if (report_bypasses(has_snapshot) || has_snapshot || explain_framework_on_cpu())
        return;
    if (loaded_any())
        explain_runtimes();
    else if (is_whole_run())
        give_reason("ended without loading CUDA's driver, HIP, OpenCL or PyTorch, and started no other program. If it "
                    "has a server do the work, record that. If it looked for a GPU, `memprof doctor` lists them.");
}
