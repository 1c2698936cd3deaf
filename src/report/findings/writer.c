#include "report/findings/writer.h"

#include "base/units.h"

void name_pins(struct writer *writer, const struct pins *pins, const char *when) {
    for (size_t i = 0; i < pins->count; i++) {
        const struct pin *pin = &pins->items[i];
        if (pin->blocks == 1)
            add_evidence(writer,
                         "%s%s in 1 block pins a segment of %s, so that it cannot be given back; the block is from %s.",
                         when, units_bytes(pin->held_bytes).text, units_bytes(pin->segment_bytes).text,
                         site_label(writer, pin->site));
        else
            add_evidence(
                writer,
                "%s%s in %zu blocks pin a segment of %s, so that it cannot be given back; the largest is from %s.",
                when, units_bytes(pin->held_bytes).text, pin->blocks, units_bytes(pin->segment_bytes).text,
                site_label(writer, pin->site));
    }
}

void name_private_pools(struct writer *writer, const struct private_idle *idle) {
    const struct framework *framework = writer->subject->framework;
    const char *largest = profile_text(writer->subject->profile, idle->largest_pool);
    if (idle->pool_count == 1)
        add_evidence(writer, "The %s holds %s unused. While it lives, no other pool can have that.", largest,
                     units_bytes(idle->bytes).text);
    else if (idle->pool_count > 1)
        add_evidence(writer,
                     "%zu private pools hold %s unused, most of all %s. Memory in one pool cannot serve another.",
                     idle->pool_count, units_bytes(idle->bytes).text, largest);
    if (idle->is_the_cause && framework && framework->advice_on_private_pools)
        writer->words.advice = framework->advice_on_private_pools;
}
