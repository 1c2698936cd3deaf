#include "report/stats_json.h"

#include "profile/pools.h"
#include "report/fields.h"
#include "report/moment.h"
#include "report/stacks.h"
#include "report/tensors.h"

struct document {
    const struct profile *profile;
    const struct sites *sites;
    json_t **frames; /* each frame's object is made once, and shared by the stacks */
};

static const char *text_of(const struct document *document, text_id text) {
    return profile_text(document->profile, text);
}

static json_t *shared_frame_json(struct document *document, frame_id id) {
    if (!document->frames[id])
        document->frames[id] = frame_json(document->profile, id);
    return document->frames[id];
}

static json_t *stack_json(struct document *document, stack_id id) {
    json_t *frames = json_array();
    struct id_list stack = profile_stack(document->profile, id);
    for (size_t i = 0; i < stack.count; i++)
        json_array_append(frames, shared_frame_json(document, stack.ids[i]));
    return frames;
}

static json_t *stack_shares_json(struct document *document, struct shares shares) {
    json_t *list = json_array();
    vec_each (share, &shares) {
        json_t *object = list_add_object(list);
        field_number(object, "bytes", share->bytes);
        field_number(object, "blocks", share->blocks);
        field_put(object, "frames", stack_json(document, share->id));
    }
    return list;
}

static json_t *site_shares_json(const struct document *document, struct shares shares) {
    json_t *list = json_array();
    vec_each (share, &shares) {
        json_t *object = list_add_object(list);
        field_text(object, "site", sites_label(document->sites, share->id));
        field_number(object, "bytes", share->bytes);
        field_number(object, "blocks", share->blocks);
    }
    return list;
}

static json_t *failures_json(struct document *document, const struct device *device) {
    json_t *list = json_array();
    vec_each (failure, &device->failures) {
        json_t *object = list_add_object(list);
        field_number_if(object, "time_ns", !(device->unknown & UNKNOWN_TIME), (uint64_t)failure->time_ns);
        field_number_if(object, "size_bytes", failure->size_bytes, failure->size_bytes);
        field_number_if(object, "device_free_bytes", failure->has_free_bytes, failure->free_bytes);
        field_number_if(object, "device_total_bytes", failure->total_bytes, failure->total_bytes);
        field_number(object, "live_bytes", failure->live_bytes);
        field_number_if(object, "reserved_bytes", !(device->unknown & UNKNOWN_RESERVED), failure->reserved_bytes);
        field_text(object, "detail", text_of(document, failure->detail));
        field_text(object, "site", sites_label_of_stack(document->sites, failure->stack));
        field_put(object, "frames", stack_json(document, failure->stack));
    }
    return list;
}

static json_t *unknown_json(const struct device *device) {
    static const struct {
        enum device_unknown flag;
        const char *name;
    } unknowns[] = {
        {UNKNOWN_ASKED_SIZES, "asked_sizes"},
        {UNKNOWN_STREAMS, "streams"},
        {UNKNOWN_POOLS, "pools"},
        {UNKNOWN_SEGMENTS, "segments"},
        {UNKNOWN_COMPLETED_FREES, "completed_frees"},
        {UNKNOWN_TIME, "time"},
        {UNKNOWN_ADDRESSES, "addresses"},
        {UNKNOWN_HISTORY, "history"},
        {UNKNOWN_BLOCK_COUNT, "block_count"},
        {UNKNOWN_RESERVED, "reserved"},
        {UNKNOWN_COUNTS, "counts"},
        {UNKNOWN_EARLIER_BLOCKS, "earlier_blocks"},
    };
    json_t *list = json_array();
    for (size_t i = 0; i < COUNT_OF(unknowns); i++)
        if (device->unknown & unknowns[i].flag)
            list_add_text(list, unknowns[i].name);
    return list;
}

static json_t *texts_json(const struct document *document, struct id_list texts) {
    json_t *list = json_array();
    for (size_t i = 0; i < texts.count; i++)
        list_add_text(list, text_of(document, texts.ids[i]));
    return list;
}

static json_t *phases_json(const struct phase_peaks *peaks) {
    json_t *list = json_array();
    for (size_t i = 0; i < peaks->count; i++) {
        json_t *object = list_add_object(list);
        field_text(object, "name", peaks->items[i].name);
        field_number(object, "peak_bytes", peaks->items[i].peak_bytes);
    }
    return list;
}

static void put_usage(json_t *object, const struct usage *usage) {
    field_number(object, "reserved_bytes", usage->reserved_bytes);
    field_number(object, "used_bytes", usage->used_bytes);
    field_number(object, "waiting_bytes", usage->waiting_bytes);
    field_number(object, "rounding_bytes", usage->rounding_bytes);
    field_number(object, "hole_bytes", usage->hole_bytes);
    field_number(object, "free_segment_bytes", usage->free_segment_bytes);
}

static json_t *waste_json(const struct document *document, const struct device_report *report) {
    if (!report->waste.is_known)
        return json_null();
    json_t *object = json_object();
    put_usage(object, &report->waste.total);
    json_t *pools = field_list(object, "pools");
    vec_each (usage, &report->waste) {
        json_t *pool = list_add_object(pools);
        put_usage(pool, usage);
        unsigned unknown = report->device->unknown | pools_find(report->device, usage->pool, 0)->unknown;
        field_number_if(pool, "stream", !(unknown & UNKNOWN_STREAMS), usage->stream);
        field_text(pool, "pool", text_of(document, usage->pool));
    }
    return object;
}

static void put_figures(json_t *object, const struct document *document, const struct device *device) {
    const struct figures *figures = &device->figures;
    field_number_if(object, "total_bytes", device->total_bytes, device->total_bytes);
    field_number(object, "peak_bytes", figures->peak_bytes);
    field_number_if(object, "peak_reserved_bytes", !(device->unknown & UNKNOWN_RESERVED), figures->peak_reserved_bytes);
    field_number_if(object, "peak_ns", !(device->unknown & (UNKNOWN_TIME | UNKNOWN_HISTORY)),
                    (uint64_t)figures->peak_ns);
    field_put(object, "peak_ranges", texts_json(document, profile_metadata(document->profile, device->peak_ranges)));
    field_number(object, "live_bytes", figures->live_bytes);
    field_number_if(object, "live_blocks", !(device->unknown & UNKNOWN_BLOCK_COUNT), figures->live_blocks);
    field_number_if(object, "reserved_bytes", !(device->unknown & UNKNOWN_RESERVED), figures->reserved_bytes);
    field_number_if(object, "segments", !(device->unknown & UNKNOWN_SEGMENTS), figures->segments);
    field_number_if(object, "allocs", !(device->unknown & UNKNOWN_COUNTS), figures->allocs);
    field_number_if(object, "frees", !(device->unknown & UNKNOWN_COUNTS), figures->frees);
    field_number(object, "ooms", figures->failures);
    field_number_if(object, "earlier_bytes", figures->earlier_bytes > 0, figures->earlier_bytes);
    field_number_if(object, "unmapped_at_peak_bytes", figures->most_unmapped_bytes > 0,
                    figures->unmapped_at_peak_bytes);
    if (figures->driver_used_bytes) {
        json_t *driver = field_object(object, "driver");
        field_number(driver, "used_bytes", figures->driver_used_bytes);
        field_number(driver, "tracked_bytes", figures->driver_tracked_bytes);
    }
}

static void put_device(json_t *object, struct document *document, const struct device_report *report) {
    const struct device *device = report->device;
    field_text(object, "kind", device_kind_name(device->kind));
    field_signed(object, "index", device->index);
    field_text(object, "name", text_of(document, device->name));
    if (device->uuid)
        field_text(object, "uuid", text_of(document, device->uuid));
    put_figures(object, document, device);
    if (device->context_stack)
        field_put(object, "context_frames", stack_json(document, device->context_stack));
    field_put(object, "unknown", unknown_json(device));
    field_put(object, "peak_stacks", stack_shares_json(document, report->peak_stacks));
    field_put(object, "peak_sites", site_shares_json(document, report->peak_sites));
    field_put(object, "live_sites", site_shares_json(document, report->end_sites));
    field_put(object, "failures", failures_json(document, device));
    field_put(object, "findings", worded_json(report->findings));
    field_put(object, "unchecked", unchecked_json(&report->unchecked));
    holders_put_json(object, report->holders);
    field_put(object, "peak_categories", report->categories.count ? groups_json(report->categories) : json_null());
    field_truth(object, "categories_are_inferred", !report->categories_are_recorded);
    field_put(object, "peak_tensors", tensor_groups_json(document->profile, document->sites, report->tensors));
    field_number_if(object, "steps", report->steps && !document->profile->dropped_phases, report->steps);
    field_put(object, "phases", phases_json(&report->phases));
    field_put(object, "reserved_peak", waste_json(document, report));
}

static void put_ranges(json_t *list, const struct document *document) {
    vec_each (range, &document->profile->ranges) {
        json_t *object = list_add_object(list);
        field_text(object, "name", text_of(document, range->name));
        field_number(object, "count", range->count);
        field_number_if(object, "peak_bytes", !range->peak_unknown, range->peak_bytes);
        field_number(object, "total_ns", range->total_ns);
    }
}

static void put_process(json_t *object, const struct document *document) {
    const struct profile *profile = document->profile;
    field_number_if(object, "pid", profile->pid, profile->pid);
    field_number_if(object, "rank", profile->rank >= 0, (uint64_t)profile->rank);
    field_text(object, "command", text_of(document, profile->command));
    field_text(object, "host", text_of(document, profile->host));
    field_text(object, "ending", text_of(document, profile->ending));
}

static void put_activity(json_t *object, const struct activity_totals *totals) {
    bool is_known = !totals->is_unknown;
    field_number_if(object, "kernels", is_known, totals->kernels);
    field_number_if(object, "kernel_ns", is_known && !totals->untimed_kernels, totals->kernel_ns);
    field_number_if(object, "copies", is_known, totals->copies);
    field_number_if(object, "fills", is_known, totals->fills);
}

static void put_entries(json_t *object, const struct profile *profile) {
    field_number(object, "kept", profile->kept_entries);
    field_number(object, "dropped", profile->dropped_entries);
    field_number(object, "unfinished", profile->unfinished_entries);
}

json_t *stats_json(const struct report *report) {
    const struct profile *profile = report->profile;
    struct document document = {.profile = profile, .sites = report->sites};
    document.frames = xcalloc(profile->frames.all.count, sizeof(json_t *));
    json_t *root = document_new();
    field_text(root, "source", profile_text(profile, profile->source));
    put_process(field_object(root, "process"), &document);
    json_t *devices = field_list(root, "devices");
    vec_each (device, report)
        put_device(list_add_object(devices), &document, device);
    put_activity(field_object(root, "activity"), &profile->activity);
    put_ranges(field_list(root, "ranges"), &document);
    put_entries(field_object(root, "entries"), profile);
    field_put(root, "warnings",
              texts_json(&document, (struct id_list){profile->warnings.items, profile->warnings.count}));
    for (size_t i = 0; i < profile->frames.all.count; i++)
        json_decref(document.frames[i]);
    free(document.frames);
    return root;
}
