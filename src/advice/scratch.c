/* The largest scratch space is that of the sum which gives a bias its gradient. PyTorch's reduction takes two floats
 * for each number that it adds up, until the device has enough blocks to run; and none for few rows. */
#include "advice/scratch.h"

enum { BYTES_PER_NUMBER = 2 * sizeof(float), LEAST_ROWS = 1024 };
/* A linear layer's backward pass makes no more blocks than this. */
enum { MOST_BEFORE = 8 };

/* The gradient of the layer's input comes first, and has as many rows as were summed. 0 if this is no such sum. */
static uint64_t rows_summed(const struct run *run, const struct tensor *scratch) {
    const struct tensor *first = run->tensors.items + scratch->pass->first_tensor;
    uint64_t rows = 0;
    for (const struct tensor *after = scratch; after > first && after + MOST_BEFORE > scratch; after--) {
        const struct tensor *tensor = after - 1;
        if (tensor->form->module_key != scratch->form->module_key)
            break;
        if (tensor->operation == OPERATION_LINEAR && tensor->form->rank == 2 && tensor_is_of_data(tensor))
            rows = tensor->form->sizes[0];
    }
    bool is_explained = rows && scratch->asked_bytes <= rows * scratch[-1].form->elements * BYTES_PER_NUMBER;
    return scratch->phase == JOB_BACKWARD && is_explained ? rows : 0;
}

void scratch_shrink(struct draft *draft, const struct tensor *scratch, double share) {
    struct draft_piece *piece = draft_piece_of(draft, scratch);
    double rows = (double)rows_summed(draft->run, scratch) * share;
    if (draft_is_hopeful(draft)) {
        piece_scale(piece, rows && rows < LEAST_ROWS ? 0 : share);
    } else if (rows && piece->asked_bytes) {
        double most_bytes = rows < LEAST_ROWS / 2.0 ? 0 : rows * (double)scratch[-1].form->elements * BYTES_PER_NUMBER;
        piece_scale(piece, LESSER(most_bytes / (double)piece->asked_bytes, 1));
    }
}
