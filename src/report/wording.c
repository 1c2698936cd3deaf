#include "report/wording.h"

#include "base/units.h"
#include "report/holders.h"
#include "report/sentences.h"

struct writer {
    const struct subject *subject;
    const struct finding *finding;
    struct worded_finding words;
    struct arena *arena;
};

#define add_evidence(writer, ...) worded_add_evidence(&(writer)->words, (writer)->arena, __VA_ARGS__)

static const char *site_label(const struct writer *writer, site_id site) {
    return sites_label(writer->subject->sites, site);
}

static void name_pins(struct writer *writer, const struct pins *pins, const char *when) {
    for (size_t i = 0; i < pins->count; i++) {
        const struct pin *pin = &pins->items[i];
        if (pin->blocks == 1)
            add_evidence(writer, "%s%s in 1 block pins a segment of %s; it is from %s.", when,
                         units_bytes(pin->held_bytes).text, units_bytes(pin->segment_bytes).text,
                         site_label(writer, pin->site));
        else
            add_evidence(writer, "%s%s in %zu blocks pin a segment of %s; the largest is from %s.", when,
                         units_bytes(pin->held_bytes).text, pin->blocks, units_bytes(pin->segment_bytes).text,
                         site_label(writer, pin->site));
    }
}

static void name_holders(struct writer *writer, const struct top_sites *holders) {
    for (size_t i = 0; i < holders->count; i++)
        add_evidence(writer, "%s was held by %s.", units_bytes(holders->items[i].bytes).text,
                     site_label(writer, holders->items[i].site));
}

static void name_private_pools(struct writer *writer, const struct private_idle *idle) {
    const struct framework *framework = writer->subject->framework;
    const char *largest = profile_text(writer->subject->profile, idle->largest_pool);
    if (idle->pool_count == 1)
        add_evidence(writer, "The %s holds %s unused. While it lives, no other pool can have that.", largest,
                     units_bytes(idle->bytes).text);
    else if (idle->pool_count > 1)
        add_evidence(writer, "%zu private pools hold %s unused, most of all %s. No pool can have another's memory.",
                     idle->pool_count, units_bytes(idle->bytes).text, largest);
    if (idle->is_the_cause && framework && framework->advice_on_private_pools)
        writer->words.advice = framework->advice_on_private_pools;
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

static void word_out_of_memory(struct writer *writer) {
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
    writer->words.cause = hash_step(writer->words.cause, facts->verdict);
}

static void describe_free_segments(struct writer *writer, const struct reserved_facts *facts) {
    const char *segments =
        arena_format(writer->arena, "%s free segment%s of %s", units_count(facts->free_segment_count).text,
                     units_plural(facts->free_segment_count), units_bytes(facts->free_segment_bytes).text);
    if (facts->grown_bytes)
        add_evidence(writer, "%s %s too small for %s, which needed a new one of %s.", segments,
                     facts->free_segment_count == 1 ? "is" : "are", writer->words.site,
                     units_bytes(facts->grown_bytes).text);
    else
        add_evidence(writer, "The cache keeps %s.", segments);
}

static void word_reserved(struct writer *writer) {
    const struct subject *subject = writer->subject;
    const struct reserved_facts *facts = &writer->finding->reserved;
    const struct usage *total = &subject->waste.total;
    writer->words.title = arena_format(writer->arena, "%s more was reserved than was ever in use",
                                       units_bytes(writer->finding->bytes).text);
    writer->words.advice = "trim the pool between phases, or allocate long-lived blocks first";
    if (subject->framework && subject->framework->advice_on_reserve)
        writer->words.advice = subject->framework->advice_on_reserve(subject->profile, subject->device);
    add_evidence(writer,
                 "Of %s reserved, %s was in use, %s in free segments, %s in holes, %s rounding and %s waiting for "
                 "another stream.",
                 units_bytes(total->reserved_bytes).text, units_bytes(total->used_bytes).text,
                 units_bytes(total->free_segment_bytes).text, units_bytes(total->hole_bytes).text,
                 units_bytes(total->rounding_bytes).text, units_bytes(total->waiting_bytes).text);
    if (facts->private_idle.is_the_cause)
        name_private_pools(writer, &facts->private_idle);
    if (facts->free_segment_count)
        describe_free_segments(writer, facts);
    name_pins(writer, &facts->pins, "");
    name_pins(writer, &facts->pins_at_end, "At the end, ");
    if (subject->waste.count > 1 && !facts->private_idle.is_the_cause) {
        const struct usage *worst = &subject->waste.items[0];
        add_evidence(writer, "Streams and pools do not share memory; stream %#llx%s%s leaves the most unused, %s.",
                     (unsigned long long)worst->stream, worst->pool ? " of pool " : "",
                     profile_text(subject->profile, worst->pool),
                     units_bytes(worst->reserved_bytes - worst->used_bytes).text);
    }
}

static void word_leak(struct writer *writer) {
    const struct leak_facts *facts = &writer->finding->leak;
    const char *unit = facts->is_per_step ? "step" : "second";
    writer->words.title = arena_format(writer->arena, "%s grows by %s a %s", writer->words.site,
                                       units_bytes(facts->rate_bytes).text, unit);
    writer->words.advice = "free these blocks in each step; in Python, look for a list or cache that keeps tensors, or "
                           "a loss that is kept without .detach()";
    add_evidence(writer, "It went from %s to %s in %.*f %ss.", units_bytes(facts->first_bytes).text,
                 units_bytes(facts->last_bytes).text, facts->is_per_step ? 0 : 2, facts->periods, unit);
    if (facts->knows_time_left)
        add_evidence(writer, "At that rate it alone fills the device's %s in about %s more %s%s.",
                     units_bytes(writer->subject->device->total_bytes).text, units_count(facts->periods_left).text,
                     unit, units_plural(facts->periods_left));
    if (facts->is_per_step) {
        writer->words.bytes_per_step = facts->rate_bytes;
        writer->words.steps_left = facts->periods_left;
    }
}

static void word_churn_of_segments(struct writer *writer, const struct churn_facts *facts) {
    writer->words.title = arena_format(writer->arena, "The cache is emptied at %s and filled again %s times",
                                       writer->words.site, units_count(facts->times).text);
    writer->words.advice = "let the pool keep its memory from step to step, and trim it only between phases";
    if (facts->owner && facts->owner->advice_on_refills)
        writer->words.advice = facts->owner->advice_on_refills;
    add_evidence(writer, "Each time %s went back to the driver, on average.", units_bytes(writer->finding->bytes).text);
    if (facts->driver_ns)
        add_evidence(writer, "The run spent %s in the driver's memory calls.",
                     units_duration((int64_t)facts->driver_ns).text);
}

static void word_churn_of_blocks(struct writer *writer, const struct churn_facts *facts) {
    writer->words.title = arena_format(writer->arena, "%s allocates and frees at the driver %s times",
                                       writer->words.site, units_count(facts->times).text);
    writer->words.advice = "allocate once and reuse the buffer, or take it from a pool such as cudaMallocAsync's";
    add_evidence(writer, "Those calls took %s, %s of the run, for blocks of %s on average.",
                 units_duration((int64_t)facts->driver_ns).text,
                 units_percent(facts->driver_ns, (uint64_t)writer->subject->profile->end_ns).text,
                 units_bytes(writer->finding->bytes).text);
}

static void word_churn(struct writer *writer) {
    const struct churn_facts *facts = &writer->finding->churn;
    if (facts->is_of_segments)
        word_churn_of_segments(writer, facts);
    else
        word_churn_of_blocks(writer, facts);
}

/* The names are those of JSON's `kind`. */
static const struct {
    const char *name;
    void (*word)(struct writer *writer);
} kinds[FINDING_KINDS] = {
    [FINDING_OUT_OF_MEMORY] = {"out_of_memory", word_out_of_memory},
    [FINDING_RESERVED] = {"reserved", word_reserved},
    [FINDING_LEAK] = {"leak", word_leak},
    [FINDING_CHURN] = {"churn", word_churn},
};

struct worded_finding word_finding(const struct subject *subject, const struct finding *finding, struct arena *arena) {
    struct writer writer = {.subject = subject, .finding = finding, .arena = arena};
    writer.words.kind = kinds[finding->kind].name;
    writer.words.bytes = finding->bytes;
    writer.words.cause = hash_step(1, finding->kind);
    if (finding->site != NO_SITE) {
        writer.words.site = arena_format(arena, "%s", site_label(&writer, finding->site));
        writer.words.cause = hash_step(writer.words.cause, site_key_hash(sites_key(subject->sites, finding->site)));
    }
    kinds[finding->kind].word(&writer);
    holders_add_to_finding(subject, finding, &writer.words);
    return writer.words;
}
