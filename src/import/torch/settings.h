/* The allocator's settings, as a PyTorch snapshot tells them. */
#pragma once

#include "import/torch/tree.h"

/* For a pool's record: the text that was set last, followed by whatever else the snapshot shows to be in force. */
text_id torch_read_settings(struct tree *tree, struct values settings, struct values segments);
