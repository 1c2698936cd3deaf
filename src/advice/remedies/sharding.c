/* Under DistributedDataParallel every rank keeps the whole optimizer state. Each need only keep its share. */
#include "advice/remedy.h"

static int largest_first(const void *left, const void *right) {
    return ORDER(*(const uint64_t *)right, *(const uint64_t *)left);
}

/* ZeroRedundancyOptimizer gives each parameter whole, the largest first, to the rank that has the least so far. */
static double share_of_this_rank(const struct run *run, unsigned ranks) {
    VEC(uint64_t) sizes = {0};
    struct map seen = {0};
    vec_each (tensor, &run->tensors) {
        const struct form *form = tensor->form;
        if (tensor->category == CATEGORY_OPTIMIZER_STATE && form->rank && !map_get(&seen, form->name_key)) {
            map_put(&seen, form->name_key, true);
            vec_push(&sizes, form->elements);
        }
    }
    vec_sort(&sizes, largest_first);
    /* Ranks beyond the number of parameters get none. */
    size_t used = LESSER(ranks, sizes.count);
    uint64_t *loads = xcalloc(used + 1, sizeof *loads), total = 0;
    vec_each (size, &sizes) {
        size_t least = 0;
        for (size_t rank = 1; rank < used; rank++)
            if (loads[rank] < loads[least])
                least = rank;
        loads[least] += *size;
        total += *size;
    }
    size_t own = (size_t)GREATER(run->subject->profile->rank, 0);
    double share = total ? (double)loads[LESSER(own, used)] / (double)total : 1.0 / ranks;
    free(loads);
    map_free(&seen);
    vec_free(&sizes);
    return share;
}

static void rewrite(struct draft *draft, const void *details) {
    vec_each (piece, &draft->pieces)
        if (piece->tensor->category == CATEGORY_OPTIMIZER_STATE || tensor_is_optimizers_temporary(piece->tensor))
            piece_scale(piece, *(const double *)details);
}

void propose_sharding(const struct run *run, struct remedies *remedies) {
    static const char *const lines[TRAINING_LOOPS] = {
        [LOOP_OF_PROGRAM] = "from torch.distributed.optim import ZeroRedundancyOptimizer\n"
                            "ZeroRedundancyOptimizer(model.parameters(), optimizer_class=torch.optim.AdamW, lr=lr)",
        [LOOP_OF_TRAINER] = "from torch.distributed.optim import ZeroRedundancyOptimizer\n"
                            "Trainer(optimizer_cls_and_kwargs=(ZeroRedundancyOptimizer,\n"
                            "                                  {\"optimizer_class\": torch.optim.AdamW, \"lr\": lr}))",
        [LOOP_OF_LIGHTNING] = "from torch.distributed.optim import ZeroRedundancyOptimizer\n"
                              "ZeroRedundancyOptimizer(self.parameters(), optimizer_class=torch.optim.AdamW, lr=lr)"
                              "  # in configure_optimizers",
    };
    if (!run->code.has_replicas || run->code.has_sharding)
        return;
    unsigned ranks = pytorch_rank_count(run->subject->profile);
    if (ranks < 2)
        return;
    double share = share_of_this_rank(run, ranks);
    vec_push(remedies, (struct remedy){.title = run_format(run, "Shard the optimizer's state over the %u ranks", ranks),
                                       .how = lines[run->code.loop],
                                       .cost = "a broadcast of the parameters in each step; call "
                                               "consolidate_state_dict() before saving the optimizer",
                                       .price = PRICE_NEW_CODE,
                                       .rewrite = rewrite,
                                       .details = run_keep(run, share),
                                       .is_rough = !run->has_facts});
}
