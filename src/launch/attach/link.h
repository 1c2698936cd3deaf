/* The command's side of an attachment: from asking a process to record until it has stopped. */
#pragma once

#include <signal.h>

#include "format/attachment.h"
#include "launch/attach/target.h"
#include "launch/run.h"

struct link {
    const struct target *target;
    struct attachment *shared;
    const char *file;
};

/* Whether the process can load the run's library, and write to its folder. */
bool link_check(const struct target *target, const struct run *run, struct error *error);
/* Makes the shared file in the run's folder, and takes hold of its lifeline. Close the link either way. */
bool link_open(struct link *link, const struct target *target, struct run *run, struct error *error);
/* After the library was sent for: waits until the process records, or says why it will not. Any of the blocked
 * signals `endings` ends the wait. */
bool link_await_start(const struct link *link, const sigset_t *endings, struct error *error);
/* False once the process has ended, or has stopped recording by itself. */
bool link_is_recording(const struct link *link);
/* Lets go, and waits a few seconds at most. False if the process still runs and has not answered; it will stop
 * recording when it can. */
bool link_detach(const struct link *link);
void link_close(struct link *link);
