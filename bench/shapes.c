/* shapes NAME COUNT: histories that would take quadratic time in a recorder or an analysis that scans or sorts by
 * insertion. */
#include <memprof.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SEGMENT_BYTES ((size_t)1 << 21)
#define BLOCK_BYTES ((size_t)1 << 12)
#define FAR_ADDRESS ((size_t)1 << 50)

static const void *segment_at(size_t number) {
    return (const void *)((number + 1) * SEGMENT_BYTES);
}

static void add_used_segment(const char *pool, size_t number) {
    memprof_pool_add_segment(pool, 0, segment_at(number), SEGMENT_BYTES);
    memprof_track_alloc(0, segment_at(number), BLOCK_BYTES, NULL);
}

static void add_plain_block(size_t number) {
    memprof_track_alloc(0, (const void *)(FAR_ADDRESS + number * BLOCK_BYTES), BLOCK_BYTES, NULL);
}

static void failures(size_t count) {
    for (size_t i = 0; i < count; i++) {
        add_plain_block(i);
        memprof_track_failure(0, SEGMENT_BYTES);
    }
}

static void arena(size_t count) {
    for (size_t i = 0; i < count; i++)
        add_plain_block(i);
    for (size_t i = 0; i < count; i++) {
        add_used_segment("arena", 0);
        memprof_pool_remove_segment(0, segment_at(0));
    }
}

static void downwards(size_t count) {
    for (size_t i = count; i > 0; i--)
        add_used_segment("pool", i - 1);
}

static void upwards(size_t count) {
    for (size_t i = 0; i < count; i++)
        add_used_segment("pool", i);
    for (size_t i = 0; i < count; i++)
        memprof_pool_remove_segment(0, segment_at(i));
}

/* Steps of a prime that does not divide the count reach each number once. */
static void scattered(size_t count) {
    for (size_t i = 0; i < count; i++)
        add_used_segment("pool", i * 15485863 % count);
    memprof_track_failure(0, SEGMENT_BYTES);
    for (size_t i = 0; i < count; i++)
        memprof_pool_remove_segment(0, segment_at(i * 32452843 % count));
}

static void one_segment(size_t count) {
    const char *start = segment_at(0);
    memprof_pool_add_segment("pool", 0, start, 2 * count * BLOCK_BYTES);
    for (size_t i = count; i > 0; i--)
        memprof_track_alloc(0, start + 2 * (i - 1) * BLOCK_BYTES, BLOCK_BYTES, NULL);
    memprof_track_failure(0, SEGMENT_BYTES);
}

static void pools(size_t count) {
    for (size_t i = 0; i < count; i++) {
        char name[48];
        snprintf(name, sizeof name, "pool %zu", i);
        add_used_segment(name, i);
    }
}

static void range_names(size_t count) {
    for (size_t i = 0; i < count; i++) {
        char name[48];
        snprintf(name, sizeof name, "request %zu done", i);
        memprof_range_push(name);
        add_plain_block(i);
        memprof_range_pop();
    }
}

static const struct {
    const char *name;
    void (*make)(size_t count);
} shapes[] = {
    {"failures", failures},   {"arena", arena},
    {"downwards", downwards}, {"upwards", upwards},
    {"scattered", scattered}, {"one_segment", one_segment},
    {"pools", pools},         {"range_names", range_names},
};

int main(int count, char **arguments) {
    for (size_t i = 0; count == 3 && i < sizeof shapes / sizeof *shapes; i++) {
        if (strcmp(arguments[1], shapes[i].name) == 0) {
            shapes[i].make(strtoul(arguments[2], NULL, 10));
            return 0;
        }
    }
    fputs("usage: shapes NAME COUNT\n", stderr);
    return 2;
}
