/* Notices processes that the program started with an environment of their own, and that use a GPU unrecorded. */
#pragma once

#include "base/map.h"
#include "launch/run.h"

struct strays {
    struct map warned; /* the processes that have been warned of */
    uint64_t due_ns;
    size_t count;
};

/* Warns of each once. It looks only now and then, so it can miss one that ends soon. */
void strays_tick(struct strays *strays, const struct run *run);
void strays_free(struct strays *strays);
