/* Steps 20 ms apart. Step n, from 0, makes and frees a block of 1000 + n bytes, so a trace tells which steps it holds.
 */
#include <memprof.h>
#include <unistd.h>

#include "scenario.h"

static void play(size_t steps) {
    static char weights, scratch;
    memprof_track_alloc(0, &weights, MIB, NULL);
    printf("%d\n", getpid());
    fflush(stdout);
    for (size_t step = 0; step < steps; step++) {
        memprof_range_push("step");
        memprof_track_alloc(0, &scratch, 1000 + step, NULL); /* the scratch */
        uint64_t start_ns = memprof_now_ns();
        usleep(20000);
        memprof_add_span("network", "send", start_ns, memprof_now_ns());
        memprof_track_free(0, &scratch);
        memprof_range_pop();
    }
}

static void loop(void) {
    play(strtoul(arguments[0], NULL, 10));
}

static void region(void) {
    if (memprof_start(NULL) != 0) {
        fputs(memprof_last_error(), stderr);
        exit(1);
    }
    loop();
    EXPECT(memprof_stop() == 0);
    EXPECT(memprof_snapshot("snap.bin") == 0);
}

SCENARIOS(SCENARIO(loop), SCENARIO(region))
