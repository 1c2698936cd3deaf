#include "report/report.h"

#include "analysis/findings/findings.h"
#include "report/remedies.h"
#include "report/sentences.h"
#include "report/wording.h"

static bool peak_is_in_pause(const struct profile *profile, const struct figures *figures) {
    vec_each (pause, &profile->pauses)
        if (figures->peak_bytes && figures->peak_ns >= pause->start_ns && figures->peak_ns <= pause->end_ns)
            return true;
    return false;
}

static struct device_report report_device(const struct subject *subject) {
    const struct profile *profile = subject->profile;
    const struct device *device = subject->device;
    struct arena *arena = subject->arena;
    struct device_report report = {
        .device = device,
        .subject = subject,
        .headline = peak_headline(profile, device, arena),
        .peak_stacks = peak_by_stack(profile, device, arena),
        .peak_sites = peak_by_site(device, subject->sites, arena),
        .end_sites = end_by_site(device, subject->sites, arena),
        .peak_is_in_pause = peak_is_in_pause(profile, &device->figures),
        .categories = groups_of_categories_at_peak(subject),
        .uses = groups_of_uses_at_peak(subject),
        .categories_are_recorded = roles_are_recorded(subject),
        .steps = subject->steps.count,
        .phases = phase_peaks(profile, device, &subject->phases),
        .holders = holders_of(subject),
        .waste = subject->waste,
    };
    if (device->peak_blocks.count || roles_are_recorded(subject))
        report.tensors = tensors_group_alike(subject, tensors_at(subject, subject->peak_moment));
    report.categories_line = categories_sentence(report.categories, report.categories_are_recorded, arena);
    report.phases_line = phases_sentence(&report.phases, arena);
    struct findings findings = findings_of(subject);
    report.found = findings;
    report.unchecked = unchecked_of(subject, &findings);
    report.findings.items = arena_array(arena, struct worded_finding, findings.count);
    vec_each (finding, &findings)
        report.findings.items[report.findings.count++] = word_finding(subject, finding, arena);
    if (findings.count && findings.items[0].kind == FINDING_OUT_OF_MEMORY &&
        !findings.items[0].out_of_memory.was_survived)
        remedies_close_failure(subject, &findings, &report.findings.items[0]);
    return report;
}

struct report report_of(const struct profile *profile, const struct sites *sites, struct arena *arena) {
    struct report report = {.profile = profile, .sites = sites};
    report.items = arena_array(arena, struct device_report, profile->devices.count);
    vec_each (device, &profile->devices)
        if (device_has_memory(device))
            report.items[report.count++] = report_device(subject_of(profile, sites, device, arena));
    return report;
}

const struct device_report *report_of_device(const struct report *report, const struct device *device) {
    vec_each (each, report)
        if (each->device == device)
            return each;
    return NULL;
}
