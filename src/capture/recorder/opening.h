/* Creates a process's spool, and says in its header whose it is. */
#pragma once

#include "capture/recorder/tables/store.h"

/* At start-up, before the program can have replaced its stderr. */
void opening_init(void);

/* Where the launcher takes letters. It is empty if there is no launcher. */
const struct letter_address *opening_launcher(void);

/* Under the launcher the spool goes straight to a file, and a failure is reported on stderr. */
bool opening_create_spool(struct store *store, uint64_t max_entries, uint64_t time_ns);
