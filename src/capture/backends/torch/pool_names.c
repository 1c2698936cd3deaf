#include "capture/backends/torch/pool_names.h"

#include <pthread.h>
#include <stdio.h>

#include "base/map.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map described;

struct pool_name pool_name_of(struct device_key device, struct trace_pool_id pool) {
    struct pool_name name = {TORCH_POOL};
    if (!pool.of_graph && !pool.of_program)
        return name;
    KEEP_ERRNO;
    snprintf(name.text, sizeof name.text, TORCH_POOL " private pool (%llu, %llu)", (unsigned long long)pool.of_graph,
             (unsigned long long)pool.of_program);
    uint64_t key = hash_step(hash_step((uint64_t)device.index + 1, pool.of_graph), pool.of_program);
    pthread_mutex_lock(&lock);
    if (!map_get(&described, key) && map_try_put(&described, key, true))
        recorder_describe_pool(device, name.text, OWNER_PYTORCH, 0);
    pthread_mutex_unlock(&lock);
    return name;
}

void pool_names_forked(void) {
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}
