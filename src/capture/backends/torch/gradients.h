/* Lets the agent read a gradient while other threads train.
 *
 * `tensor.grad = None` frees the old gradient before it clears the pointer, and lets go of the GIL in between. That is
 * just when a thread that has been waiting for the GIL gets it, and reading `tensor.grad` then crashes the job. */
#pragma once

#include <stdbool.h>

/* Gives the agent's package `guard_gradients(TensorBase, getter)`. That starts to watch the assignments, and returns a
 * getter which gives None for a tensor whose gradient is being assigned. False, with an exception set, if it cannot. */
bool gradients_offer_guard(void *package);
