/* Lets the agent read a tensor's gradient and its graph while other threads train.
 *
 * `tensor.grad = None` frees the old gradient before it clears the pointer, and lets go of the GIL in between. That is
 * just when a thread that has been waiting for the GIL gets it, and reading `tensor.grad` then crashes the job.
 * `tensor.detach_()` does the same to `tensor.grad_fn`. */
#pragma once

#include <stdbool.h>

/* Gives the agent's package `guard_getter(TensorBase, getter)`. That starts to watch for both changes, and returns a
 * getter which gives None for a tensor in the middle of one. False, with an exception set, if it cannot. */
bool gradients_offer_guard(void *package);
