#include <stdio.h>

#include "base/text.h"
#include "base/vec.h"
#include "cli/cli.h"
#include "format/launch.h"
#include "launch/examine.h"
#include "launch/probe.h"
#include "launch/run.h"

static const struct runtime {
    const char *backend, *title;
    const char *to_install, *to_find_device, *to_build;
} runtimes[] = {
    {.backend = "cuda",
     .title = "CUDA",
     .to_install = "install NVIDIA's driver; in a container, start it with --gpus all",
     .to_find_device = "check nvidia-smi and CUDA_VISIBLE_DEVICES; on a cluster, run inside a job that has a GPU",
     .to_build = "install the CUDA toolkit, with CUPTI and NVTX, and run `make CUDA_HOME=/path/to/cuda`"},
    {.backend = "hip",
     .title = "HIP",
     .to_install = "install ROCm, and put its lib folder in LD_LIBRARY_PATH",
     .to_find_device = "check rocminfo and HIP_VISIBLE_DEVICES, and that you may open /dev/kfd (the render group)",
     .to_build = "install HIP's headers and run `make ROCM_PATH=/path/to/rocm`"},
    {.backend = "opencl",
     .title = "OpenCL",
     .to_install = "install a loader, such as ocl-icd-libopencl1",
     .to_find_device = "install your vendor's OpenCL driver, or pocl-opencl-icd for the CPU",
     .to_build = "install opencl-c-headers and run `make`"},
};

static void print_row(const char *what, const char *text) {
    printf("  %-10s %s\n", what, text);
}

static const char *describe_backend(const char *backend, bool is_built) {
    if (!is_built)
        return "not built: its headers were missing";
    if (!text_is(backend, "hip"))
        return "built";
    return MEMPROF_ROCPROFILER ? "built, with ROCprofiler-SDK" : "built without ROCprofiler-SDK, so with no GPU times";
}

/* False if the runtime works here and memprof cannot record it. */
static bool print_verdict(const struct runtime *runtime, bool is_built, const struct examination *examination) {
    switch (examination->exit_code) {
    case PROBE_NO_RUNTIME:
        print_row("recording", "not tried: the runtime is not installed");
        print_row("fix", runtime->to_install);
        return true;
    case PROBE_NO_DEVICE:
        print_row("recording", "not tried: there is no device");
        print_row("fix", runtime->to_find_device);
        return true;
    case PROBE_ALLOCATED:
        print_row("recording", examination->was_recorded ? "works" : "FAILED: the allocation was not seen");
        if (!examination->was_recorded && is_built)
            print_row("fix", "follow the warning above; if there is none, unset other tools' CUDA_INJECTION64_PATH and "
                             "MEMPROF_BACKENDS");
        return examination->was_recorded;
    default:
        print_row("recording", examination->exit_code == PROBE_CANNOT_ALLOCATE
                                   ? "FAILED: the device would not give 1 MiB"
                                   : "FAILED: the test program crashed");
        print_row("fix", "check that other programs can use the device, and that it is not full or held exclusively");
        return false;
    }
}

static bool check_runtime(const struct runtime *runtime, struct run *probes) {
    bool is_built = launch_backend_chosen(MEMPROF_BACKENDS, runtime->backend);
    printf("\n%s\n", runtime->title);
    print_row("back end", describe_backend(runtime->backend, is_built));
    if (!is_built)
        print_row("fix", runtime->to_build);
    struct examination examination = examine_runtime(probes, runtime->backend);
    vec_each (warning, &examination.warnings)
        print_row("warning", *warning);
    return print_verdict(runtime, is_built, &examination);
}

static int run(const struct command *command, int count, char **arguments) {
    /* The examination runs this command again, as the probe. */
    const char *probed_backend = getenv(PROBE_VARIABLE);
    if (probed_backend)
        return (int)probe_runtime(probed_backend);
    if (cli_parse(command, (const struct flag[]){{0}}, false, count, arguments).count)
        return cli_misuse(command, "doctor takes no arguments");
    struct run probes;
    struct error error;
    if (!run_begin(&probes, (struct run_options){0}, &error))
        return cli_fail(&error);
    puts("memprof " MEMPROF_VERSION);
    print_row("library", probes.library);
    print_row("spools", launch_spool_parent(NULL));
    bool healthy = true;
    for (size_t i = 0; i < COUNT_OF(runtimes); i++)
        if (!check_runtime(&runtimes[i], &probes))
            healthy = false;
    run_end(&probes);
    return healthy ? 0 : EXIT_CHECK_FAILED;
}

const struct command doctor_command = {
    .name = "doctor",
    .usage = "",
    .summary = "Check what can be recorded on this machine.",
    .details = "It exits with 1 if a runtime works here and cannot be recorded.",
    .run = run,
    .examples = {{"To find out why a program's memory was not recorded", "memprof doctor"}},
};
