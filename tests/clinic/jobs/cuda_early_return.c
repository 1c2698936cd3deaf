/* Every fourth request is refused by an early return that skips the free. The twin frees on both paths. */
#define API_CUDA 1
#include "job.h"

static bool handle_request(stream_t stream, int number, bool always_frees) {
    void *payload;
    OK(cudaMalloc(&payload, 8 * MIB));
    launch(stream, payload);
    finish(stream);
    bool is_valid = number % 4 != 3;
    if (!is_valid && !always_frees)
        return false;
    release(payload);
    return is_valid;
}

int main(int count, char **words) {
    open_device();
    stream_t stream = new_stream();
    for (int number = 0; number < 96; number++)
        handle_request(stream, number, is_fixed(count, words));
}
