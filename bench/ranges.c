/* A range pushed and popped while nothing is being recorded. Prints nanoseconds for each pair. */
#include <memprof.h>
#include <stdio.h>

int main(void) {
    enum { PAIRS = 100000000 };
    uint64_t start_ns = memprof_now_ns();
    for (int i = 0; i < PAIRS; i++) {
        memprof_range_push("forward");
        memprof_range_pop();
    }
    printf("result %f\n", (double)(memprof_now_ns() - start_ns) / PAIRS);
    return 0;
}
