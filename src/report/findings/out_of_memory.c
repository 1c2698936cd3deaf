/* Says why a job ran out of memory. What to try is in out_of_memory_advice.c. */
#include <ctype.h>

#include "base/buffer.h"
#include "base/units.h"
#include "profile/tensors.h"
#include "report/findings/out_of_memory_advice.h"
#include "report/sentences.h"

static const char *fact_of(const struct writer *writer, metadata_id tensor, enum tensor_fact fact) {
    return profile_text(writer->subject->profile, tensor_fact_in(writer->subject->profile, tensor, fact));
}

/* ---- Sentences that several causes share ---- */

static void describe_request(struct writer *writer, const struct failure *failure) {
    const char *form = "", *free_part = "";
    if (*fact_of(writer, failure->tensor, FACT_SHAPE))
        form = arena_format(writer->arena, " (%s %s)", fact_of(writer, failure->tensor, FACT_TYPE),
                            fact_of(writer, failure->tensor, FACT_SHAPE));
    if (failure->has_free_bytes)
        free_part = arena_format(writer->arena, " and %s free on the device", units_bytes(failure->free_bytes).text);
    add_evidence(writer, "%s asked for %s%s, with %s live%s.",
                 sites_label_of_stack(writer->subject->sites, failure->stack),
                 failure->size_bytes ? units_bytes(failure->size_bytes).text : "an unknown size", form,
                 units_bytes(failure->live_bytes).text, free_part);
    if (failure->detail)
        add_evidence(writer, "%s", profile_text(writer->subject->profile, failure->detail));
}

/* As in "the first forward pass" or "the backward pass of step 7". NULL if neither the phase nor the step is known. */
static const char *name_pass(struct writer *writer, const struct out_of_memory_facts *facts) {
    static const char *const names[JOB_PHASES] = {
        [JOB_FORWARD] = "forward pass", [JOB_BACKWARD] = "backward pass", [JOB_OPTIMIZER] = "update by the optimizer"};
    const char *name = names[facts->phase];
    if (!name)
        return facts->step ? arena_format(writer->arena, "step %s", units_count(facts->step).text) : NULL;
    if (facts->is_first_pass)
        return arena_format(writer->arena, "the first %s", name);
    if (facts->step)
        return arena_format(writer->arena, "the %s of step %s", name, units_count(facts->step).text);
    return arena_format(writer->arena, "%s %s", facts->phase == JOB_OPTIMIZER ? "an" : "a", name);
}

static void say_how_far(struct writer *writer, const struct out_of_memory_facts *facts) {
    const struct layer_progress *progress = &facts->evidence.need.progress;
    const char *pass = name_pass(writer, facts);
    const char *module = fact_of(writer, facts->failure->tensor, FACT_MODULE);
    const char *where =
        *module ? arena_format(writer->arena, ", in %s%s", isdigit((unsigned char)*module) ? "module " : "", module)
                : "";
    if (facts->bulk.is_loading)
        add_essential(writer,
                      "It failed as a model was being built, loaded or moved, so more of that may have been to come.");
    else if (pass && progress->layer_count)
        add_evidence(writer, "It failed in layer %zu of %zu of %s%s.", progress->layer, progress->layer_count, pass,
                     where);
    else if (pass)
        add_evidence(writer, "It failed in %s%s.", pass, where);
}

static void explain_need(struct writer *writer, const struct out_of_memory_facts *facts) {
    const struct failure_need *need = &facts->evidence.need;
    struct label bytes = units_bytes(need->bytes);
    size_t layers = need->progress.layers_added;
    switch (need->basis) {
    case NEED_OF_LAYERS:
        add_essential(writer, "The %s is an estimate that counts the %zu layer%s still to run.", bytes.text, layers,
                      units_plural(layers));
        break;
    case NEED_OF_LOGITS:
        add_essential(writer, "The %s is an estimate, with %sthe logits of every token for the loss.", bytes.text,
                      layers ? "the layers that were still to run, and " : "");
        break;
    case NEED_OF_GRADIENTS:
        add_essential(writer, "The %s is an estimate, with the gradients that were still to be made.", bytes.text);
        break;
    case NEED_OF_OPTIMIZER_STATE:
        add_essential(writer, "The %s is an estimate, with the optimizer's state that was still to be made.",
                      bytes.text);
        break;
    case NEED_OF_STEP_BEFORE:
        add_essential(writer, "The %s is an estimate, from the step before, scaled to this one's sizes.", bytes.text);
        break;
    case NEED_OF_REQUEST:
        if (facts->phase == JOB_FORWARD && !roles_are_recorded(writer->subject))
            add_essential(writer,
                          "This file does not tell how many layers were still to run, so it may need much more. "
                          "A recording by `memprof record` does.");
        break;
    }
}

static void name_sites(struct writer *writer, const struct top_sites *sites) {
    for (size_t i = 0; i < sites->count; i++)
        add_evidence(writer, "%s was held by %s.", units_bytes(sites->items[i].bytes).text,
                     site_label(writer, sites->items[i].site));
}

/* By category where most of it has one, and else by site. */
static void say_what_was_live(struct writer *writer, const struct out_of_memory_facts *facts) {
    uint64_t bytes[CATEGORIES], named_bytes = 0, live_bytes = facts->failure->live_bytes;
    memcpy(bytes, facts->bulk.category_bytes, sizeof bytes);
    bytes[CATEGORY_UNKNOWN] = 0;
    struct buffer line = {0};
    for (size_t named = 0; named < MOST_NAMED + 1; named++) {
        size_t largest = CATEGORY_UNKNOWN;
        for (size_t category = 0; category < CATEGORIES; category++)
            if (bytes[category] > bytes[largest])
                largest = category;
        if (bytes[largest] <= live_bytes / 100)
            break;
        buffer_format(&line, "%s %s %s", named ? "," : "", category_names[largest], units_bytes(bytes[largest]).text);
        named_bytes += bytes[largest];
        bytes[largest] = 0;
    }
    size_t first_line = writer->words.evidence_count;
    if (named_bytes > live_bytes / 2)
        add_evidence(writer, "Live then%s:%s.", roles_are_recorded(writer->subject) ? "" : " (inferred)",
                     buffer_string(&line));
    else
        name_sites(writer, &facts->sites);
    vec_free(&line);
    if (live_bytes == writer->subject->device->figures.peak_bytes)
        for (size_t i = first_line; i < writer->words.evidence_count; i++)
            writer->words.evidence_of_peak |= 1U << i;
    const struct block *input = facts->bulk.input;
    if (input && *fact_of(writer, input->tensor, FACT_SHAPE))
        add_evidence(writer, "The model's input was %s %s, or a view of that.",
                     fact_of(writer, input->tensor, FACT_TYPE), fact_of(writer, input->tensor, FACT_SHAPE));
}

static void say_what_was_larger(struct writer *writer, const struct out_of_memory_facts *facts) {
    const struct failure_excess *excess = &facts->evidence.change.excess;
    if (excess->bytes)
        add_evidence(writer, "In this step %s asked for %s, and in no earlier one for more than %s.",
                     sites_label_of_stack(writer->subject->sites, excess->stack), units_bytes(excess->size_bytes).text,
                     units_bytes(excess->earlier_bytes).text);
}

static void admit_unknown_size(struct writer *writer, const struct out_of_memory_facts *facts) {
    const struct failure_space *space = &facts->evidence.space;
    if (!space->total_bytes && facts->failure->has_free_bytes)
        add_essential(
            writer,
            "This file does not tell the device's size. Whatever it has beyond %s was held outside this allocator.",
            units_bytes(space->offered_bytes).text);
}

/* What a newcomer would suspect, or PyTorch's own message suggests, but would not have been enough. */
static void rule_out_others(struct writer *writer, const struct out_of_memory_facts *facts) {
    const struct failure_space *space = &facts->evidence.space;
    if (space->idle_bytes > space->usable_bytes / 100 &&
        facts->failure->size_bytes + facts->failure->live_bytes <= space->usable_bytes)
        add_evidence(writer, "%s was reserved and unused, but memory was still climbing, so that is not the cause.",
                     units_bytes(space->idle_bytes).text);
    if (space->others_bytes > USUAL_OVERHEAD_BYTES)
        add_evidence(writer, "Other processes and the driver held %s.", units_bytes(space->others_bytes).text);
    if (space->is_limited)
        add_evidence(writer, "The process is limited to %s of the %s that it could have had.",
                     units_bytes(space->usable_bytes).text, units_bytes(space->offered_bytes).text);
    admit_unknown_size(writer, facts);
}

/* "needs at least 21.0 GiB, and can have 15.7 GiB" */
static const char *compare_need(struct writer *writer, const struct out_of_memory_facts *facts) {
    const struct failure_space *space = &facts->evidence.space;
    struct label needed = units_bytes(facts->evidence.need.bytes), usable = units_bytes(space->usable_bytes);
    if (!space->total_bytes && !facts->failure->has_free_bytes)
        return arena_format(writer->arena, "needs at least %s", needed.text);
    if (facts->evidence.need.bytes <= space->usable_bytes)
        return arena_format(writer->arena, "needs at least %s of the %s that it can have, and was still climbing",
                            needed.text, usable.text);
    return arena_format(writer->arena, "needs at least %s, and can have %s", needed.text, usable.text);
}

/* ---- Each of these words one cause, and gives the end of the title. ---- */

static const char *word_too_large(struct writer *writer, const struct out_of_memory_facts *facts) {
    say_how_far(writer, facts);
    explain_need(writer, facts);
    if (facts->finished_steps == 1 && facts->bulk.category_bytes[CATEGORY_OPTIMIZER_STATE])
        add_evidence(writer, "The first step fit because the optimizer makes its state only at that step's end.");
    say_what_was_live(writer, facts);
    /* With no steps to go by, a loop that sets things up looks the same as one that leaks. */
    if (!writer->subject->framework && !facts->finished_steps && facts->is_of_one_loop)
        add_essential(writer,
                      "The line that failed had many blocks live. If they are not all needed at once, this is a leak.");
    rule_out_others(writer, facts);
    return arena_format(writer->arena, "the job is too large. It %s", compare_need(writer, facts));
}

static const char *word_larger_input(struct writer *writer, const struct out_of_memory_facts *facts) {
    say_how_far(writer, facts);
    say_what_was_larger(writer, facts);
    explain_need(writer, facts);
    say_what_was_live(writer, facts);
    rule_out_others(writer, facts);
    return arena_format(writer->arena, "this step's input is larger than any before it. It %s",
                        compare_need(writer, facts));
}

static const char *word_growth(struct writer *writer, const struct out_of_memory_facts *facts) {
    const struct failure_growth *growth = &facts->evidence.change.growth;
    say_how_far(writer, facts);
    const char *from = growth->site == NO_SITE
                           ? ""
                           : arena_format(writer->arena, ", most of all from %s", site_label(writer, growth->site));
    if (growth->is_kv_cache)
        add_evidence(writer, "The KV cache had grown to %s.", units_bytes(growth->bytes).text);
    else if (growth->steps)
        add_evidence(writer, "%s was left by %s earlier steps%s.", units_bytes(growth->bytes).text,
                     units_count(growth->steps).text, from);
    else
        add_evidence(writer, "%s was left by earlier steps%s.", units_bytes(growth->bytes).text, from);
    if (growth->holder)
        add_essential(writer, "Held by: %s", growth->holder);
    if (facts->evidence.space.is_limited || facts->evidence.space.others_bytes > USUAL_OVERHEAD_BYTES)
        add_evidence(writer, "The process could have only %s of the device, but more would only put the failure off.",
                     units_bytes(facts->evidence.space.usable_bytes).text);
    return "memory grew from step to step until none was left";
}

static const char *word_absurd_request(struct writer *writer, const struct out_of_memory_facts *facts) {
    const struct failure_space *space = &facts->evidence.space;
    struct label size = units_bytes(facts->failure->size_bytes);
    say_how_far(writer, facts);
    say_what_was_larger(writer, facts);
    if (facts->failure->size_bytes > INT64_MAX)
        add_evidence(writer, "As a signed number that size is -%s.", units_count(-facts->failure->size_bytes).text);
    admit_unknown_size(writer, facts);
    if (space->total_bytes)
        return arena_format(writer->arena, "one request, for %s, is larger than the whole device (%s)", size.text,
                            units_bytes(space->total_bytes).text);
    if (facts->failure->has_free_bytes)
        return arena_format(writer->arena, "one request, for %s, is larger than all that the process can have (%s)",
                            size.text, units_bytes(space->offered_bytes).text);
    return arena_format(writer->arena, "one request, for %s, is far too large", size.text);
}

static const char *word_private_pool(struct writer *writer, const struct out_of_memory_facts *facts) {
    return arena_format(writer->arena, "%s %s unused",
                        facts->private_idle.pool_count == 1 ? "a private pool holds" : "private pools hold",
                        units_bytes(facts->private_idle.bytes).text);
}

static const char *word_fragmentation(struct writer *writer, const struct out_of_memory_facts *facts) {
    const struct failure_space *space = &facts->evidence.space;
    const char *why;
    if (space->layout_is_sampled)
        why = "in a pool that does not tell its layout";
    else if (space->largest_hole_bytes >= facts->failure->size_bytes)
        why = "but the hole that would do belongs to another stream or pool";
    else
        why = arena_format(writer->arena, "but the largest hole was %s", units_bytes(space->largest_hole_bytes).text);
    add_essential(writer, "%s was reserved and unused, %s.", units_bytes(space->idle_bytes).text, why);
    name_pins(writer, &facts->pins, "");
    return "there were enough free bytes, but not in one piece";
}

static void say_need_without_them(struct writer *writer, const struct out_of_memory_facts *facts) {
    say_how_far(writer, facts);
    say_what_was_larger(writer, facts);
    add_essential(writer, "The job %s.", compare_need(writer, facts));
    explain_need(writer, facts);
}

static const char *word_other_process(struct writer *writer, const struct out_of_memory_facts *facts) {
    const struct failure_space *space = &facts->evidence.space;
    say_need_without_them(writer, facts);
    say_what_was_live(writer, facts);
    return arena_format(writer->arena, "other processes and the driver held %s of the device's %s",
                        units_bytes(space->others_bytes).text, units_bytes(space->total_bytes).text);
}

static const char *word_outside_allocator(struct writer *writer, const struct out_of_memory_facts *facts) {
    name_sites(writer, &facts->sites);
    say_need_without_them(writer, facts);
    return arena_format(writer->arena, "this process took %s without going through %s",
                        units_bytes(facts->evidence.space.bypassing_bytes).text, writer->subject->framework->name);
}

static const char *word_process_limit(struct writer *writer, const struct out_of_memory_facts *facts) {
    const struct failure_space *space = &facts->evidence.space;
    if (!space->memory_fraction || !space->total_bytes) {
        add_evidence(writer, "The device had room, and %s refuses such a request only under a memory fraction.",
                     writer->subject->framework->name);
        say_how_far(writer, facts);
        return arena_format(writer->arena, "the process seems to be limited to about %s",
                            units_bytes(space->usable_bytes).text);
    }
    say_need_without_them(writer, facts);
    add_evidence(writer, "With no limit it could have %s.", units_bytes(space->offered_bytes).text);
    return arena_format(writer->arena, "a memory fraction of %g limits the process to %s", space->memory_fraction,
                        units_bytes(space->usable_bytes).text);
}

static const char *word_allocation_limit(struct writer *writer, const struct out_of_memory_facts *facts) {
    const struct failure *failure = facts->failure;
    add_evidence(writer, "CL_DEVICE_MAX_MEM_ALLOC_SIZE is %s bytes, and the request was for %s.",
                 units_count(failure->limit_bytes).text, units_count(failure->size_bytes).text);
    return arena_format(writer->arena, "the request is over the device's limit of %s for one allocation",
                        units_bytes(failure->limit_bytes).text);
}

static const char *word_unknown(struct writer *writer, const struct out_of_memory_facts *facts) {
    name_sites(writer, &facts->sites);
    return facts->failure->size_bytes ? "the device seems to have had room" : "the request's size is not known";
}

/* The names are those of JSON's `cause` and `verdict`. */
static const struct {
    const char *name;
    const char *(*word)(struct writer *writer, const struct out_of_memory_facts *facts);
} causes[FAILURE_CAUSES] = {
    [CAUSE_TOO_LARGE] = {"too_large", word_too_large},
    [CAUSE_GROWTH] = {"growth", word_growth},
    [CAUSE_ABSURD_REQUEST] = {"absurd_request", word_absurd_request},
    [CAUSE_LARGER_INPUT] = {"larger_input", word_larger_input},
    [CAUSE_PRIVATE_POOL] = {"private_pool", word_private_pool},
    [CAUSE_FRAGMENTATION] = {"fragmentation", word_fragmentation},
    [CAUSE_OTHER_PROCESS] = {"other_process", word_other_process},
    [CAUSE_OUTSIDE_ALLOCATOR] = {"outside_allocator", word_outside_allocator},
    [CAUSE_PROCESS_LIMIT] = {"process_limit", word_process_limit},
    [CAUSE_ALLOCATION_LIMIT] = {"allocation_limit", word_allocation_limit},
    [CAUSE_UNKNOWN] = {"unknown", word_unknown},
};

static const char *const verdict_names[FAILURE_VERDICTS] = {[VERDICT_FULL] = "full",
                                                            [VERDICT_FRAGMENTED] = "fragmented",
                                                            [VERDICT_OUTSIDE] = "outside",
                                                            [VERDICT_UNKNOWN] = "unknown"};

void word_out_of_memory(struct writer *writer) {
    const struct out_of_memory_facts *facts = &writer->finding->out_of_memory;
    const struct device *device = writer->subject->device;
    describe_request(writer, facts->failure);
    const char *cause = causes[facts->cause].word(writer, facts);
    if (facts->cause != CAUSE_ABSURD_REQUEST)
        name_private_pools(writer, &facts->private_idle);
    const char *which = "";
    if (device->figures.failures > 1)
        which = arena_format(writer->arena, ", the last of %s failures", units_count(device->figures.failures).text);
    writer->words.title =
        arena_format(writer->arena, "Out of memory on %s at %s%s%s: %s", device_label(device->kind, device->index).text,
                     moment_label(device, facts->failure->time_ns, writer->arena), which,
                     facts->was_survived ? " (the program caught it and went on)" : "", cause);
    writer->words.advice = advise_on_failure(writer, facts);
    writer->words.verdict = verdict_names[facts->verdict];
    writer->words.cause = causes[facts->cause].name;
    writer->words.was_survived = facts->was_survived;
    if (facts->failure->size_bytes)
        writer->words.needed_bytes = facts->evidence.need.bytes;
    if (facts->holder)
        writer->words.holder = arena_format(writer->arena, "%s", facts->holder);
    writer->words.identity = hash_step(writer->words.identity, facts->cause);
}
