/* Rank 0 gathers the whole mesh on its device, to write it out. In the twin, each rank writes its own part. */
#define API_CUDA 1
#include "job.h"

static void write_mesh(stream_t stream, size_t size_bytes) {
    void *mesh;
    OK(cudaMalloc(&mesh, size_bytes));
    launch(stream, mesh);
    finish(stream);
    release(mesh);
}

int main(int count, char **words) {
    const char *rank = getenv("RANK");
    EXPECT(rank);
    open_device();
    stream_t stream = new_stream();
    void *part;
    OK(cudaMalloc(&part, 256 * MIB));
    for (int step = 0; step < 30; step++) {
        launch(stream, part);
        write_mesh(stream, strcmp(rank, "0") == 0 && !is_fixed(count, words) ? 1024 * MIB : 256 * MIB);
    }
    release(part);
}
