/* A renderer's textures would fit, but another process holds most of the device. The twin gets a free one. */
#define API_CUDA 1
#include "job.h"

enum { TEXTURES = 48 };

int main(void) {
    open_device();
    stream_t stream = new_stream();
    void *textures[TEXTURES];
    for (int i = 0; i < TEXTURES; i++)
        if (cudaMalloc(&textures[i], 64 * MIB) != cudaSuccess)
            fail_for_memory();
    for (int frame = 0; frame < 100; frame++) {
        launch(stream, textures[frame % TEXTURES]);
        finish(stream);
    }
    for (int i = 0; i < TEXTURES; i++)
        release(textures[i]);
}
