/* A custom pool: one large buffer from the driver, handed out in pieces. memprof shows the buffer as reserved and the
 * pieces as in use, and counts no byte twice.
 *
 *     memprof record build/samples/pool
 */
#include <memprof.h>

#include "device.h"

#define POOL_BYTES (64 * MIB)

struct pool {
    cl_mem buffer;
    const char *base; /* the buffer's address, as memprof knows it */
    size_t used;
};

static struct pool pool_open(const struct device *device) {
    struct pool pool = {0};
    memprof_pool_grow_begin("frame pool");
    pool.buffer = clCreateBuffer(device->context, CL_MEM_READ_WRITE, POOL_BYTES, NULL, NULL);
    pool.base = memprof_pool_grow_end();
    return pool;
}

/* Gives the piece's offset in the buffer. */
static size_t pool_take(struct pool *pool, size_t bytes) {
    size_t offset = pool->used;
    if (bytes > POOL_BYTES - offset) {
        memprof_track_failure(0, bytes);
        exit(1);
    }
    pool->used += bytes;
    memprof_track_alloc(0, pool->base + offset, bytes, NULL);
    return offset;
}

/* Pieces go back in the reverse order. */
static void pool_give(struct pool *pool, size_t offset) {
    memprof_track_free(0, pool->base + offset);
    pool->used = offset;
}

int main(void) {
    struct device device = open_device("kernel void unused(void) {}");
    struct pool pool = pool_open(&device);
    size_t scene = pool_take(&pool, 10 * MIB);
    for (size_t frame = 1; frame <= 8; frame++) {
        const float black = 0;
        size_t image = pool_take(&pool, frame * 4 * MIB);
        check(
            clEnqueueFillBuffer(device.queue, pool.buffer, &black, sizeof black, image, frame * 4 * MIB, 0, NULL, NULL),
            "clearing");
        check(clFinish(device.queue), "clearing");
        pool_give(&pool, image);
    }
    pool_give(&pool, scene);
    clReleaseMemObject(pool.buffer);
    return 0;
}
