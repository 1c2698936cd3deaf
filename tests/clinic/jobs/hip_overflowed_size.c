/* A count of cells wraps around in 32 bits, and becomes a size of exabytes. The twin counts in 64 bits. */
#define API_HIP 1
#include "job.h"

int main(int count, char **words) {
    open_device();
    stream_t stream = new_stream();
    for (size_t side = 100; side <= 1300; side += 50) {
        size_t cells = side * side * side;
        size_t size_bytes = is_fixed(count, words) ? cells : (size_t)(int32_t)cells;
        void *volume;
        if (hipMalloc(&volume, size_bytes) != hipSuccess)
            fail_for_memory();
        launch(stream, volume);
        finish(stream);
        release(volume);
    }
}
