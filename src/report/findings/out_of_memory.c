/* Says why an allocation failed. */
#include "base/units.h"
#include "report/findings/writer.h"
#include "report/sentences.h"

static void name_holders(struct writer *writer, const struct top_sites *holders) {
    for (size_t i = 0; i < holders->count; i++)
        add_evidence(writer, "%s was held by %s.", units_bytes(holders->items[i].bytes).text,
                     site_label(writer, holders->items[i].site));
}

static void describe_request(struct writer *writer, const struct failure *failure) {
    const char *free_part = "";
    if (failure->has_free_bytes)
        free_part = arena_format(writer->arena, " and %s free on the device", units_bytes(failure->free_bytes).text);
    add_evidence(writer, "%s asked for %s, with %s live%s.",
                 sites_label_of_stack(writer->subject->sites, failure->stack),
                 failure->size_bytes ? units_bytes(failure->size_bytes).text : "an unknown size",
                 units_bytes(failure->live_bytes).text, free_part);
    if (failure->detail)
        add_evidence(writer, "%s", profile_text(writer->subject->profile, failure->detail));
}

/* Each of the next four words one verdict, and gives the end of the title. */
static const char *word_full(struct writer *writer, const struct out_of_memory_facts *facts) {
    const struct failure *failure = facts->failure;
    writer->words.advice = "hold less at once: a smaller batch, a narrower type, or an earlier free at the sites above";
    name_holders(writer, &facts->holders);
    if (!facts->total_bytes && failure->has_free_bytes)
        add_evidence(
            writer,
            "This file does not tell the device's size. Whatever it has beyond %s was held outside this allocator.",
            units_bytes(failure->reserved_bytes + failure->free_bytes).text);
    return "it was really full";
}

static const char *word_fragmented(struct writer *writer, const struct out_of_memory_facts *facts) {
    const struct framework *framework = writer->subject->framework;
    writer->words.advice = "trim the pool, or allocate long-lived blocks first";
    if (framework && framework->advice_on_holes)
        writer->words.advice = framework->advice_on_holes(writer->subject->profile, writer->subject->device);
    if (facts->private_idle.is_the_cause)
        return arena_format(writer->arena, "%s %s unused",
                            facts->private_idle.pool_count == 1 ? "a private pool holds" : "private pools hold",
                            units_bytes(facts->private_idle.bytes).text);
    const char *why;
    if (facts->layout_is_sampled)
        why = "in a pool that does not tell its layout";
    else if (facts->largest_hole_bytes >= facts->failure->size_bytes)
        why = "but the hole that would do belongs to another stream or pool";
    else
        why = arena_format(writer->arena, "but the largest hole was %s", units_bytes(facts->largest_hole_bytes).text);
    add_evidence(writer, "%s was reserved and unused, %s.", units_bytes(facts->idle_bytes).text, why);
    name_pins(writer, &facts->pins, "");
    return "there were enough free bytes, but not in one piece";
}

static const char *word_outside(struct writer *writer, const struct out_of_memory_facts *facts) {
    writer->words.advice = "look for other processes on this GPU, and for libraries with a pool of their own";
    add_evidence(writer, "%s of the device's %s was held by other processes and the driver.",
                 units_bytes(facts->others_bytes).text, units_bytes(facts->total_bytes).text);
    if (facts->bypassing_bytes)
        add_evidence(writer, "%s was taken by this process, bypassing %s.", units_bytes(facts->bypassing_bytes).text,
                     writer->subject->framework->name);
    name_holders(writer, &facts->holders);
    return "the memory was taken outside this allocator";
}

static const char *word_unknown(struct writer *writer, const struct out_of_memory_facts *facts) {
    writer->words.advice =
        "check for a limit on this process or on one allocation, and for other processes on this GPU";
    name_holders(writer, &facts->holders);
    return facts->failure->size_bytes ? "the device seems to have had room" : "the request's size is not known";
}

static const struct {
    const char *name;
    const char *(*word)(struct writer *writer, const struct out_of_memory_facts *facts);
} verdicts[] = {
    [VERDICT_FULL] = {"full", word_full},
    [VERDICT_FRAGMENTED] = {"fragmented", word_fragmented},
    [VERDICT_OUTSIDE] = {"outside", word_outside},
    [VERDICT_UNKNOWN] = {"unknown", word_unknown},
};

void word_out_of_memory(struct writer *writer) {
    const struct out_of_memory_facts *facts = &writer->finding->out_of_memory;
    const struct device *device = writer->subject->device;
    describe_request(writer, facts->failure);
    const char *cause = verdicts[facts->verdict].word(writer, facts);
    name_private_pools(writer, &facts->private_idle);
    const char *which = "";
    if (device->figures.failures > 1)
        which = arena_format(writer->arena, ", the last of %s failures", units_count(device->figures.failures).text);
    writer->words.title =
        arena_format(writer->arena, "Out of memory on %s at %s%s: %s", device_label(device->kind, device->index).text,
                     moment_label(device, facts->failure->time_ns, writer->arena), which, cause);
    writer->words.verdict = verdicts[facts->verdict].name;
    writer->words.identity = hash_step(writer->words.identity, facts->verdict);
}
