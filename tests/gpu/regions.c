/* Programs that use the library's regions and operators on a runtime. */
#include <unistd.h>

#include "tests/gpu/port.h"

/* A runtime's times come from another clock, so they are a little off. */
static uint64_t time_between_launches(void) {
    usleep(2000);
    uint64_t time_ns = memprof_now_ns();
    usleep(2000);
    return time_ns;
}

/* A framework reports an operator once it has ended. Of four kernels, the middle two are the collective's. */
static void collective(void) {
    open_device();
    stream_t stream = new_stream();
    void *memory = allocate(MIB);
    OK(memprof_start(NULL));
    launch(stream, memory);
    time_between_launches();
    memprof_range_push("backward");
    memprof_range_set("Group size", "0");
    memprof_range_set("bucket", "3");
    uint64_t start_ns = time_between_launches();
    launch(stream, memory);
    uint64_t inner_start_ns = time_between_launches();
    launch(stream, memory);
    memprof_add_operator("aten::add_", inner_start_ns, memprof_now_ns(),
                         (const char *[]){"flops", "256", "Input Dims", "[[256]]", NULL});
    memprof_add_operator("record_param_comms", start_ns, memprof_now_ns(),
                         (const char *[]){"Collective name", "allreduce", "Group size", "8", NULL});
    memprof_range_pop();
    time_between_launches();
    launch(stream, memory);
    finish(stream);
    OK(memprof_stop());
    OK(memprof_snapshot("own.bin"));
}

static void many_kernels(void) {
    open_device();
    stream_t stream = new_stream();
    void *memory = allocate(MIB);
    for (size_t i = strtoul(arguments[0], NULL, 10); i > 0; i--) {
        memprof_range_push("launch");
        launch(stream, memory);
        memprof_range_pop();
        if (i % 1000 == 1)
            finish(stream);
    }
}

static APART void *first_region(stream_t stream) {
    void *weights = allocate(8 * MIB);
    OK(memprof_name_block(weights, "weights"));
    void *scratch = allocate(64 * MIB);
    EXPECT(!allocate(4096 * GIB));
    memprof_range_push("first");
    for (int i = 0; i < 5; i++)
        launch(stream, scratch);
    memprof_range_pop();
    finish(stream);
    release(scratch);
    return weights;
}

static APART void second_region(stream_t stream) {
    memprof_range_push("second");
    void *output = allocate(2 * MIB);
    launch(stream, output);
    launch(stream, output);
    finish(stream);
    release(output);
    memprof_range_pop();
}

/* Two regions, and more work after them. It prints the second's usage. */
static void two_regions(void) {
    const struct memprof_options alone = {.size = sizeof alone, .flags = MEMPROF_ALONE};
    open_device();
    stream_t stream = new_stream();
    OK(memprof_start(NULL));
    void *weights = first_region(stream);
    OK(memprof_stop());
    OK(memprof_start(&alone));
    second_region(stream);
    OK(memprof_stop());
    void *later = allocate(32 * MIB);
    launch(stream, later);
    finish(stream);
    release(weights);
    OK(memprof_snapshot("own.bin"));
    memprof_usage_t usage = {.size = sizeof usage};
    OK(memprof_usage(0, &usage));
    printf("%zu\n", (size_t)usage.peak_bytes);
    OK(memprof_start(NULL));
    OK(memprof_snapshot("all.bin"));
}

#ifdef CL_TARGET_OPENCL_VERSION
/* A kernel that one region queues waits, and runs in the next. */
static void late_kernel(void) {
    const struct memprof_options alone = {.size = sizeof alone, .flags = MEMPROF_ALONE};
    open_device();
    stream_t stream = new_stream();
    void *memory = allocate(MIB);
    cl_event gate = clCreateUserEvent(context, NULL);
    OK(clEnqueueBarrierWithWaitList(stream, 1, &gate, NULL));
    OK(memprof_start(&alone));
    launch(stream, memory);
    OK(memprof_stop());
    OK(memprof_snapshot("first.bin"));
    OK(memprof_start(&alone));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    launch(stream, memory);
    finish(stream);
    OK(memprof_stop());
    OK(memprof_snapshot("second.bin"));
}

SCENARIOS(SCENARIO(collective), SCENARIO(many_kernels), SCENARIO(two_regions), SCENARIO(late_kernel))
#else
SCENARIOS(SCENARIO(collective), SCENARIO(many_kernels), SCENARIO(two_regions))
#endif
