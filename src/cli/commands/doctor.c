#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/cli.h"
#include "format/launch.h"
#include "import/import.h"
#include "launch/child.h"
#include "launch/probe.h"
#include "launch/run.h"

static const struct runtime {
    const char *backend, *title;
    const char *to_install, *to_find_device, *to_build;
} runtimes[] = {
    {"cuda", "CUDA", "install NVIDIA's driver; in a container, start it with --gpus all",
     "check nvidia-smi and CUDA_VISIBLE_DEVICES; on a cluster, run inside a job that has a GPU",
     "install the CUDA toolkit, with CUPTI and NVTX, and run `make CUDA_HOME=/path/to/cuda`"},
    {"hip", "HIP", "install ROCm, and put its lib folder in LD_LIBRARY_PATH",
     "check rocminfo and HIP_VISIBLE_DEVICES, and that you may open /dev/kfd (the render group)",
     "install HIP's headers and run `make ROCM_PATH=/path/to/rocm`"},
    {"opencl", "OpenCL", "install a loader, such as ocl-icd-libopencl1",
     "install your vendor's OpenCL driver, or pocl-opencl-icd for the CPU", "install opencl-c-headers and run `make`"},
};

static void print_row(const char *what, const char *text) {
    printf("  %-10s %s\n", what, text);
}

struct attempt {
    struct run run;
    const char *backend;
};

static void prepare_probe(const void *context) {
    const struct attempt *attempt = context;
    run_prepare_child(&attempt->run);
    setenv(PROBE_VARIABLE, attempt->backend, 1);
}

/* Removes the probe's spools, and gives whether its allocation was recorded. */
static bool read_recording(struct run *run) {
    bool recorded = false;
    struct found_spools spools = run_spools(run);
    vec_each (spool, &spools) {
        struct profile profile;
        struct error error;
        if (import_file(spool->path, &profile, &error)) {
            vec_each (device, &profile.devices)
                recorded |= device->figures.peak_bytes == PROBE_BYTES;
            vec_each (warning, &profile.warnings)
                print_row("warning", profile_text(&profile, *warning));
            profile_free(&profile);
        }
        unlink(spool->path);
    }
    vec_free(&spools);
    return recorded;
}

/* False if the runtime works here and memprof cannot record it. */
static bool examine(const struct runtime *runtime, struct attempt *attempt) {
    bool is_built = launch_backend_chosen(MEMPROF_BACKENDS, runtime->backend);
    printf("\n%s\n", runtime->title);
    print_row("back end", !is_built                           ? "not built: its headers were missing"
                          : !text_is(runtime->backend, "hip") ? "built"
                          : MEMPROF_ROCPROFILER               ? "built, with ROCprofiler-SDK"
                                                              : "built without ROCprofiler-SDK, so with no GPU times");
    if (!is_built)
        print_row("fix", runtime->to_build);
    fflush(stdout);
    attempt->backend = runtime->backend;
    int result =
        child_exit_code(child_run((const char *const[]){"/proc/self/exe", "doctor", NULL}, prepare_probe, attempt));
    bool recorded = read_recording(&attempt->run);
    if (result == PROBE_NO_RUNTIME || result == PROBE_NO_DEVICE) {
        print_row("recording", result == PROBE_NO_RUNTIME ? "not tried: the runtime is not installed"
                                                          : "not tried: there is no device");
        print_row("fix", result == PROBE_NO_RUNTIME ? runtime->to_install : runtime->to_find_device);
        return true;
    }
    print_row("recording", recorded && !result               ? "works"
                           : result == PROBE_CANNOT_ALLOCATE ? "FAILED: the device would not give 1 MiB"
                           : result                          ? "FAILED: the test program crashed"
                                                             : "FAILED: the allocation was not seen");
    if (result)
        print_row("fix", "check that other programs can use the device, and that it is not full or held exclusively");
    else if (!recorded && is_built)
        print_row("fix", "follow the warning above; if there is none, unset other tools' CUDA_INJECTION64_PATH and "
                         "MEMPROF_BACKENDS");
    return recorded && !result;
}

static int run(const struct command *command, int count, char **arguments) {
    if (getenv(PROBE_VARIABLE))
        return (int)probe_runtime(getenv(PROBE_VARIABLE));
    if (cli_parse(command, (const struct flag[]){{0}}, false, count, arguments).count)
        return cli_misuse(command, "doctor takes no arguments");
    struct attempt attempt;
    struct error error;
    if (!run_begin(&attempt.run, (struct run_options){0}, &error))
        return cli_fail(&error);
    puts("memprof " MEMPROF_VERSION);
    print_row("library", attempt.run.library);
    print_row("spools", launch_spool_parent(NULL));
    bool healthy = true;
    for (size_t i = 0; i < COUNT_OF(runtimes); i++)
        healthy &= examine(&runtimes[i], &attempt);
    run_end(&attempt.run);
    return healthy ? 0 : EXIT_CHECK_FAILED;
}

const struct command doctor_command = {"doctor", "", "Check what can be recorded on this machine.",
                                       "It exits with 1 if a runtime works here and cannot be recorded.", run};
