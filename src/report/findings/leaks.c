/* Says what grows, how fast, and who keeps it. */
#include "base/units.h"
#include "report/findings/writer.h"

void word_leak(struct writer *writer) {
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
