/* The calls of a program that steer PyTorch's caching allocator or load its data, as its stacks show them. */
#pragma once

#include "profile/profile.h"

enum steering_call { STEERS_NOTHING, STEERS_EMPTY_CACHE, STEERS_CAPTURE_BEGIN };

enum steering_call pytorch_steering_call(const struct profile *profile, stack_id stack);

/* Whether it is in a data loader's loop, in a process that was started for that. */
bool pytorch_stack_is_of_loader_worker(const struct profile *profile, stack_id stack);
