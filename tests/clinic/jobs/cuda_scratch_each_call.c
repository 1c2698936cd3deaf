/* A reduction takes its scratch space from the driver in every call. The twin takes it once. */
#define API_CUDA 1
#include "job.h"

static void reduce(stream_t stream, void *lent_scratch) {
    void *scratch = lent_scratch;
    if (!lent_scratch)
        OK(cudaMalloc(&scratch, 16 * MIB));
    launch(stream, scratch);
    if (!lent_scratch)
        release(scratch);
}

int main(int count, char **words) {
    open_device();
    stream_t stream = new_stream();
    void *scratch = NULL;
    if (is_fixed(count, words))
        OK(cudaMalloc(&scratch, 16 * MIB));
    for (int call = 0; call < 1500; call++)
        reduce(stream, scratch);
    finish(stream);
    release(scratch);
}
