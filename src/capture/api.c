/* The public calls: check the arguments, keep errno, and hand over. */
#pragma GCC visibility push(default)
#include "memprof.h"
#pragma GCC visibility pop

#include <errno.h>
#include <stdio.h>

#include "base/clock.h"
#include "capture/backends.h"
#include "capture/process.h"
#include "capture/recorder/memory.h"
#include "capture/recorder/tables/windows.h"
#include "capture/recorder/thread.h"
#include "capture/seal.h"
#include "capture/session.h"
#include "capture/sources.h"

/* A call that can fail. */
struct call {
    int saved_errno;
    struct error error;
};

static void begin(struct call *call) {
    call->saved_errno = errno;
    process_init();
}

static int finish(const struct call *call, int result) {
    struct workspace *workspace = result ? thread_workspace() : NULL;
    if (workspace)
        workspace->error = call->error;
    errno = call->saved_errno;
    return result;
}

static int reject(struct call *call, const char *reason) {
    error_set(&call->error, "%s", reason);
    return finish(call, MEMPROF_ERROR_ARGUMENT);
}

const char *memprof_last_error(void) {
    return this_thread.workspace ? this_thread.workspace->error.text : "";
}

int memprof_start(const struct memprof_options *options) {
    struct call call;
    begin(&call);
    struct memprof_options known = {0};
    if (options)
        memcpy(&known, options, LESSER(options->size, sizeof known));
    /* All zeroes means the defaults; values with no size would be ignored in silence. */
    bool lacks_size = options && options->size < sizeof options->size + sizeof options->max_entries;
    if (lacks_size && (options->size || options->max_entries || options->spool_dir))
        return reject(&call, "set the size member of struct memprof_options to its sizeof");
    if (known.flags & ~(uint64_t)(MEMPROF_ALONE | MEMPROF_HOLDERS))
        return reject(&call, "the flags of struct memprof_options have one that this release does not know");
    return finish(&call, session_start(&known, &call.error));
}

int memprof_stop(void) {
    struct call call;
    begin(&call);
    return finish(&call, session_stop(&call.error));
}

int memprof_snapshot(const char *path) {
    struct call call;
    begin(&call);
    if (!path || !*path)
        return reject(&call, "memprof_snapshot needs a path");
    return finish(&call, seal_as(SEAL_SNAPSHOT, path, &call.error) ? 0 : MEMPROF_ERROR_IO);
}

int memprof_reset_peak(void) {
    struct call call;
    begin(&call);
    return finish(&call, session_reset_peak(&call.error));
}

int memprof_usage(int nth, struct memprof_usage *usage) {
    struct call call;
    begin(&call);
    if (!usage || usage->size <= sizeof usage->size)
        return reject(&call, "set the size member of struct memprof_usage to its sizeof");
    struct memprof_usage known;
    int result = session_usage(nth, &known, &call.error);
    known.size = usage->size;
    if (!result)
        memcpy(usage, &known, LESSER(usage->size, sizeof known));
    return finish(&call, result);
}

void memprof_range_push(const char *name) {
    this_thread.range_pushes++;
    if (__builtin_expect(windows_are_recording(), 0))
        recorder_range_open(this_thread.range_pushes - this_thread.range_pops, false, name);
}

void memprof_range_pop(void) {
    uint32_t depth = this_thread.range_pushes - this_thread.range_pops;
    if (__builtin_expect(!depth, 0)) {
        recorder_lose(LOST_UNBALANCED_POPS, 1);
        return;
    }
    this_thread.range_pops++;
    if (__builtin_expect(this_thread.open_ranges, 0))
        recorder_range_close(depth, false);
}

void memprof_range_set(const char *key, const char *value) {
    if (key && value)
        recorder_range_set(key, value);
}

int memprof_add_source(const struct memprof_source *source) {
    struct call call;
    begin(&call);
    struct memprof_source known = {0};
    if (!source || source->size <= sizeof source->size)
        return reject(&call, "set the size member of struct memprof_source to its sizeof");
    memcpy(&known, source, LESSER(source->size, sizeof known));
    if (!sources_add(known))
        return reject(&call, "a program may add at most 32 sources");
    return finish(&call, 0);
}

void memprof_add_span(const char *track, const char *name, uint64_t start_ns, uint64_t end_ns) {
    if (recorder_is_recording())
        recorder_activity(&(struct activity){.kind = SPAN_SOURCE,
                                             .name = name,
                                             .start_ns = start_ns,
                                             .end_ns = end_ns,
                                             .track = track ? track : "source"});
}

void memprof_add_operator(const char *name, uint64_t start_ns, uint64_t end_ns, const char *const *metadata) {
    if (recorder_is_recording())
        recorder_activity(&(struct activity){
            .kind = SPAN_OPERATOR, .name = name, .start_ns = start_ns, .end_ns = end_ns, .metadata = metadata});
}

uint64_t memprof_now_ns(void) {
    return clock_now_ns();
}

int memprof_name_block(const void *address, const char *name) {
    struct call call;
    begin(&call);
    if (!name || !*name)
        return reject(&call, "memprof_name_block needs a name");
    if (!recorder_name_block(backends_block_address((uintptr_t)address), name))
        return reject(&call, "no live block that memprof has seen starts at the address given to memprof_name_block");
    return finish(&call, 0);
}

static struct allocation custom(int device, const void *address, size_t size) {
    return (struct allocation){.device = {DEVICE_CUSTOM, device}, .address = (uintptr_t)address, .size_bytes = size};
}

void memprof_track_alloc(int device, const void *address, size_t size, const void *stream) {
    struct allocation block = custom(device, address, size);
    block.stream = (uintptr_t)stream;
    if (address)
        recorder_track_alloc(&block);
}

void memprof_track_free(int device, const void *address) {
    struct allocation block = custom(device, address, 0);
    if (address)
        recorder_track_free(&block);
}

void memprof_track_failure(int device, size_t size) {
    recorder_failure(
        &(struct failed_allocation){.device = {DEVICE_CUSTOM, device}, .role = ROLE_BLOCK, .size_bytes = size});
}

static const char *pool_name(const char *pool) {
    return pool && *pool ? pool : "pool";
}

void memprof_pool_add_segment(const char *pool, int device, const void *address, size_t size) {
    struct allocation segment = custom(device, address, size);
    segment.role = ROLE_SEGMENT;
    segment.pool = pool_name(pool);
    if (size)
        recorder_track_segment(&segment);
}

void memprof_pool_remove_segment(int device, const void *address) {
    struct allocation segment = custom(device, address, 0);
    segment.role = ROLE_SEGMENT;
    recorder_free(&segment, NULL);
}

void memprof_pool_grow_begin(const char *pool) {
    recorder_grow_begin(pool_name(pool));
}

const void *memprof_pool_grow_end(void) {
    return (const void *)(uintptr_t)recorder_grow_end();
}
