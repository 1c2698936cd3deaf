/* Receives the letters of a run's processes: their spools, and why they recorded nothing. */
#pragma once

#include <sys/resource.h>

#include "base/vec.h"
#include "base/words.h"
#include "format/letter.h"

struct held_spool {
    int descriptor;
    uint32_t sender; /* its process, or 0 if that is not known */
};

struct mailbox {
    struct letter_address address;
    int listener;     /* -1 where sockets are forbidden; the spools in the run's folder are still found */
    VEC(int) waiting; /* connections whose letter has not come yet */
    VEC(struct held_spool) spools;
    struct words reasons, warnings; /* each text once */
    struct rlimit descriptor_limit; /* as it was at first */
    struct arena arena;
};

void mailbox_open(struct mailbox *mailbox);
/* Puts its address into the environment. */
void mailbox_announce(const struct mailbox *mailbox);
/* Takes in what has come, without waiting. */
void mailbox_collect(struct mailbox *mailbox);
/* Closes one of its spools. */
void mailbox_drop(struct mailbox *mailbox, int descriptor);
void mailbox_close(struct mailbox *mailbox);
