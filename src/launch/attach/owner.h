/* Under sudo, only the entering of a process is done as root. The spool and the snapshot are its user's, as they would
 * be without sudo. For a process of our own user, these do nothing. */
#pragma once

#include "launch/attach/target.h"

bool owner_act_as(const struct target *target, struct error *error);
bool owner_act_as_root(const struct target *target, struct error *error);
/* There is no way back from this one. */
bool owner_become(const struct target *target, struct error *error);
