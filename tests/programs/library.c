/* Programs that use the library with no launcher. They check its answers themselves. */
#include <errno.h>
#include <memprof.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenario.h"

static struct memprof_usage first_device(void) {
    struct memprof_usage usage = {.size = sizeof usage};
    EXPECT(memprof_usage(0, &usage) == 0);
    return usage;
}

static APART void in_region(void) {
    memprof_track_alloc(0, AT(2), 30 * MIB, NULL);
    memprof_track_alloc(0, AT(3), 5 * MIB, NULL);
    memprof_track_free(0, AT(2));
}

static void region(void) {
    memprof_track_alloc(0, AT(1), 10 * MIB, NULL);
    memprof_range_push("opened before");
    EXPECT(memprof_start(NULL) == 0);
    memprof_range_push("inside");
    in_region();
    memprof_range_pop();
    memprof_range_pop();
    EXPECT(memprof_stop() == 0);
    memprof_track_free(0, AT(1));
    struct memprof_usage usage = first_device();
    EXPECT(strcmp(usage.kind, "custom") == 0 && usage.start_bytes == 10 * MIB && usage.peak_bytes == 45 * MIB);
    EXPECT(usage.growth_bytes == 5 * MIB && usage.allocs == 2 && usage.frees == 1);
    EXPECT(memprof_usage(1, &usage) == MEMPROF_ERROR_NO_DEVICE);
    if (arguments[0])
        EXPECT(memprof_snapshot(arguments[0]) == 0);
}

static void two_regions(void) {
    EXPECT(memprof_start(&(struct memprof_options){.size = sizeof(struct memprof_options), .max_entries = 4}) == 0);
    in_region();
    EXPECT(memprof_stop() == 0);
    memprof_track_free(0, AT(3));
    memprof_track_alloc(0, AT(4), 2 * MIB, NULL);
    EXPECT(memprof_start(NULL) == 0);
    memprof_track_alloc(0, AT(5), MIB, NULL);
    memprof_track_free(0, AT(4));
    EXPECT(first_device().peak_bytes == 3 * MIB && first_device().growth_bytes == -(int64_t)MIB);
    EXPECT(memprof_snapshot(arguments[0]) == 0);
}

static void reset_after_warm_up(void) {
    EXPECT(memprof_start(NULL) == 0);
    memprof_track_alloc(0, AT(9), GIB, NULL);
    memprof_track_free(0, AT(9));
    EXPECT(memprof_reset_peak() == 0);
    in_region();
    EXPECT(first_device().peak_bytes == 35 * MIB);
    EXPECT(memprof_snapshot(arguments[0]) == 0);
}

static void on_child(int number) {
    (void)number;
    _exit(97);
}

static void manners(void) {
    signal(SIGCHLD, on_child);
    errno = EDOM;
    EXPECT(memprof_stop() == MEMPROF_ERROR_STATE && strstr(memprof_last_error(), "memprof_start"));
    EXPECT(memprof_start(&(struct memprof_options){.max_entries = 5}) == MEMPROF_ERROR_ARGUMENT);
    EXPECT(memprof_start(&(struct memprof_options){sizeof(struct memprof_options), 0, "/no/such/folder"}) ==
           MEMPROF_ERROR_IO);
    EXPECT(memprof_start(NULL) == 0);
    EXPECT(memprof_start(NULL) == MEMPROF_ERROR_STATE);
    in_region();
    EXPECT(memprof_snapshot(NULL) == MEMPROF_ERROR_ARGUMENT);
    EXPECT(memprof_snapshot("/proc/no/snap.bin") == MEMPROF_ERROR_IO && strstr(memprof_last_error(), "/proc/no"));
    EXPECT(memprof_snapshot(arguments[0]) == 0);
    EXPECT(errno == EDOM);
    EXPECT(wait(NULL) < 0 && errno == ECHILD);
}

static void crash(void) {
    EXPECT(memprof_start(NULL) == 0);
    in_region();
    abort();
}

static void unsealed(void) {
    EXPECT(memprof_start(NULL) == 0);
    in_region();
    EXPECT(memprof_snapshot(arguments[0]) == MEMPROF_ERROR_IO && strstr(memprof_last_error(), "raw recording"));
}

SCENARIOS(SCENARIO(region), SCENARIO(two_regions), SCENARIO(reset_after_warm_up), SCENARIO(manners), SCENARIO(crash),
          SCENARIO(unsealed))
