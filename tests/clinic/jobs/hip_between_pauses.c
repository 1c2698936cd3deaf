/* A short loop leaks between a long wait for input and a long wait for the disk. The twin frees its residuals. */
#define API_HIP 1
#include <unistd.h>

#include "job.h"

static void iterate(stream_t stream, bool frees) {
    void *residual;
    OK(hipMalloc(&residual, 4 * MIB));
    launch(stream, residual);
    finish(stream);
    if (frees)
        release(residual);
}

int main(int count, char **words) {
    open_device();
    stream_t stream = new_stream();
    void *matrix, *result;
    OK(hipMalloc(&matrix, 512 * MIB));
    usleep(400000);
    for (int step = 0; step < 80; step++)
        iterate(stream, is_fixed(count, words));
    usleep(400000);
    OK(hipMalloc(&result, 16 * MIB));
    launch(stream, result);
    finish(stream);
    release(result);
    release(matrix);
}
