/* A filter needs three copies of each image, and image 25 is far larger than the others. The twin tiles it. */
#define API_HIP 1
#include "job.h"

static void filter(stream_t stream, size_t image_bytes) {
    void *copies[3];
    for (int i = 0; i < 3; i++) {
        if (hipMalloc(&copies[i], image_bytes) != hipSuccess)
            fail_for_memory();
        launch(stream, copies[i]);
    }
    finish(stream);
    for (int i = 0; i < 3; i++)
        release(copies[i]);
}

int main(int count, char **words) {
    open_device();
    stream_t stream = new_stream();
    for (size_t image = 0; image < 28; image++) {
        size_t image_bytes = image == 24 ? 1600 * MIB : (40 + image * 7 % 30) * MIB;
        size_t tiles = image == 24 && is_fixed(count, words) ? 4 : 1;
        for (size_t tile = 0; tile < tiles; tile++)
            filter(stream, image_bytes / tiles);
    }
}
