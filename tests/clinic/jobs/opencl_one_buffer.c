/* A table fits the device, but not the limit on one buffer. The twin splits it in two. */
#include "job.h"

int main(int count, char **words) {
    open_device();
    stream_t queue = new_stream();
    for (int pass = 0; pass < 20; pass++) {
        cl_mem sample = clCreateBuffer(context, 0, MIB, NULL, NULL);
        launch(queue, sample);
        finish(queue);
        release(sample);
    }
    /* The clinic gives PoCL 1 GiB, of which one buffer may have a quarter. */
    size_t parts = is_fixed(count, words) ? 2 : 1;
    cl_mem table[2];
    for (size_t i = 0; i < parts; i++) {
        table[i] = clCreateBuffer(context, 0, 320 * MIB / parts, NULL, NULL);
        if (!table[i])
            fail_for_memory();
    }
    for (size_t i = 0; i < parts; i++)
        release(table[i]);
}
