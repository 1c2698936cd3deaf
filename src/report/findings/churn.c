/* Says what goes to the driver again and again. */
#include "base/units.h"
#include "report/findings/writer.h"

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

void word_churn(struct writer *writer) {
    const struct churn_facts *facts = &writer->finding->churn;
    if (facts->is_of_segments)
        word_churn_of_segments(writer, facts);
    else
        word_churn_of_blocks(writer, facts);
}
