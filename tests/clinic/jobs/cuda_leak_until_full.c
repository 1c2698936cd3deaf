/* Each time step makes a new state and forgets the old one, until the device is full. The twin frees it. */
#define API_CUDA 1
#include "job.h"

static void *advance(stream_t stream) {
    void *next;
    if (cudaMalloc(&next, 64 * MIB) != cudaSuccess)
        fail_for_memory();
    launch(stream, next);
    finish(stream);
    return next;
}

int main(int count, char **words) {
    open_device();
    stream_t stream = new_stream();
    void *state = NULL;
    for (int step = 0; step < 90; step++) {
        void *next = advance(stream);
        if (is_fixed(count, words))
            release(state);
        state = next;
    }
    release(state);
}
