/* Each frame's buffer is released, but its sub-buffer is not, and keeps it alive. The twin releases both. */
#include "job.h"

static void process_frame(stream_t queue, bool releases_header) {
    cl_mem frame = clCreateBuffer(context, 0, 2 * MIB, NULL, NULL);
    cl_mem header = clCreateSubBuffer(frame, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){0, KIB}, NULL);
    launch(queue, frame);
    finish(queue);
    if (releases_header)
        release(header);
    release(frame);
}

int main(int count, char **words) {
    open_device();
    stream_t queue = new_stream();
    for (int frame = 0; frame < 60; frame++)
        process_frame(queue, is_fixed(count, words));
}
