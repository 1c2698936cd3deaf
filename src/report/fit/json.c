#include "report/fit/fit.h"

#include "report/fields.h"
#include "report/fit/caveats.h"

static void field_fit(json_t *object, enum fit fit) {
    field_put(object, "fits", fit == FIT_UNKNOWN ? json_null() : json_boolean(fit == FIT_YES));
}

static json_t *point_json(const struct forecast_point *point) {
    if (!point->value)
        return json_null();
    json_t *object = json_object();
    field_number(object, "value", point->value);
    field_number_if(object, "peak_bytes", point->is_known, point->peak_bytes);
    field_number_if(object, "peak_reserved_bytes", point->is_known, point->peak_reserved_bytes);
    field_fit(object, point->fit);
    return object;
}

static void add_runs(json_t *list, const struct forecast *forecast) {
    for (const struct fit_run *run = forecast->runs; run < forecast->runs + forecast->count; run++) {
        json_t *object = list_add_object(list);
        field_number(object, "value", run->value);
        field_number(object, "peak_bytes", run->peak_bytes);
        field_number_if(object, "peak_reserved_bytes", !(run->subject->device->unknown & UNKNOWN_RESERVED),
                        run->peak_reserved_bytes);
    }
}

static void add_parts(json_t *list, const struct fit_parts *parts) {
    static const char *const keys[FIT_ORDERS] = {"fixed_bytes", "linear_bytes", "quadratic_bytes", "higher_bytes"};
    vec_each (part, parts) {
        json_t *object = list_add_object(list);
        field_text(object, "name", part->name);
        field_number(object, "bytes", part->bytes);
        for (enum fit_order order = 0; order < FIT_ORDERS; order++)
            field_number(object, keys[order], part->by_order[order]);
    }
}

static json_t *check_json(const struct forecast_check *check) {
    if (!check->run)
        return json_null();
    json_t *object = json_object();
    field_number(object, "value", check->run->value);
    field_number(object, "peak_bytes", check->run->kept_peak_bytes);
    field_number(object, "predicted_peak_bytes", check->predicted_bytes);
    field_truth(object, "passed", check->has_passed);
    return object;
}

static json_t *proof_json(const struct proof *proof) {
    if (!proof)
        return json_null();
    json_t *object = json_object();
    field_number(object, "value", proof->predicted.value);
    field_number(object, "peak_bytes", proof->peak_bytes);
    field_number(object, "peak_reserved_bytes", proof->peak_reserved_bytes);
    field_fit(object, proof->fit);
    return object;
}

json_t *fit_json(const struct forecast *forecast, const struct proof *proof) {
    const struct fit_room *room = &forecast->room;
    json_t *document = document_new();
    const struct device *device = forecast->model.run->subject->device;
    field_text(document, "device", device_label(device->kind, device->index).text);
    add_runs(field_list(document, "runs"), forecast);
    field_put(document, "at", point_json(&forecast->at));
    bool has_largest = forecast->none_fits || (forecast->largest.value && !forecast->is_lower_bound);
    field_number_if(document, "largest", has_largest, forecast->largest.value);
    field_put(document, "at_largest", point_json(&forecast->largest));
    field_number_if(document, "capacity_bytes", room->capacity_bytes, room->capacity_bytes);
    field_number_if(document, "other_bytes", room->knows_other, room->other_bytes);
    field_text(document, "phase", forecast->parts.phase);
    add_parts(field_list(document, "parts"), &forecast->parts);
    field_put(document, "check", check_json(&forecast->third_run));
    field_put(document, "verified", proof_json(proof));
    field_truth(document, "is_lower_bound", forecast->is_lower_bound);

    bool is_refuted = proof && proof->fit == FIT_NO && proof->predicted.fit != FIT_NO;
    field_truth(document, "is_reliable", forecast_is_reliable(forecast) && !is_refuted);
    struct arena arena = {0};
    struct fit_caveats caveats = fit_caveats_of(forecast, &arena);
    json_t *list = field_list(document, "caveats");
    for (size_t i = 0; i < caveats.count; i++)
        list_add_text(list, caveats.items[i]);
    arena_free(&arena);
    return document;
}
