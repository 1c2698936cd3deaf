#include "report/stats_json.h"

#include "report/answers_json.h"

struct document {
    const struct profile *profile;
    const struct sites *sites;
    json_t **frames; /* each frame's object is made once, and shared by the stacks */
    struct arena arena;
};

static void set_number(json_t *object, const char *key, uint64_t number) {
    json_object_set_new(object, key, json_integer((json_int_t)number));
}

static void set_text(json_t *object, const char *key, const struct document *document, text_id text) {
    json_object_set_new(object, key, json_string(profile_text(document->profile, text)));
}

static json_t *frame_json(struct document *document, frame_id id) {
    if (document->frames[id])
        return document->frames[id];
    const struct frame *frame = profile_frame(document->profile, id);
    json_t *object = document->frames[id] = json_object();
    set_text(object, "name", document, frame->name);
    set_text(object, "file", document, frame->file);
    set_number(object, "line", frame->line);
    if (frame->module)
        set_text(object, "module", document, frame->module);
    if (frame->module && !frame->line)
        set_number(object, "offset", frame->offset);
    if (frame->flags & FRAME_INLINED)
        json_object_set_new(object, "inlined", json_true());
    return object;
}

static json_t *stack_json(struct document *document, stack_id id) {
    json_t *frames = json_array();
    struct id_list stack = profile_stack(document->profile, id);
    for (size_t i = 0; i < stack.count; i++)
        json_array_append(frames, frame_json(document, stack.ids[i]));
    return frames;
}

static json_t *shares_json(struct document *document, struct shares shares, bool are_sites) {
    json_t *list = json_array();
    vec_each (share, &shares) {
        json_t *object = are_sites ? json_pack("{ss}", "site", sites_label(document->sites, share->id)) : json_object();
        set_number(object, "bytes", share->bytes);
        set_number(object, "blocks", share->blocks);
        if (!are_sites)
            json_object_set_new(object, "frames", stack_json(document, share->id));
        json_array_append_new(list, object);
    }
    return list;
}

static json_t *failures_json(struct document *document, const struct device *device) {
    json_t *list = json_array();
    vec_each (failure, &device->failures) {
        json_t *object = json_pack("{sosososo}", "time_ns",
                                   number_or_null(!(device->unknown & UNKNOWN_TIME), (uint64_t)failure->time_ns),
                                   "size_bytes", number_or_null(failure->size_bytes, failure->size_bytes),
                                   "device_free_bytes", number_or_null(failure->has_free_bytes, failure->free_bytes),
                                   "device_total_bytes", number_or_null(failure->total_bytes, failure->total_bytes));
        set_number(object, "live_bytes", failure->live_bytes);
        set_number(object, "reserved_bytes", failure->reserved_bytes);
        set_text(object, "detail", document, failure->detail);
        json_object_set_new(object, "site",
                            json_string(sites_label(document->sites, document->sites->of_stack[failure->stack])));
        json_object_set_new(object, "frames", stack_json(document, failure->stack));
        json_array_append_new(list, object);
    }
    return list;
}

static json_t *unknown_json(const struct device *device) {
    static const char *const names[] = {"asked_sizes", "streams",   "pools",   "segments",   "completed_frees",
                                        "time",        "addresses", "history", "block_count"};
    json_t *list = json_array();
    for (size_t bit = 0; bit < COUNT_OF(names); bit++)
        if (device->unknown & 1U << bit)
            json_array_append_new(list, json_string(names[bit]));
    return list;
}

static json_t *texts_json(const struct profile *profile, struct id_list texts) {
    json_t *list = json_array();
    for (size_t i = 0; i < texts.count; i++)
        json_array_append_new(list, json_string(profile_text(profile, texts.ids[i])));
    return list;
}

static json_t *device_json(struct document *document, const struct device *device) {
    const struct figures *figures = &device->figures;
    json_t *object = json_pack("{sssi}", "kind", device_kind_name(device->kind), "index", device->index);
    set_text(object, "name", document, device->name);
    if (device->uuid)
        set_text(object, "uuid", document, device->uuid);
    json_object_set_new(object, "total_bytes", number_or_null(device->total_bytes, device->total_bytes));
    set_number(object, "peak_bytes", figures->peak_bytes);
    set_number(object, "peak_reserved_bytes", figures->peak_reserved_bytes);
    json_object_set_new(
        object, "peak_ns",
        number_or_null(!(device->unknown & (UNKNOWN_TIME | UNKNOWN_HISTORY)), (uint64_t)figures->peak_ns));
    json_object_set_new(object, "peak_ranges",
                        texts_json(document->profile, profile_metadata(document->profile, device->peak_ranges)));
    set_number(object, "live_bytes", figures->live_bytes);
    json_object_set_new(object, "live_blocks",
                        number_or_null(!(device->unknown & UNKNOWN_BLOCK_COUNT), figures->live_blocks));
    set_number(object, "reserved_bytes", figures->reserved_bytes);
    json_object_set_new(object, "segments", number_or_null(!(device->unknown & UNKNOWN_SEGMENTS), figures->segments));
    set_number(object, "allocs", figures->allocs);
    set_number(object, "frees", figures->frees);
    set_number(object, "ooms", figures->failures);
    if (figures->driver_used_bytes)
        json_object_set_new(object, "driver",
                            json_pack("{sIsI}", "used_bytes", (json_int_t)figures->driver_used_bytes, "tracked_bytes",
                                      (json_int_t)figures->driver_tracked_bytes));
    if (device->context_stack)
        json_object_set_new(object, "context_frames", stack_json(document, device->context_stack));
    json_object_set_new(object, "unknown", unknown_json(device));
    json_object_set_new(object, "peak_stacks",
                        shares_json(document, peak_by_stack(document->profile, device, &document->arena), false));
    json_object_set_new(object, "peak_sites",
                        shares_json(document, peak_by_site(device, document->sites, &document->arena), true));
    json_object_set_new(object, "live_sites",
                        shares_json(document, end_by_site(device, document->sites, &document->arena), true));
    json_object_set_new(object, "failures", failures_json(document, device));
    answers_add_json(object, (struct subject){document->profile, document->sites, device, &document->arena});
    return object;
}

static json_t *ranges_json(const struct document *document) {
    json_t *list = json_array();
    vec_each (range, &document->profile->ranges) {
        json_t *object = json_object();
        set_text(object, "name", document, range->name);
        set_number(object, "count", range->count);
        json_object_set_new(object, "peak_bytes", number_or_null(!range->peak_unknown, range->peak_bytes));
        set_number(object, "total_ns", range->total_ns);
        json_array_append_new(list, object);
    }
    return list;
}

static json_t *process_json(const struct document *document) {
    const struct profile *profile = document->profile;
    json_t *object = json_pack("{soso}", "pid", number_or_null(profile->pid, profile->pid), "rank",
                               number_or_null(profile->rank >= 0, (uint64_t)profile->rank));
    set_text(object, "command", document, profile->command);
    set_text(object, "host", document, profile->host);
    set_text(object, "ending", document, profile->ending);
    return object;
}

static json_t *activity_json(const struct activity_totals *totals) {
    bool is_known = !totals->is_unknown;
    json_t *object = json_object();
    json_object_set_new(object, "kernels", number_or_null(is_known, totals->kernels));
    json_object_set_new(object, "kernel_ns", number_or_null(is_known && !totals->untimed_kernels, totals->kernel_ns));
    json_object_set_new(object, "copies", number_or_null(is_known, totals->copies));
    json_object_set_new(object, "fills", number_or_null(is_known, totals->fills));
    return object;
}

json_t *stats_json(const struct profile *profile, const struct sites *sites) {
    struct document document = {.profile = profile, .sites = sites};
    document.frames = arena_array(&document.arena, json_t *, profile->frames.all.count);
    json_t *devices = json_array(), *activity = activity_json(&profile->activity), *entries = json_object();
    vec_each (device, &profile->devices)
        if (device_has_memory(device))
            json_array_append_new(devices, device_json(&document, device));
    set_number(entries, "kept", profile->kept_entries);
    set_number(entries, "dropped", profile->dropped_entries);
    set_number(entries, "unfinished", profile->unfinished_entries);
    json_t *root = json_pack("{si ss so so so so so so}", "schema", 1, "source", profile_text(profile, profile->source),
                             "process", process_json(&document), "devices", devices, "activity", activity, "ranges",
                             ranges_json(&document), "entries", entries, "warnings",
                             texts_json(profile, (struct id_list){profile->warnings.items, profile->warnings.count}));
    for (size_t i = 0; i < profile->frames.all.count; i++)
        json_decref(document.frames[i]);
    arena_free(&document.arena);
    return root;
}
