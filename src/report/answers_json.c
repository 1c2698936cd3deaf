#include "report/answers_json.h"

#include "analysis/findings/waste.h"
#include "analysis/training/phases.h"

json_t *number_or_null(bool known, uint64_t number) {
    return known && number <= INT64_MAX ? json_integer((json_int_t)number) : json_null();
}

static json_t *whole(uint64_t number) {
    return number_or_null(true, number);
}

static json_t *strings_json(const char *const *texts, size_t count) {
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, json_string(texts[i]));
    return list;
}

static json_t *findings_json(struct findings findings) {
    json_t *list = json_array();
    vec_each (finding, &findings)
        json_array_append_new(
            list, json_pack("{ss ss so ss? ss* so* so* so ss}", "kind", finding->kind, "title", finding->title, "bytes",
                            whole(finding->bytes), "site", finding->site, "verdict", finding->verdict, "bytes_per_step",
                            finding->bytes_per_step ? whole(finding->bytes_per_step) : NULL, "steps_left",
                            finding->steps_left ? whole(finding->steps_left) : NULL, "evidence",
                            strings_json(finding->evidence, finding->evidence_count), "advice", finding->advice));
    return list;
}

json_t *groups_json(struct groups groups) {
    json_t *list = json_array();
    vec_each (group, &groups)
        json_array_append_new(list, json_pack("{ss so so}", "name", group->name, "bytes", whole(group->bytes), "blocks",
                                              whole(group->blocks)));
    return list;
}

static json_t *usage_json(const struct usage *usage) {
    return json_pack("{so so so so so so}", "reserved_bytes", whole(usage->reserved_bytes), "used_bytes",
                     whole(usage->used_bytes), "waiting_bytes", whole(usage->waiting_bytes), "rounding_bytes",
                     whole(usage->rounding_bytes), "hole_bytes", whole(usage->hole_bytes), "free_segment_bytes",
                     whole(usage->free_segment_bytes));
}

static json_t *waste_json(struct subject subject) {
    struct waste waste;
    if (!waste_at_reserved_peak(subject, &waste) ||
        waste.total.reserved_bytes != subject.device->figures.peak_reserved_bytes)
        return json_null();
    json_t *object = usage_json(&waste.total), *pools = json_array();
    vec_each (usage, &waste) {
        json_t *pool = usage_json(usage);
        json_object_set_new(pool, "stream",
                            number_or_null(!(subject.device->unknown & UNKNOWN_STREAMS), usage->stream));
        json_object_set_new(pool, "pool", json_string(profile_text(subject.profile, usage->pool)));
        json_array_append_new(pools, pool);
    }
    json_object_set_new(object, "pools", pools);
    return object;
}

void answers_add_json(json_t *object, struct subject subject) {
    struct findings findings = findings_of(subject);
    struct phase_peaks peaks = phase_peaks(subject.profile, subject.device, subject.arena);
    struct groups categories = peak_categories(subject);
    json_t *phases = json_array();
    vec_each (peak, &peaks)
        json_array_append_new(phases, json_pack("{ss so}", "name", peak->name, "peak_bytes", whole(peak->peak_bytes)));
    json_object_update_new(object, json_pack("{so so so so}", "findings", findings_json(findings), "peak_categories",
                                             categories.count ? groups_json(categories) : json_null(), "phases", phases,
                                             "reserved_peak", waste_json(subject)));
    vec_free(&findings);
}

static json_t *change_json(const struct change *change) {
    return json_pack(
        "{ss so so sI so sb}", "site", change->site, "before_bytes", whole(change->before_bytes), "after_bytes",
        whole(change->after_bytes), "bytes_delta", (json_int_t)change_bytes(change), "ratio",
        change->before_bytes ? json_real((double)change->after_bytes / (double)change->before_bytes) : json_null(),
        "stands_out", change->stands_out);
}

static json_t *peaks_json(const struct footprint *footprint) {
    return json_pack("{so so}", "peak_bytes", whole(footprint->peak_bytes), "peak_reserved_bytes",
                     whole(footprint->peak_reserved_bytes));
}

json_t *diffs_json(struct diffs diffs) {
    json_t *devices = json_array();
    vec_each (diff, &diffs) {
        const struct footprint *before = &diff->before, *after = &diff->after;
        json_t *sites = json_array();
        vec_each (change, diff)
            json_array_append_new(sites, change_json(change));
        json_array_append_new(
            devices,
            json_pack("{ss si so so sI sI so so}", "kind", device_kind_name(after->kind), "index", after->index,
                      "before", peaks_json(before), "after", peaks_json(after), "peak_bytes_delta",
                      (json_int_t)(after->peak_bytes - before->peak_bytes), "peak_reserved_bytes_delta",
                      (json_int_t)(after->peak_reserved_bytes - before->peak_reserved_bytes), "typical_ratio",
                      diff->typical_ratio > 0 ? json_real(diff->typical_ratio) : json_null(), "sites", sites));
    }
    return json_pack("{si so}", "schema", 1, "devices", devices);
}

json_t *whatif_json(const struct whatif *answer, bool has_change) {
    const struct replay *same = &answer->unchanged, *changed = &answer->changed;
    json_t *replay = answer->has_model ? json_pack("{so so so}", "allocs", whole(same->allocs), "addresses_matched",
                                                   whole(same->same_addresses), "peak_reserved_bytes",
                                                   whole(same->peak_reserved_bytes))
                                       : json_null();
    json_t *scenario = has_change
                           ? json_pack("{sb so so}", "fits", changed->fits, "peak_bytes",
                                       number_or_null(changed->fits, changed->peak_bytes), "peak_reserved_bytes",
                                       number_or_null(changed->fits && answer->has_model, changed->peak_reserved_bytes))
                           : json_null();
    return json_pack("{si s{so so} so so so sb so}", "schema", 1, "recorded", "peak_bytes",
                     whole(answer->recorded_peak_bytes), "peak_reserved_bytes", whole(answer->recorded_reserved_bytes),
                     "replay", replay, "scenario", scenario, "least_capacity_bytes",
                     number_or_null(answer->least_capacity_bytes != NO_CAPACITY, answer->least_capacity_bytes),
                     "is_estimate", answer->caveat_count > 0, "caveats",
                     strings_json(answer->caveats, answer->caveat_count));
}

json_t *processes_json(const struct processes *processes, struct findings findings) {
    json_t *list = json_array();
    vec_each (process, processes)
        json_array_append_new(list,
                              json_pack("{ss so ss so so so}", "file", process->name, "rank",
                                        number_or_null(process->rank >= 0, (uint64_t)process->rank), "host",
                                        process->host, "peak_bytes", whole(process->peak_bytes), "peak_reserved_bytes",
                                        whole(process->peak_reserved_bytes), "ooms", whole(process->failures)));
    return json_pack("{si so so}", "schema", 1, "processes", list, "findings", findings_json(findings));
}
