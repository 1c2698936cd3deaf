/* Says why much more was reserved than used. */
#include "base/units.h"
#include "report/findings/writer.h"
#include "report/gaps.h"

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

static void describe_layout(struct writer *writer) {
    const struct subject *subject = writer->subject;
    const struct reserved_facts *facts = &writer->finding->reserved;
    const struct usage *total = &subject->waste.total;
    add_evidence(writer,
                 "Of %s reserved, %s was in use, %s in free segments, %s in holes, %s rounding and %s waiting for "
                 "another stream.",
                 units_bytes(total->reserved_bytes).text, units_bytes(total->used_bytes).text,
                 units_bytes(total->free_segment_bytes).text, units_bytes(total->hole_bytes).text,
                 units_bytes(total->rounding_bytes).text, units_bytes(total->waiting_bytes).text);
    if (facts->private_idle.is_the_cause)
        name_private_pools(writer, &facts->private_idle);
    if (facts->free_segment_count && !facts->private_idle.is_the_cause)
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

static void describe_gap(struct writer *writer) {
    const struct subject *subject = writer->subject;
    struct history_gap gap = history_gap_of(subject->profile, subject->device, writer->arena);
    add_evidence(writer, "Up to %s was reserved, and at most %s was in use.",
                 units_bytes(subject->device->figures.peak_reserved_bytes).text,
                 units_bytes(subject->device->figures.peak_reserved_bytes - writer->finding->bytes).text);
    if (gap.reason)
        add_essential(writer, "Its segments cannot be shown, since %s; to see them, %s.", gap.reason, gap.remedy);
}

static const char *advice_for(const struct subject *subject, enum reserved_cause cause) {
    const struct framework *framework = subject->framework;
    if (cause == RESERVED_BY_STREAMS)
        return "do that work on one stream, since each stream has a cache of its own";
    if (framework && cause == RESERVED_BY_PINS && framework->advice_on_holes)
        return framework->advice_on_holes(subject->profile, subject->device);
    if (framework && framework->advice_on_reserve)
        return framework->advice_on_reserve(subject->profile, subject->device);
    if (cause == RESERVED_BY_PINS)
        return "make the pool's segments smaller, or allocate long-lived blocks first";
    return "make the pool smaller, or have it give back free segments before it takes a new one";
}

void word_reserved(struct writer *writer) {
    const struct reserved_facts *facts = &writer->finding->reserved;
    writer->words.title = arena_format(writer->arena, "%s more was reserved than was ever in use",
                                       units_bytes(writer->finding->bytes).text);
    writer->words.advice = advice_for(writer->subject, facts->cause);
    if (facts->segments_taken)
        add_evidence(writer, "%s took %s segment%s from the driver, more than any other site.", writer->words.site,
                     units_count(facts->segments_taken).text, units_plural(facts->segments_taken));
    if (facts->knows_layout)
        describe_layout(writer);
    else
        describe_gap(writer);
}
