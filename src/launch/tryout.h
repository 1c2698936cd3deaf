/* Runs a program under the recorder until it has shown enough, and gives its recording without saving it. */
#pragma once

#include "base/words.h"
#include "launch/child.h"
#include "launch/run.h"
#include "profile/profile.h"

struct tryout {
    struct words program; /* ends with a NULL that is not counted */
    /* Asked now and then about each process's recording so far. Once it says yes, the program is ended. If it is NULL,
     * the program runs to its own end. */
    bool (*is_enough)(const struct profile *profile, void *context);
    void *context;
};

/* The program's standard output goes to our standard error. Fills `profile`, which the caller frees, with the recording
 * of its fullest process. That of a program which was ended has ENDING_OF_DUMP. A Ctrl-C ends us too. */
bool tryout_run(const struct tryout *tryout, struct profile *profile, struct error *error);
