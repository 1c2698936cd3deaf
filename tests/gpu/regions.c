/* Programs that use the library's regions and operators on a runtime. */
#include "tests/gpu/port.h"

/* A framework reports an operator once it has ended. Of four kernels, the middle two are the collective's. */
static void collective(void) {
    open_device();
    stream_t stream = new_stream();
    void *memory = allocate(MIB);
    OK(memprof_start(NULL));
    launch(stream, memory);
    memprof_range_push("backward");
    memprof_range_set("Group size", "0");
    memprof_range_set("bucket", "3");
    uint64_t start_ns = memprof_now_ns();
    launch(stream, memory);
    uint64_t inner_start_ns = memprof_now_ns();
    launch(stream, memory);
    memprof_add_operator("aten::add_", inner_start_ns, memprof_now_ns(),
                         (const char *[]){"flops", "256", "Input Dims", "[[256]]", NULL});
    memprof_add_operator("record_param_comms", start_ns, memprof_now_ns(),
                         (const char *[]){"Collective name", "allreduce", "Group size", "8", NULL});
    memprof_range_pop();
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

SCENARIOS(SCENARIO(collective), SCENARIO(many_kernels))
