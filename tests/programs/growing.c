/* Programs whose memory follows a parameter in a known way. Usage: growing SCENARIO VALUE [STEPS] */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <memprof.h>
#include <signal.h>
#include <unistd.h>

#include "scenario.h"

static size_t given_value(void) {
    return strtoul(arguments[0], NULL, 10);
}

/* The device has 4 GiB. Blocks are numbered from 1. */
static size_t live_bytes, sizes[1 << 20], taken;

static size_t admit(size_t size_bytes) {
    if (live_bytes + size_bytes > 4 * GIB) {
        memprof_track_failure(0, size_bytes);
        exit(1);
    }
    sizes[++taken] = size_bytes;
    live_bytes += size_bytes;
    return taken;
}

static void give(size_t block) {
    live_bytes -= sizes[block];
    memprof_track_free(0, AT(block));
}

#define SITE(name)                                                                                                     \
    APART static size_t name(size_t size_bytes) {                                                                      \
        size_t block = admit(size_bytes);                                                                              \
        memprof_track_alloc(0, AT(block), size_bytes, NULL);                                                           \
        return block;                                                                                                  \
    }

SITE(weights)
SITE(activations)
SITE(scores)
SITE(update)
SITE(extra)

/* The peak is 100 MiB, and the greater of 64 MiB and 4 MiB * value + 64 KiB * value * value. */
static void step(size_t value) {
    memprof_range_push("step");
    size_t layers[4];
    for (int i = 0; i < 4; i++)
        layers[i] = activations(value * MIB);
    give(scores(value * value * 64 * KIB));
    for (int i = 0; i < 4; i++)
        give(layers[i]);
    give(update(64 * MIB));
    memprof_range_pop();
}

APART static void train(size_t steps) {
    for (size_t i = 0; i < steps; i++)
        step(given_value());
}

static void training(void) {
    weights(100 * MIB);
    train(arguments[1] ? strtoul(arguments[1], NULL, 10) : 3);
    puts("trained");
}

/* Before its steps, it holds 1 GiB for a moment. */
static void with_a_spike(void) {
    give(extra(GIB));
    training();
}

static void with_a_branch(void) {
    if (given_value() >= 4)
        extra(200 * MIB);
    training();
}

/* From a value of 8 on, a block is four times what its law would give. */
static void with_a_late_change(void) {
    size_t value = given_value();
    extra(value * (value >= 8 ? 40 : 10) * MIB);
    training();
}

/* As if padded to the longest of its samples. */
static void ragged(void) {
    size_t value = given_value();
    extra(value * (100 + value * 37 % 61) * 100 * KIB);
    training();
}

static void unrolled(void) {
    for (size_t i = 0; i < given_value(); i++)
        extra(10 * MIB);
    training();
}

/* The second device is the emptier in small runs, and the fuller in large ones. */
static void on_two_devices(void) {
    memprof_track_alloc(1, AT(1), given_value() * 20 * MIB, NULL);
    training();
}

static void constant(void) {
    weights(100 * MIB);
}

static void leaking(void) {
    for (int i = 0; i < 40; i++) {
        step(given_value());
        extra(8 * MIB);
    }
}

static void killed(void) {
    training();
    raise(SIGKILL);
}

/* It has a helper, and goes on for a minute. With a second argument, both ignore SIGTERM. */
static void endless(void) {
    if (arguments[1])
        signal(SIGTERM, SIG_IGN);
    pid_t helper = fork();
    if (helper == 0) {
        sleep(60);
        _exit(0);
    }
    printf("processes %d %d\n", getpid(), helper);
    fflush(stdout);
    weights(100 * MIB);
    for (int i = 0; i < 3000; i++) {
        train(1);
        usleep(20000);
    }
    puts("trained");
}

/* A solver on OpenCL: two cubic grids with a halo, a face of them for each step, and a table of a fixed size. */
static void mesh(void) {
    cl_platform_id platform;
    cl_device_id device;
    EXPECT(clGetPlatformIDs(1, &platform, NULL) == CL_SUCCESS);
    EXPECT(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL) == CL_SUCCESS);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    size_t cells = given_value(), side = cells + 2, grid_bytes = side * side * side * sizeof(float);
    size_t face_bytes = cells * cells * sizeof(float);
    EXPECT(clCreateBuffer(context, 0, 3 * MIB, NULL, NULL));
    cl_mem grids[] = {clCreateBuffer(context, 0, grid_bytes, NULL, NULL),
                      clCreateBuffer(context, 0, grid_bytes, NULL, NULL)};
    for (int i = 0; i < 4; i++) {
        cl_mem face = clCreateBuffer(context, 0, face_bytes, NULL, NULL);
        EXPECT(clEnqueueCopyBuffer(queue, grids[i % 2], face, 0, 0, face_bytes, 0, NULL, NULL) == CL_SUCCESS);
        clFinish(queue);
        clReleaseMemObject(face);
    }
}

SCENARIOS(SCENARIO(training), SCENARIO(with_a_spike), SCENARIO(with_a_branch), SCENARIO(with_a_late_change),
          SCENARIO(ragged), SCENARIO(unrolled), SCENARIO(on_two_devices), SCENARIO(constant), SCENARIO(leaking),
          SCENARIO(killed), SCENARIO(endless), SCENARIO(mesh))
