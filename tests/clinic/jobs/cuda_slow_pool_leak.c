/* A long run on a stream-ordered pool loses one small block in every hundred steps. The twin frees it. */
#define API_CUDA 1
#include "job.h"

static void log_energy(stream_t stream, bool frees) {
    void *sums;
    OK(cudaMallocAsync(&sums, 512 * KIB, stream));
    launch(stream, sums);
    if (frees)
        OK(cudaFreeAsync(sums, stream));
}

int main(int count, char **words) {
    open_device();
    stream_t stream = new_stream();
    cudaMemPool_t pool;
    OK(cudaDeviceGetDefaultMemPool(&pool, 0));
    OK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &(uint64_t){UINT64_MAX}));
    for (int step = 0; step < 8000; step++) {
        void *forces;
        OK(cudaMallocAsync(&forces, 48 * MIB, stream));
        launch(stream, forces);
        if (step % 100 == 0)
            log_energy(stream, is_fixed(count, words));
        OK(cudaFreeAsync(forces, stream));
    }
    finish(stream);
}
