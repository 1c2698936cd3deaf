/* PyTorch can be told to leave kinds of entry out of its history (`skip_actions`), and the snapshot does not say so.
 * A kind counts as skipped if there is none of it, and the rest cannot have happened without. */
#pragma once

#include "import/torch/tree.h"

struct skipped_actions {
    bool allocs;
    bool frees;           /* both requested and completed ones */
    bool completed_frees; /* but not the requested ones */
    bool segments;        /* those taken, or those given back */
};

/* `trace` holds a device's entries, and `segments` the dicts of its segments. */
struct skipped_actions torch_find_skipped(struct tree *tree, struct values trace, struct values segments);
