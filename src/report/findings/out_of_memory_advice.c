#include "report/findings/out_of_memory_advice.h"

#include "base/text.h"
#include "profile/tensors.h"

static bool is_batch_of_one(const struct writer *writer, const struct failure_bulk *bulk) {
    const struct profile *profile = writer->subject->profile;
    return bulk->input && text_starts(profile_text(profile, tensor_fact(profile, bulk->input, FACT_SHAPE)), "[1,");
}

static const char *advise_on_batch(struct writer *writer, const struct failure_bulk *bulk) {
    const struct trainer *trainer = bulk->setup.trainer;
    const char *smaller = bulk->is_evaluating ? trainer->smaller_evaluation_batch : trainer->smaller_batch;
    if (is_batch_of_one(writer, bulk))
        smaller = "use a shorter or smaller input";
    if (bulk->is_evaluating && bulk->keeps_graph)
        return arena_format(writer->arena,
                            "if no backward pass follows, call the model under torch.no_grad(); otherwise %s", smaller);
    /* A file that does not say whether a graph was kept may be of inference. */
    if (bulk->setup.has_checkpointing || bulk->is_evaluating)
        return smaller;
    if (!roles_are_recorded(writer->subject))
        return arena_format(writer->arena, "%s; in training, you can also %s", trainer->smaller_evaluation_batch,
                            trainer->checkpointing);
    return bulk->keeps_graph ? arena_format(writer->arena, "%s; or %s", smaller, trainer->checkpointing) : smaller;
}

static const char *advise_on_size(struct writer *writer, const struct out_of_memory_facts *facts) {
    const struct failure_bulk *bulk = &facts->bulk;
    switch (bulk->kind) {
    case BULK_OF_BATCH:
        return advise_on_batch(writer, bulk);
    case BULK_OF_KV_CACHE:
        return is_batch_of_one(writer, bulk) ? "use a shorter prompt" : "run fewer sequences at once, or shorter ones";
    case BULK_OF_WEIGHTS:
        if (facts->phase == JOB_BACKWARD)
            return "a smaller batch will not do: train fewer of the parameters, or shard the model over several "
                   "devices";
        return "most of the memory is weights: use a smaller model or a narrower type such as bfloat16, or spread it "
               "over several devices";
    case BULK_OF_OPTIMIZER_STATE:
        return arena_format(writer->arena, "%s; or train fewer of the parameters", bulk->setup.trainer->smaller_state);
    case BULK_OF_OPTIMIZER_TEMPORARIES:
        return arena_format(writer->arena, "%s, so that it makes no temporary for each parameter",
                            bulk->setup.trainer->fused_optimizer);
    case BULK_UNKNOWN:
        break;
    }
    return "hold less at once: work on the data in pieces, or free the largest blocks sooner";
}

static const char *advise_on_growth(struct writer *writer, const struct out_of_memory_facts *facts) {
    const struct failure_growth *growth = &facts->evidence.change.growth;
    if (growth->is_kv_cache)
        return "generate fewer tokens, or for fewer sequences at once";
    if (growth->is_leak)
        return "fix the leak that is named below; a smaller batch would only put the failure off";
    if (growth->is_graph)
        return "keep .item() or .detach() of each step's result, and not its graph; evaluate under torch.no_grad()";
    if (writer->subject->framework)
        return "let go of each step's tensors before the next, or move what must be kept to the CPU";
    return "free each step's blocks before the next, or allocate them once and use them again";
}

static const char *advise_on_holes(const struct writer *writer, const struct out_of_memory_facts *facts) {
    const struct framework *framework = writer->subject->framework;
    if (!framework || !framework->advice_on_holes)
        return "trim the pool, or allocate long-lived blocks first";
    if (facts->gains_from_expandable_segments)
        return framework->advice_on_holes(writer->subject->profile, writer->subject->device);
    return "allocate long-lived tensors first, and on fewer streams";
}

static const char *advise_on_cause(struct writer *writer, const struct out_of_memory_facts *facts) {
    const struct framework *framework = writer->subject->framework;
    switch (facts->cause) {
    case CAUSE_TOO_LARGE:
        return advise_on_size(writer, facts);
    case CAUSE_GROWTH:
        return advise_on_growth(writer, facts);
    case CAUSE_LARGER_INPUT:
        if (facts->bulk.kind == BULK_UNKNOWN)
            return "limit the size of an input, or work on a large one in pieces";
        return "limit the inputs' length or size, or put fewer of the large ones in a batch";
    case CAUSE_ABSURD_REQUEST:
        if (framework)
            return "check the tensor's shape: look for an unintended broadcast; if it is right, compute it in pieces";
        return "check how the size is computed: look for an overflow, a negative number or a wrong unit";
    case CAUSE_PRIVATE_POOL:
        return framework && framework->advice_on_private_pools ? framework->advice_on_private_pools
                                                               : "release the pool once it is no longer needed";
    case CAUSE_FRAGMENTATION:
        return advise_on_holes(writer, facts);
    case CAUSE_OTHER_PROCESS:
        return "stop the other processes on this GPU, or run on another one";
    case CAUSE_OUTSIDE_ALLOCATOR:
        return "free what the sites above hold, or limit the pool of the library that took it";
    case CAUSE_PROCESS_LIMIT:
        return "raise or remove set_per_process_memory_fraction(), or the allocator's per_process_memory_fraction";
    case CAUSE_ALLOCATION_LIMIT:
        return "split the data over several buffers, each within the limit";
    default:
        return "check for a limit on this process or on one allocation, and for other processes on this GPU";
    }
}

const char *advise_on_failure(struct writer *writer, const struct out_of_memory_facts *facts) {
    const char *advice = advise_on_cause(writer, facts);
    if (!facts->was_survived)
        return advice;
    return arena_format(writer->arena, "nothing, if the program was finding out what fits. If not, %s", advice);
}
