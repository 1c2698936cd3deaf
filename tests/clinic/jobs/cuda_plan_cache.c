/* A cache of plans grows with every request, and is freed tidily at the end. The twin's holds sixteen. */
#define API_CUDA 1
#include "job.h"

enum { REQUESTS = 90 };

static void *make_plan(void) {
    void *plan;
    OK(cudaMalloc(&plan, 6 * MIB));
    return plan;
}

int main(int count, char **words) {
    int slots = is_fixed(count, words) ? 16 : REQUESTS;
    open_device();
    stream_t stream = new_stream();
    void *plans[REQUESTS] = {0}, *signal;
    OK(cudaMalloc(&signal, 64 * MIB));
    for (int request = 0; request < REQUESTS; request++) {
        int slot = request % slots;
        range_push("request");
        release(plans[slot]);
        plans[slot] = make_plan();
        launch(stream, signal);
        finish(stream);
        range_pop();
    }
    for (int slot = 0; slot < slots; slot++)
        release(plans[slot]);
    release(signal);
}
