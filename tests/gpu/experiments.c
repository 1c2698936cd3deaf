/* CUDA programs that press on the weak places of tracing: a busy GPU, open captures, resets, forks and exits. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/wait.h>
#include <unistd.h>

#include "port.h"

static const char spin_code[] = ".version 7.0\n"
                                ".target sm_52\n"
                                ".address_size 64\n"
                                ".visible .entry spin(.param .u64 duration_ns) {\n"
                                "    .reg .u64 %end, %now;\n"
                                "    .reg .pred %early;\n"
                                "    ld.param.u64 %end, [duration_ns];\n"
                                "    mov.u64 %now, %globaltimer;\n"
                                "    add.u64 %end, %end, %now;\n"
                                "again:\n"
                                "    mov.u64 %now, %globaltimer;\n"
                                "    setp.lt.u64 %early, %now, %end;\n"
                                "    @%early bra again;\n"
                                "    ret;\n"
                                "}\n";

static long argument(size_t index) {
    return strtol(arguments[index], NULL, 10);
}

/* The simulated GPU runs nothing, and must be told how long its next piece of work takes. */
static void simulate_duration(uint64_t duration_ns) {
    uint64_t *simulated_ns = dlsym(RTLD_DEFAULT, "sim_duration_ns");
    if (simulated_ns)
        *simulated_ns = duration_ns;
}

static function_t load_spin(void) {
    CUmodule module;
    function_t function;
    OK(cuModuleLoadData(&module, spin_code));
    OK(cuModuleGetFunction(&function, module, "spin"));
    return function;
}

static void keep_gpu_busy(function_t spin, stream_t stream, long duration_ms) {
    uint64_t duration_ns = (uint64_t)duration_ms * 1000000;
    simulate_duration(duration_ns);
    OK(cuLaunchKernel(spin, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){&duration_ns}, NULL));
}

/* Each launch comes with a call that queues nothing, as a framework's do. */
static void launch_empty(stream_t stream, long count) {
    void *nothing = NULL;
    simulate_duration(1000);
    for (long i = 0; i < count; i++) {
        OK(cudaGetDevice(&(int){0}));
        launch(stream, nothing);
    }
}

static void pause_ms(long duration_ms) {
    usleep((useconds_t)duration_ms * 1000);
}

static size_t free_bytes(void) {
    size_t available, total;
    OK(cudaMemGetInfo(&available, &total));
    return available;
}

/* COUNT */
static void many_kernels(void) {
    begin();
    stream_t stream = new_stream();
    EXPECT(allocate(MIB));
    launch_empty(stream, argument(0));
    finish(stream);
}

/* COUNT, with a wait after each, so that each starts as soon as it can. */
static void lone_kernels(void) {
    begin();
    stream_t stream = new_stream();
    for (long i = 0; i < argument(0); i++) {
        launch_empty(stream, 1);
        finish(stream);
        pause_ms(1);
    }
}

/* COUNT short kernels and then one of MILLISECONDS, which is still running at the end. */
static void ends_while_busy(void) {
    begin();
    function_t spin = load_spin();
    stream_t stream = new_stream();
    launch_empty(stream, argument(0));
    keep_gpu_busy(spin, stream, argument(1));
}

/* Ten kernels while the GPU is idle, and ten more in a buffer with one that never gets to end. */
static void killed_while_busy(void) {
    begin();
    function_t spin = load_spin();
    stream_t stream = new_stream();
    EXPECT(allocate(MIB));
    launch_empty(stream, 10);
    finish(stream);
    pause_ms(1000);
    launch_empty(stream, 10);
    keep_gpu_busy(spin, stream, 3000);
    pause_ms(1500);
    raise(SIGKILL);
}

/* COUNT steps of 100 kernels, with MILLISECONDS between them. */
static void steps(void) {
    begin();
    stream_t stream = new_stream();
    EXPECT(allocate(MIB));
    for (long step = 0; step < argument(0); step++) {
        range_push("step");
        launch_empty(stream, 100);
        finish(stream);
        range_pop();
        pause_ms(argument(1));
    }
}

/* COUNT blocks of 128 MiB, one after another. */
static void large_blocks(void) {
    begin();
    for (long i = 0; i < argument(0); i++)
        release(allocate(128 * MIB));
}

static bool churn_once(stream_t stream) {
    void *memory;
    return cudaMallocAsync(&memory, 128 * MIB, stream) == 0 && cudaFreeAsync(memory, stream) == 0;
}

/* The same from a stream's pool. */
static void large_ordered_blocks(void) {
    begin();
    stream_t stream = new_stream();
    for (long i = 0; i < argument(0); i++)
        EXPECT(churn_once(stream));
}

/* Two allocations that are asked for alike, and come from different pools. */
static void pool_is_replaced(void) {
    begin();
    stream_t stream = new_stream();
    void *first, *second;
    cudaMemPool_t pool;
    struct cudaMemPoolProps properties = {.allocType = cudaMemAllocationTypePinned,
                                          .location.type = cudaMemLocationTypeDevice};
    OK(cudaMallocAsync(&first, MIB, stream));
    OK(cudaMemPoolCreate(&pool, &properties));
    OK(cudaDeviceSetMemPool(0, pool));
    OK(cudaMallocAsync(&second, MIB, stream));
}

/* Gives whether the capture survived all that `meanwhile` did. */
static bool capture_during(stream_t stream, void (*meanwhile)(void)) {
    cudaGraph_t graph;
    void *nothing = NULL;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    launch(stream, nothing);
    meanwhile();
    bool survived = cudaStreamEndCapture(stream, &graph) == 0;
    cudaGetLastError();
    return survived;
}

static struct {
    stream_t streams[4];
    long rounds;
    bool is_relaxed;
    atomic_long done;
} churn;

static void *churn_on(void *stream) {
    enum cudaStreamCaptureMode mode = churn.is_relaxed ? cudaStreamCaptureModeRelaxed : cudaStreamCaptureModeGlobal;
    OK(cudaSetDevice(0));
    OK(cudaThreadExchangeStreamCaptureMode(&mode));
    for (long i = 0; i < churn.rounds; i++)
        churn.done += churn_once(stream);
    return NULL;
}

static void churn_in_threads(void) {
    pthread_t threads[4];
    for (size_t i = 0; i < 4; i++)
        OK(pthread_create(&threads[i], NULL, churn_on, churn.streams[i]));
    for (size_t i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
}

/* ROUNDS in each of four threads, first in the default capture mode and then in the relaxed one. A driver may refuse
 * the first, so what happened is printed, to be compared with an unrecorded run. */
static void allocations_beside_capture(void) {
    begin();
    churn.rounds = argument(0);
    for (size_t i = 0; i < 4; i++)
        churn.streams[i] = new_stream();
    for (int is_relaxed = 0; is_relaxed <= 1; is_relaxed++) {
        churn.is_relaxed = is_relaxed;
        bool survived = capture_during(new_stream(), churn_in_threads);
        printf("%s mode: the capture %s\n", is_relaxed ? "relaxed" : "default", survived ? "survived" : "failed");
    }
    OK(cudaDeviceSynchronize());
    printf("%ld\n", (long)churn.done);
}

static void wait_a_second(void) {
    pause_ms(1000);
}

/* Several polls fall inside the capture, with records waiting for them. */
static void capture_held_open(void) {
    begin();
    stream_t other = new_stream();
    launch_empty(other, 100);
    EXPECT(capture_during(new_stream(), wait_a_second));
    finish(other);
}

/* COUNT */
static void resets(void) {
    begin();
    for (long i = 0; i < argument(0); i++) {
        EXPECT(allocate(8 * MIB));
        stream_t stream = new_stream();
        launch_empty(stream, 10);
        finish(stream);
        OK(cudaDeviceReset());
        open_device();
    }
}

/* COUNT workers that never touch the GPU, and end in both ways, while the parent goes on launching. */
static void forks(void) {
    begin();
    stream_t stream = new_stream();
    EXPECT(allocate(MIB));
    for (long i = 0; i < argument(0); i++) {
        launch_empty(stream, 100);
        pid_t worker = fork();
        EXPECT(worker >= 0);
        if (!worker) {
            range_push("load");
            range_pop();
            (i % 2 ? exit : _exit)(0);
        }
        int status;
        EXPECT(waitpid(worker, &status, 0) == worker && status == 0);
        pause_ms(20);
    }
    finish(stream);
}

/* A graph of NODES kernels, launched COUNT times. Prints the free bytes after the first launch and the last. */
static void graph_kernels(void) {
    begin();
    stream_t stream = new_stream();
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    launch_empty(stream, argument(0));
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphInstantiateWithFlags(&executable, graph, 0));
    OK(cudaGraphLaunch(executable, stream));
    finish(stream);
    size_t at_first = free_bytes();
    for (long i = 1; i < argument(1); i++)
        OK(cudaGraphLaunch(executable, stream));
    finish(stream);
    size_t at_last = free_bytes();
    printf("%zu %zu\n", at_first, at_last);
}

/* Prints whether XLA would take its domain as the sign to annotate everything, and whether another gets one. */
static void domains(void) {
    begin();
    printf("%d %d\n", nvtxDomainCreateA("TSL") != NULL, nvtxDomainCreateA("NCCL") != NULL);
}

SCENARIOS(SCENARIO(many_kernels), SCENARIO(lone_kernels), SCENARIO(ends_while_busy), SCENARIO(killed_while_busy),
          SCENARIO(steps), SCENARIO(large_blocks), SCENARIO(large_ordered_blocks), SCENARIO(pool_is_replaced),
          SCENARIO(allocations_beside_capture), SCENARIO(capture_held_open), SCENARIO(resets), SCENARIO(forks),
          SCENARIO(graph_kernels), SCENARIO(domains))
