/* What the table of frameworks makes of a frame. Texts that are not the profile's live as long as the arena. */
#pragma once

#include "frameworks/framework.h"

/* Whose code a frame is, from the least to the most worth showing. */
enum frame_role {
    ROLE_PLUMBING,  /* the runtime, the interpreter, a dispatcher, a compiler's output */
    ROLE_GENERATED, /* Python that is in no file, such as what a library gives to exec() */
    ROLE_FRAMEWORK, /* a framework's own layers and optimizers */
    ROLE_LIBRARY,
    ROLE_OWN,
};

enum frame_role recognize_role(const struct profile *profile, const struct frame *frame);
/* enum frame_trait */
unsigned recognize_traits(const struct profile *profile, const struct frame *frame);
enum frame_purpose recognize_purpose(const struct profile *profile, const struct frame *frame);
/* The backward node that this frame runs, such as "MmBackward0", or NULL. */
const char *recognize_backward_node(const struct profile *profile, const struct frame *frame, struct arena *arena);
/* Whether it is the one frame of its backward node that is worth showing. */
bool recognize_node_entry(const struct profile *profile, const struct frame *frame, struct arena *arena);
/* The operator that this frame runs, such as "aten::addmm", or NULL. */
const char *recognize_operator(const struct profile *profile, const struct frame *frame, struct arena *arena);
/* Whether it is a line that a compiler wrote from a model. */
bool recognize_compiled_code(const struct profile *profile, const struct frame *frame);
/* Whether it is the path of a model inside the wrapper that compiles it. */
bool recognize_compiled_model(const char *module_path);
/* Whether what this frame calls is a compiled backward graph. */
bool recognize_compiled_backward(const struct profile *profile, const struct frame *frame);
/* What to call a file that is a notebook's cell, or NULL: "In[3]", or "cell 1234.py" where its name has no number. */
const char *recognize_notebook_cell(const char *file, struct arena *arena);
/* Whether it is inside a function that generates a sequence, as far as its name tells. */
bool recognize_generation(const struct profile *profile, stack_id stack);
/* Whether it is inside an operator that joins tensors into a larger one. */
bool recognize_concatenation(const struct profile *profile, stack_id stack);
/* Whether it is inside the launch of a kernel that sums, or otherwise reduces, a tensor. */
bool recognize_reduction_kernel(const struct profile *profile, stack_id stack);
/* Whether it is inside a library that chooses its algorithm, and so its workspace, anew for each size. */
bool recognize_tuned_library(const struct profile *profile, const struct frame *frame);
/* That of a library that the leak is in, or else of the `owner` of its pool, which may be NULL. NULL if none has any.
 */
const char *recognize_advice_on_leak(const struct profile *profile, const struct framework *owner,
                                     const struct leak_scene *scene);
/* Whether the stacks show a process that a data loader started. */
bool recognize_loader_worker(const struct profile *profile);
/* Whether a function's name only says that it is built into the interpreter. */
bool recognize_built_in(const char *function);

/* The name of the framework, such as JAX, whose allocators are in this frame's library; or NULL. */
const char *recognize_pool_library(const struct profile *profile, const struct frame *frame);
