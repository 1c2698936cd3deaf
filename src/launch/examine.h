/* Finds out whether a runtime can be recorded here, by running its probe under the recorder. */
#pragma once

#include "base/words.h"
#include "launch/run.h"

struct examination {
    int exit_code;     /* an enum probe_result, unless the probe crashed */
    bool was_recorded; /* the probe's allocation is in its recording */
    struct words warnings;
};

/* The probe prints what it finds on stdout. The warnings live as long as the run. */
struct examination examine_runtime(struct run *run, const char *backend);
