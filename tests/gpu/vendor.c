/* Scenarios for what CUDA and HIP have and OpenCL lacks. */
#include <dlfcn.h>
#include <time.h>

#include "port.h"

static void kinds_of_memory(void) {
    begin();
    const struct G(ChannelFormatDesc) texel = {8, 8, 8, 8, G(ChannelFormatKindUnsigned)};
    void *pitched, *managed, *pinned, *registered = aligned_alloc(4096, 3 * MIB);
    size_t pitch;
    G(Array_t) array;
    G(MipmappedArray_t) mipmap;
    OK(G(MallocPitch)(&pitched, &pitch, 1000, 1024));
    OK(G(MallocManaged)(&managed, 2 * MIB, G(MemAttachGlobal)));
    OK(G(MallocArray)(&array, &texel, 1024, 1024, 0));
    OK(G(MallocMipmappedArray)(&mipmap, &texel, (struct G(Extent)){256, 256, 0}, 3, 0));
    OK(pinned_alloc(&pinned, 5 * MIB));
    OK(G(HostRegister)(registered, 3 * MIB, 0));
    EXPECT(pinned_free(pitched) != 0); /* the wrong call, which must leave it live */
    OK(G(HostUnregister)(registered));
    OK(pinned_free(pinned));
    OK(G(FreeMipmappedArray)(mipmap));
    OK(G(FreeArray)(array));
    release(managed);
    release(NULL);
    free(registered);
    printf("%zu\n", pitch);
}

static void stream_ordered(void) {
    begin();
    stream_t stream = new_stream();
    void *first, *second, *third;
    G(MemPool_t) pool;
    OK(G(MallocAsync)(&first, 10 * MIB, stream));
    OK(G(MallocAsync)(&second, 30 * MIB, stream));
    OK(G(FreeAsync)(second, stream));
    OK(G(MemPoolCreate)(&pool, &(struct G(MemPoolProps)){.allocType = G(MemAllocationTypePinned),
                                                         .location.type = G(MemLocationTypeDevice)}));
    OK(G(MallocFromPoolAsync)(&third, MIB, pool, stream));
    OK(G(FreeAsync)(third, stream));
    finish(stream);
    OK(G(MemPoolDestroy)(pool));
}

/* Both vendors give these the number 1. */
static const properties_t on_device = {.type = 1, .location.type = 1};

static void mapped(void) {
    begin();
    address_t base;
    physical_t first, second, again;
    OK(DRIVER(MemAddressReserve)((void *)&base, 64 * MIB, 0, 0, 0));
    OK(DRIVER(MemCreate)(&first, 4 * MIB, &on_device, 0));
    OK(DRIVER(MemMap)(base, 4 * MIB, 0, first, 0));
    OK(DRIVER(MemRelease)(first)); /* still mapped, so still there */
    OK(DRIVER(MemCreate)(&second, 8 * MIB, &on_device, 0));
    OK(DRIVER(MemMap)(base + 4 * MIB, 8 * MIB, 0, second, 0));
    OK(DRIVER(MemRetainAllocationHandle)(&again, (void *)(base + 4 * MIB)));
    OK(DRIVER(MemRelease)(second));
    OK(DRIVER(MemUnmap)(base, 12 * MIB)); /* the second has a handle left */
}

static void graphs(void) {
    begin();
    stream_t stream = new_stream();
    void *scratch, *result;
    G(Graph_t) graph;
    G(GraphExec_t) executable;
    OK(G(StreamBeginCapture)(stream, G(StreamCaptureModeGlobal)));
    OK(G(MallocAsync)(&scratch, 16 * MIB, stream));
    OK(G(MallocAsync)(&result, 2 * MIB, stream));
    launch(stream, scratch);
    launch(stream, result);
    OK(G(FreeAsync)(scratch, stream));
    OK(G(StreamEndCapture)(stream, &graph));
    OK(G(GraphInstantiateWithFlags)(&executable, graph, G(GraphInstantiateFlagAutoFreeOnLaunch)));
    for (int i = 0; i < 3; i++)
        OK(G(GraphLaunch)(executable, stream));
    finish(stream);
    OK(G(GraphExecDestroy)(executable));
    release(result);
    OK(G(DeviceGraphMemTrim)(0));
}

static void two_devices_and_a_reset(void) {
    begin();
    void *first = allocate(3 * MIB), *ordered;
    OK(G(SetDevice)(1));
    stream_t stream = new_stream();
    void *second = allocate(5 * MIB);
    EXPECT(allocate(7 * MIB));
    OK(G(MallocAsync)(&ordered, MIB, stream));
    OK(G(MemcpyAsync)(second, first, MIB, G(MemcpyDeviceToDevice), stream));
    finish(stream);
    release(first); /* from the other device */
    OK(G(DeviceReset)());
}

static void marks(void) {
    begin();
#ifdef API_CUDA
    nvtxDomainHandle_t domain = nvtxDomainCreateA("NCCL");
    nvtxEventAttributes_t event = {NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                   .messageType = NVTX_MESSAGE_TYPE_REGISTERED,
                                   .message.registered = nvtxDomainRegisterStringA(domain, "gather")};
    nvtxRangeId_t id = nvtxRangeStartW(L"époque");
    nvtxDomainRangePushEx(domain, &event);
    nvtxRangePushA("overlaps");
    nvtxDomainRangePop(domain);
    nvtxMarkA("here");
#else
    uint64_t id = roctxRangeStartA("époque");
    roctxRangePushA("NCCL:gather");
    roctxRangePop();
    roctxRangePushA("overlaps");
    roctxMarkA("here");
#endif
    release(allocate(MIB));
    range_pop();
    release(allocate(2 * MIB));
#ifdef API_CUDA
    nvtxRangeEnd(id);
#else
    roctxRangeStop(id);
#endif
    release(allocate(3 * MIB));
}

/* Simulated runtimes only. Reads lines of `alloc ID BYTES`, `free ID`, `kernel NS NAME`, `copy NS` and `fill NS`. */
static void replay(void) {
    static void *blocks[4096];
    static char line[8192];
    begin();
    uint64_t *duration_ns = dlsym(RTLD_DEFAULT, "sim_duration_ns");
    stream_t stream = new_stream();
    while (fgets(line, sizeof line, stdin)) {
        char *rest;
        line[strcspn(line, "\n")] = '\0';
        uint64_t number = *duration_ns = strtoull(strchr(line, ' '), &rest, 10);
        if (line[0] == 'a') {
            EXPECT(blocks[number] = allocate(strtoull(rest, NULL, 10)));
        } else if (line[0] == 'k') {
            kernel = load_kernel(rest + 1);
            launch(stream, blocks[0]);
        } else if (line[0] == 'c') {
            upload(stream, (void *)(UINT64_C(1) << 44), line, 1);
        } else if (line[1] == 'i') {
            fill(stream, blocks[0], 1);
        } else {
            release(blocks[number]);
        }
    }
    finish(stream);
}

/* PAIRS, and with a second argument through the library's own calls too. Prints nanoseconds for each event. */
static void timed(void) {
    begin();
    void (*track_alloc)(int, const void *, size_t, const void *) =
        (__typeof__(track_alloc))dlsym(RTLD_DEFAULT, "memprof_track_alloc");
    void (*track_free)(int, const void *) = (__typeof__(track_free))dlsym(RTLD_DEFAULT, "memprof_track_free");
    long pairs = strtol(arguments[0], NULL, 10);
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (long i = 0; i < pairs; i++) {
        void *memory = allocate(4096);
        if (arguments[1]) {
            track_alloc(0, memory, 4096, NULL);
            track_free(0, memory);
        }
        release(memory);
    }
    clock_gettime(CLOCK_MONOTONIC, &end);
    printf("result %f\n",
           ((double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec)) / 2 / (double)pairs);
}

SCENARIOS(SCENARIO(kinds_of_memory), SCENARIO(stream_ordered), SCENARIO(mapped), SCENARIO(graphs),
          SCENARIO(two_devices_and_a_reset), SCENARIO(marks), SCENARIO(replay), SCENARIO(timed))
