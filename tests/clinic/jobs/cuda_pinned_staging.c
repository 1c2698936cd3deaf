/* Each upload pins a new staging buffer on the host, and never frees it. The twin does. */
#define API_CUDA 1
#include "job.h"

static void send_batch(stream_t stream, void *batch, bool frees) {
    void *staging;
    OK(cudaHostAlloc(&staging, MIB, 0));
    upload(stream, batch, staging, MIB);
    launch(stream, batch);
    finish(stream);
    if (frees)
        OK(cudaFreeHost(staging));
}

int main(int count, char **words) {
    open_device();
    stream_t stream = new_stream();
    void *batch;
    OK(cudaMalloc(&batch, MIB));
    for (int step = 0; step < 70; step++)
        send_batch(stream, batch, is_fixed(count, words));
    release(batch);
}
