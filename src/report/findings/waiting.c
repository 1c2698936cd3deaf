/* Says what memory waits for, what that costs, and how to let it go. */
#include "base/units.h"
#include "report/findings/writer.h"

struct cause_words {
    const char *name; /* JSON's `cause` */
    const char *what, *why, *advice;
};

static const struct cause_words causes[WAITING_CAUSES] = {
    [WAITING_FOR_QUEUE] =
        {"queued", "buffers that were released, but wait for queued commands",
         "A released buffer stays until every command that uses it has run, and the host was far "
         "ahead of the device.",
         "create the buffer once and use it again, or call clFinish in the loop before creating more"},
    [WAITING_FOR_STREAM] =
        {"queued", "tensors that were freed, but wait for another stream",
         "After record_stream(), a freed tensor's memory stays taken until that stream has caught up. "
         "It counts as reserved, and not in max_memory_allocated().",
         "keep the host from running ahead, with stream.synchronize() in the loop, or use the same "
         "tensors again"},
    [WAITING_GARBAGE] = {"garbage", "garbage that waits for Python's collector",
                         "Objects that refer to each other are freed only by the collector, which does not know how "
                         "full the device is.",
                         "break the cycle, with a weakref or by deleting the attribute, or call gc.collect() once the "
                         "objects are dropped"},
    [WAITING_OUTPUTS] = {"last_step", "outputs of an earlier step",
                         "They were kept into the next step, where no operator was seen to use them.",
                         "`del` the variable at the end of each step, or move the step into a function"},
    [WAITING_ZEROED] = {"last_step", "gradients that hold only zeroes",
                        "They were zeroed in place, and so stay through the next forward pass.",
                        "zero_grad(set_to_none=True), straight after the optimizer's step"},
    [WAITING_CHECKPOINT] = {"unused", "a checkpoint that was already loaded",
                            "load_state_dict() copied it into the model, and no operator was seen to use it again.",
                            "load it with map_location=\"cpu\", or `del` it after load_state_dict()"},
    [WAITING_MODEL] = {"unused", "a model that is never used",
                       "From the first step to the end, it was not called, and no operator took any of its weights.",
                       "`del` it before the loop, or keep it on the CPU"},
    [WAITING_GRAPH] =
        {"unused_graph", "an autograd graph that no backward pass uses",
         "The model ran with gradients on, so it kept its activations for a backward pass that never came.",
         "run the model under `with torch.no_grad():`; model.eval() does not turn gradients off"},
};

static struct cause_words words_for(const struct writer *writer) {
    const struct waiting_facts *facts = &writer->finding->waiting;
    struct cause_words words = causes[facts->cause];
    if (facts->is_through_backward) {
        words.what = "outputs that are kept after their last use";
        words.why =
            "They were kept through the backward pass, which does not need them, and no operator was seen to use "
            "them again.";
        words.advice = "`del` the variable once the loss is computed, before backward()";
    }
    if (facts->is_in_eval_mode) {
        words.what = "an autograd graph of a model in evaluation mode";
        words.why =
            "The model ran with gradients on, so it kept its activations. Only a backward pass would need them.";
    }
    if (facts->cause == WAITING_CHECKPOINT && device_kind_is_host(writer->subject->device->kind))
        words.advice = "`del` it after load_state_dict()";
    return words;
}

static void describe_saving(struct writer *writer) {
    const struct waiting_facts *facts = &writer->finding->waiting;
    const char *bound = "";
    if (facts->is_upper_bound)
        bound = "at best ";
    else if (facts->cause == WAITING_GRAPH || facts->cause == WAITING_GARBAGE)
        bound = "about ";
    add_essential(writer, "Without that, the peak would fall from %s to %s%s.%s", units_bytes(facts->level_bytes).text,
                  bound, units_bytes(facts->level_bytes - writer->finding->bytes).text,
                  facts->is_upper_bound ? " The part of the run that the timeline lacks may keep it higher." : "");
}

void word_waiting(struct writer *writer) {
    const struct finding *finding = writer->finding;
    const struct waiting_facts *facts = &finding->waiting;
    struct cause_words words = words_for(writer);
    writer->words.cause = words.name;
    writer->words.advice = words.advice;
    writer->words.identity = hash_step(writer->words.identity, facts->cause);
    writer->words.title = arena_format(
        writer->arena, facts->is_at_failure ? "At the failure, %s was taken by %s" : "%s could be saved: %s",
        units_bytes(finding->bytes).text, words.what);

    add_evidence(writer, "At the %s, %s in %s block%s waited, %s of all that was taken.",
                 facts->is_at_failure ? "failure" : "peak", units_bytes(facts->waiting_bytes).text,
                 units_count(facts->waiting_blocks).text, units_plural(facts->waiting_blocks),
                 units_percent(facts->waiting_bytes, facts->level_bytes).text);
    add_evidence(writer, "%s", words.why);
    if (writer->words.site)
        add_evidence(writer, "Allocated at: %s", writer->words.site);
    if (facts->keeper) {
        writer->words.holder = arena_format(writer->arena, "%s", profile_text(writer->subject->profile, facts->keeper));
        add_essential(writer, "Held by: %s", writer->words.holder);
    }
    if (!facts->is_at_failure)
        describe_saving(writer);
}
