#include "launch/attach/owner.h"

#include <errno.h>
#include <grp.h>
#include <string.h>
#include <unistd.h>

static bool fail_to_change(const struct target *target, struct error *error) {
    return fail(error, "cannot change to the user of process %d, or back: %s", target->pid, strerror(errno));
}

bool owner_act_as(const struct target *target, struct error *error) {
    if (target->uid == getuid() || (setgroups(0, NULL) == 0 && setegid(target->gid) == 0 && seteuid(target->uid) == 0))
        return true;
    return fail_to_change(target, error);
}

bool owner_act_as_root(const struct target *target, struct error *error) {
    if (target->uid == getuid() || (seteuid(0) == 0 && setegid(getgid()) == 0))
        return true;
    return fail_to_change(target, error);
}

bool owner_become(const struct target *target, struct error *error) {
    if (target->uid == getuid() || (setgid(target->gid) == 0 && setuid(target->uid) == 0))
        return true;
    return fail_to_change(target, error);
}
