/* Says what goes to the driver again and again. */
#include "base/units.h"
#include "report/findings/writer.h"

static const char *advice_on_refills(const struct writer *writer, const struct churn_facts *facts) {
    const struct framework *owner = facts->owner;
    if (facts->cause == REFILL_FOR_ROOM && owner && owner->advice_on_reserve)
        return owner->advice_on_reserve(writer->subject->profile, writer->subject->device);
    if (owner && owner->advice_on_refills && facts->cause == REFILL_UNEXPLAINED)
        return arena_format(writer->arena, "%s; if there is none, the device is nearly full", owner->advice_on_refills);
    if (owner && owner->advice_on_refills)
        return owner->advice_on_refills;
    return "let the pool keep its memory from step to step, and trim it only between phases";
}

static bool has_python_frames(const struct profile *profile) {
    for (frame_id frame = 0; frame < profile->frames.all.count; frame++)
        if (profile->frames.all.items[frame].size && (profile_frame(profile, frame)->flags & FRAME_PYTHON))
            return true;
    return false;
}

static const char *advice_on_blocks(const struct subject *subject) {
    if (has_python_frames(subject->profile))
        return "make the array once, before the loop, and reuse it, or use your library's memory pool";
    if (subject->device->kind == DEVICE_CUDA)
        return "allocate once and reuse the buffer, or take it from a pool such as cudaMallocAsync's";
    if (subject->device->kind == DEVICE_HIP)
        return "allocate once and reuse the buffer, or take it from a pool such as hipMallocAsync's";
    return "allocate the buffer once, before the loop, and reuse it";
}

static void word_churn_of_segments(struct writer *writer, const struct churn_facts *facts) {
    writer->words.title = arena_format(writer->arena, "The cache is emptied at %s and filled again %s times",
                                       writer->words.site, units_count(facts->times).text);
    writer->words.advice = advice_on_refills(writer, facts);
    if (facts->cause == REFILL_FOR_ROOM && facts->owner)
        add_evidence(writer, "The allocator does that itself, when it is short of room and no cached block fits.");
    add_evidence(writer, "Each time %s went back to the driver, on average.", units_bytes(writer->finding->bytes).text);
    if (facts->driver_ns)
        add_evidence(writer, "The run spent %s in the driver's memory calls.",
                     units_duration((int64_t)facts->driver_ns).text);
}

static void word_churn_of_blocks(struct writer *writer, const struct churn_facts *facts) {
    writer->words.title = arena_format(writer->arena, "%s allocates and frees at the driver %s times",
                                       writer->words.site, units_count(facts->times).text);
    writer->words.advice = advice_on_blocks(writer->subject);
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
