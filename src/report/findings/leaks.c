/* Says what grows, how fast, and who keeps it. */
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "frameworks/recognize.h"
#include "report/findings/writer.h"

static const char *unit_of(const struct pile *pile) {
    if (pile->is_per_second)
        return "second";
    return pile->is_of_requests ? "request" : "step";
}

static const char *native_advice(const struct subject *subject, struct arena *arena) {
    static const char *const calls[DEVICE_KINDS] = {
        [DEVICE_CUDA] = "cudaFree", [DEVICE_HIP] = "hipFree", [DEVICE_OPENCL] = "clReleaseMemObject"};
    const char *call = subject->device->kind < DEVICE_KINDS ? calls[subject->device->kind] : NULL;
    return arena_format(arena,
                        "free these blocks%s%s on every path out of the step, or allocate them once and reuse them",
                        call ? " with " : "", call ? call : "");
}

static bool has_python_frame(const struct profile *profile, stack_id id) {
    struct id_list stack = profile_stack(profile, id);
    for (size_t i = 0; i < stack.count; i++)
        if (profile_frame(profile, stack.ids[i])->flags & FRAME_PYTHON)
            return true;
    return false;
}

static const char *advice_for_holder(const struct writer *writer, const struct leak_facts *facts, const char *holder) {
    const struct subject *subject = writer->subject;
    const struct pile *largest = facts->piles.items;
    bool is_python = has_python_frame(subject->profile, largest->stack);
    if (!is_python && !subject->framework && !largest->was_freed)
        return native_advice(subject, writer->arena);
    if (strstr(holder, "__traceback__"))
        return "keep str(error) and not the exception, whose traceback keeps the variables of each function that it "
               "left";
    if (text_starts(holder, "garbage"))
        return "break the cycle, or call gc.collect() in the loop: Python's collector does not know that the device is "
               "filling";
    struct leak_scene scene = {.stack = largest->stack,
                               .is_of_graphs = facts->is_of_graphs,
                               .is_inference = largest->step_kind == STEP_INFERENCE,
                               .is_kv_cache = largest->is_kv_cache,
                               .is_on_cpu = subject->device->kind == DEVICE_CPU};
    const char *advice = is_python ? recognize_advice_on_leak(subject->profile, subject->framework, &scene) : NULL;
    return advice ? advice : "look for a list, a map or a cache that gains an entry in each step, and give it a bound";
}

static const char *advice_for(const struct writer *writer, const struct leak_facts *facts) {
    const char *advice = advice_for_holder(writer, facts, facts->holder ? facts->holder : "");
    for (size_t i = 1; i < facts->shares.count; i++) {
        const char *holder = facts->shares.items[i].holder, *own = advice_for_holder(writer, facts, holder);
        if (!strstr(advice, own))
            advice = arena_format(writer->arena, "%s; and for %s, %s", advice, holder, own);
    }
    return advice;
}

static void name_sites(struct writer *writer, const struct piles *piles) {
    size_t shown = piles->count <= MOST_NAMED + 1 ? piles->count : MOST_NAMED;
    for (const struct pile *pile = piles->items; pile < piles->items + shown; pile++) {
        bool has_own_holder = pile->holder && !text_is(pile->holder, writer->words.holder);
        add_evidence(writer, "%s of it is from %s%s%s.", units_bytes(pile->last_bytes).text,
                     site_label(writer, pile->site), has_own_holder ? ", and held by " : "",
                     has_own_holder ? pile->holder : "");
    }
    if (shown < piles->count)
        add_evidence(writer, "The rest is from %zu more sites.", piles->count - shown);
}

void word_leak(struct writer *writer) {
    const struct leak_facts *facts = &writer->finding->leak;
    const struct pile *largest = facts->piles.items;
    const char *unit = unit_of(largest);
    const char *what =
        facts->piles.count == 1 ? arena_format(writer->arena, "A leak at %s", writer->words.site) : "A leak";
    const char *where = largest->step_kind == STEP_INFERENCE && !largest->is_of_requests ? " of inference" : "";
    writer->words.title =
        arena_format(writer->arena, "%s grows by %s a %s%s", what, units_bytes(facts->rate_bytes).text, unit, where);
    writer->words.advice = advice_for(writer, facts);
    if (facts->holder) {
        writer->words.holder = arena_format(writer->arena, "%s", facts->holder);
        add_essential(writer, "Held by: %s", leak_name_holders(facts, writer->arena));
    }
    add_evidence(writer, "It went from %s to %s in %.*f %ss.", units_bytes(facts->first_bytes).text,
                 units_bytes(facts->last_bytes).text, largest->is_per_second ? 2 : 0, largest->steps, unit);
    if (facts->piles.count > 1)
        name_sites(writer, &facts->piles);
    if (largest->end == PILE_WAS_GIVEN_BACK)
        add_evidence(writer, "It was given back when that loop ended, so a longer loop needs more.");
    else if (largest->was_freed && !writer->subject->device->failures.count)
        add_evidence(writer, "It was freed once the loop had ended, but a longer loop needs more.");
    if (facts->knows_time_left)
        add_essential(writer, "At that rate it alone fills the device's %s in about %s more %s%s.",
                      units_bytes(writer->subject->device->total_bytes).text, units_count(facts->steps_left).text, unit,
                      units_plural(facts->steps_left));
    if (!largest->is_per_second) {
        writer->words.bytes_per_step = facts->rate_bytes;
        writer->words.steps_left = facts->steps_left;
    }
}
