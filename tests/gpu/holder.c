/* Ends while it still holds one of each thing that a back end keeps notes on. It is built with AddressSanitizer. */
#include "port.h"

#ifdef G

static void hold_mapping(void) {
    static const properties_t on_device = {.type = 1, .location.type = 1};
    address_t base;
    physical_t physical;
    OK(DRIVER(MemAddressReserve)((void *)&base, 4 * MIB, 0, 0, 0));
    OK(DRIVER(MemCreate)(&physical, 4 * MIB, &on_device, 0));
    OK(DRIVER(MemMap)(base, 4 * MIB, 0, physical, 0));
}

static void hold_graph(stream_t stream) {
    void *scratch;
    G(Graph_t) graph;
    G(GraphExec_t) executable;
    OK(G(StreamBeginCapture)(stream, G(StreamCaptureModeGlobal)));
    OK(G(MallocAsync)(&scratch, MIB, stream));
    OK(G(StreamEndCapture)(stream, &graph));
    OK(G(GraphInstantiateWithFlags)(&executable, graph, 0));
}

#endif

static APART void use_device(void) {
    begin();
    stream_t stream = new_stream();
    void *memory = allocate(3 * MIB);
    fill(stream, memory, MIB);
    launch(stream, memory);
    finish(stream);
#ifdef G
    hold_mapping();
    hold_graph(stream);
#endif
#ifdef API_CUDA
    nvtxDomainRegisterStringA(nvtxDomainCreateA("domain"), "text");
#endif
}

/* Else a pointer that a call left on the stack could hide a leak. */
static APART void wipe_stack(void) {
    volatile char room[256 * KIB];
    for (size_t i = 0; i < sizeof room; i++)
        room[i] = 0;
}

/* Shows that the sanitizer looked, and that memprof hides nothing from it. */
static APART void leak(void) {
    static void *volatile latest;
    for (int i = 0; i < 10; i++)
        latest = malloc(100);
    EXPECT(latest);
}

static void hold(void) {
    leak();
    use_device();
    wipe_stack();
}

SCENARIOS(SCENARIO(hold))
