/* A solver's 60 fields do not fit at this resolution. The twin's grid is coarser. */
#define API_CUDA 1
#include "job.h"

enum { FIELDS = 60 };

int main(int count, char **words) {
    size_t field_bytes = is_fixed(count, words) ? 32 * MIB : 256 * MIB;
    open_device();
    stream_t stream = new_stream();
    void *fields[FIELDS];
    for (int i = 0; i < FIELDS; i++) {
        if (cudaMalloc(&fields[i], field_bytes) != cudaSuccess)
            fail_for_memory();
        launch(stream, fields[i]);
    }
    for (int step = 0; step < 50; step++) {
        for (int i = 0; i < FIELDS; i++)
            launch(stream, fields[i]);
        finish(stream);
    }
    for (int i = 0; i < FIELDS; i++)
        release(fields[i]);
}
