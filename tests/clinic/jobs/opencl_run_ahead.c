/* The host queues every tile before the input has come, and releases each at once. The twin waits for each tile.
 * As in https://github.com/pocl/pocl/issues/812 */
#include "job.h"

static void queue_tile(stream_t queue) {
    cl_mem tile = clCreateBuffer(context, 0, 2 * MIB, NULL, NULL);
    launch(queue, tile);
    release(tile);
}

int main(int count, char **words) {
    bool waits = is_fixed(count, words);
    open_device();
    stream_t queue = new_stream();
    cl_event input_ready = clCreateUserEvent(context, NULL);
    OK(clEnqueueBarrierWithWaitList(queue, 1, &input_ready, NULL));
    if (waits)
        OK(clSetUserEventStatus(input_ready, CL_COMPLETE));
    for (int tile = 0; tile < 60; tile++) {
        queue_tile(queue);
        if (waits)
            finish(queue);
    }
    if (!waits)
        OK(clSetUserEventStatus(input_ready, CL_COMPLETE));
    finish(queue);
}
