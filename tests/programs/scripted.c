/* Makes the calls that its input lists, and prints the time after each. A line is `verb name device address size`. */
#include <memprof.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "apart.h"

/* The empty statement keeps the call from becoming a jump, which would leave no frame. */
#define SITE(name)                                                                                                     \
    APART static void name(int device, const void *address, size_t size) {                                             \
        memprof_track_alloc(device, address, size, NULL);                                                              \
        __asm__ volatile("");                                                                                          \
    }

SITE(site0)
SITE(site1)
SITE(site2)
SITE(site3)

static void (*const sites[])(int, const void *, size_t) = {site0, site1, site2, site3};

static bool is(const char *verb, const char *word) {
    return strcmp(verb, word) == 0;
}

/* Gives 0, or an error. */
static int call(const char *verb, const char *name, int device, const void *address, size_t size) {
    if (is(verb, "alloc"))
        sites[strtoul(name, NULL, 10)](device, address, size);
    else if (is(verb, "free"))
        memprof_track_free(device, address);
    else if (is(verb, "grow"))
        memprof_pool_add_segment(name, device, address, size);
    else if (is(verb, "shrink"))
        memprof_pool_remove_segment(device, address);
    else if (is(verb, "fail"))
        memprof_track_failure(device, size);
    else if (is(verb, "push"))
        memprof_range_push(name);
    else if (is(verb, "pop"))
        memprof_range_pop();
    else if (is(verb, "reset"))
        return memprof_reset_peak();
    else if (is(verb, "start"))
        return memprof_start(&(struct memprof_options){.size = sizeof(struct memprof_options), .max_entries = size});
    else if (is(verb, "stop"))
        return memprof_stop();
    else if (is(verb, "snapshot"))
        return memprof_snapshot(name);
    else
        return MEMPROF_ERROR_ARGUMENT;
    return 0;
}

int main(void) {
    char verb[16], name[256], device[32], address[32], size[32];
    /* A test may wait for a call's line before it sends a signal. */
    setvbuf(stdout, NULL, _IOLBF, 0);
    uint64_t first_ns = memprof_now_ns();
    while (scanf("%15s %255s %31s %31s %31s", verb, name, device, address, size) == 5) {
        /* This span shows where the printed times start, on the recording's clock. */
        if (is(verb, "clock")) {
            memprof_add_span("clock", "zero", first_ns, first_ns);
        } else if (call(verb, name, (int)strtol(device, NULL, 10), (const void *)strtoul(address, NULL, 10),
                        strtoul(size, NULL, 10))) {
            fprintf(stderr, "%s: %s\n", verb, memprof_last_error());
            return 1;
        }
        printf("%llu\n", (unsigned long long)(memprof_now_ns() - first_ns));
    }
    return 0;
}
