/* Asks a running job to trace a window, through its spool, and reads that window once it is over. */
#pragma once

#include "base/error.h"
#include "launch/spools.h"
#include "profile/profile.h"

struct demand {
    struct trace_request request;
    uint64_t serial;
    int descriptor; /* keeps the spool, should the job end and its launcher delete it */
    char path[32];  /* of the descriptor */
    struct found_spool spool;
};

/* A demand that was sent must be closed. Until then, no other can be sent to the same process. */
bool demand_send(struct demand *demand, const char *spool_path, struct trace_request request, struct error *error);
/* Waits until the window is over, and fills `profile` with it. On success the caller frees the profile. */
bool demand_collect(struct demand *demand, struct profile *profile, struct error *error);
void demand_close(struct demand *demand);
