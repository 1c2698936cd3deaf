#include "profile/profile.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/buffer.h"
#include "base/numbers.h"
#include "base/say.h"
#include "base/text.h"

void profile_init(struct profile *profile) {
    *profile = (struct profile){.rank = -1};
    profile_add_text(profile, "");
    profile_add_frame(profile, (struct frame){0});
    profile_add_stack(profile, NULL, 0);
    profile_add_metadata(profile, NULL, 0);
}

void profile_drop_history(struct device *device) {
    vec_free(&device->events);
    vec_free(&device->blocks);
    vec_free(&device->segments);
    vec_free(&device->samples);
    vec_free(&device->late_frees);
}

void profile_free(struct profile *profile) {
    vec_each (device, &profile->devices) {
        profile_drop_history(device);
        vec_free(&device->pools);
        vec_free(&device->settings_changes);
        vec_free(&device->holders);
        vec_free(&device->records);
        vec_free(&device->floors);
        vec_free(&device->outline);
        vec_free(&device->peak_blocks);
        vec_free(&device->failures);
        vec_free(&device->failure_blocks);
        vec_free(&device->failure_segments);
        vec_free(&device->walks);
        vec_free(&device->kept_blocks);
    }
    vec_free(&profile->devices);
    vec_free(&profile->ranges);
    vec_free(&profile->pauses);
    vec_free(&profile->phases);
    vec_free(&profile->warnings);
    vec_free(&profile->lanes);
    vec_free(&profile->spans);
    intern_free(&profile->texts);
    intern_free(&profile->frames);
    intern_free(&profile->stacks);
    intern_free(&profile->metadata);
    map_free(&profile->lane_index);
}

text_id profile_add_bytes(struct profile *profile, const char *text, size_t size) {
    if (text_printable_size(text, size) == size)
        return intern(&profile->texts, text, size);
    struct buffer clean = {0};
    buffer_printable(&clean, text, size);
    text_id id = intern(&profile->texts, clean.items, clean.count);
    vec_free(&clean);
    return id;
}

text_id profile_add_text(struct profile *profile, const char *text) {
    return text ? profile_add_bytes(profile, text, strlen(text)) : 0;
}

frame_id profile_add_frame(struct profile *profile, struct frame frame) {
    return intern(&profile->frames, &frame, sizeof frame);
}

stack_id profile_add_stack(struct profile *profile, const frame_id *frames, size_t count) {
    return intern(&profile->stacks, frames, count * sizeof *frames);
}

stack_id profile_add_missing_stack(struct profile *profile, const char *reason, stack_id freed_at) {
    struct id_list freed = profile_stack(profile, profile_stack_is_known(profile, freed_at) ? freed_at : 0);
    frame_id *frames = xcalloc(freed.count + 1, sizeof *frames);
    frames[0] =
        profile_add_frame(profile, (struct frame){.name = profile_add_text(profile, reason), .flags = FRAME_NOTE});
    memcpy(frames + 1, freed.ids, freed.count * sizeof *frames);
    stack_id stack = profile_add_stack(profile, frames, freed.count + 1);
    free(frames);
    return stack;
}

bool profile_stack_is_known(const struct profile *profile, stack_id id) {
    struct id_list stack = profile_stack(profile, id);
    return stack.count && !(profile_frame(profile, stack.ids[0])->flags & FRAME_NOTE);
}

metadata_id profile_add_metadata(struct profile *profile, const text_id *texts, size_t count) {
    return intern(&profile->metadata, texts, count * sizeof *texts);
}

uint32_t profile_add_lane(struct profile *profile, struct lane lane) {
    /* The name is left out of a lane's identity, since it may be learnt later. */
    struct lane nameless = lane;
    nameless.name = 0;
    uint64_t key = hash_bytes(&nameless, sizeof nameless);
    for (uint64_t found; (found = map_get(&profile->lane_index, key)); key++) {
        struct lane *known = &profile->lanes.items[found - 1];
        nameless.name = known->name;
        if (memcmp(known, &nameless, sizeof nameless) == 0) {
            known->name = lane.name ? lane.name : known->name;
            return (uint32_t)(found - 1);
        }
    }
    vec_push(&profile->lanes, lane);
    map_put(&profile->lane_index, key, profile->lanes.count);
    return (uint32_t)(profile->lanes.count - 1);
}

void profile_warn(struct profile *profile, const char *format, ...) {
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    text_id id = profile_add_text(profile, text);
    vec_each (known, &profile->warnings)
        if (*known == id)
            return;
    vec_push(&profile->warnings, id);
}

void profile_say_warnings(const struct profile *profile) {
    vec_each (warning, &profile->warnings)
        say("warning: %s", profile_text(profile, *warning));
}

struct device *profile_device(struct profile *profile, enum device_kind kind, int index) {
    vec_each (device, &profile->devices)
        if (device->kind == kind && device->index == index)
            return device;
    vec_push(&profile->devices, (struct device){.kind = kind, .index = index});
    return vec_last(&profile->devices);
}

static int compare_devices(const void *left, const void *right) {
    const struct device *a = left, *b = right;
    return a->kind != b->kind ? ORDER(a->kind, b->kind) : ORDER(a->index, b->index);
}

static int compare_spans(const void *left, const void *right) {
    const struct span *a = left, *b = right;
    return a->start_ns != b->start_ns ? ORDER(a->start_ns, b->start_ns)
           : a->end_ns != b->end_ns   ? ORDER(b->end_ns, a->end_ns)
                                      : ORDER(a->kind, b->kind);
}

void profile_sort(struct profile *profile) {
    vec_sort(&profile->devices, compare_devices);
    vec_sort(&profile->spans, compare_spans);
}

struct device_label device_label(uint32_t kind, int32_t index) {
    struct device_label label;
    if ((kind == DEVICE_CPU || kind == DEVICE_PINNED) && index <= 0)
        snprintf(label.text, sizeof label.text, "%s", device_kind_name(kind));
    else
        snprintf(label.text, sizeof label.text, "%s:%d", device_kind_name(kind), index);
    return label;
}

bool profile_is_recording(const struct profile *profile) {
    return profile->encloses_recording || strcmp(profile_text(profile, profile->source), PROFILE_FROM_MEMPROF) == 0;
}
