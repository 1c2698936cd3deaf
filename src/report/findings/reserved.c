/* Says why much more was reserved than used. */
#include "base/units.h"
#include "report/findings/writer.h"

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

void word_reserved(struct writer *writer) {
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
