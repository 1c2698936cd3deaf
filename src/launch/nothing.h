/* Says why a run recorded nothing. */
#pragma once

#include "launch/child.h"
#include "launch/mailbox.h"

/* Gives the causes that are known, and only where there is none, the likely ones. */
void nothing_explain(struct words program, struct child_result child, const struct mailbox *mailbox,
                     const char *output);
/* For a run that some processes outlive: gives only the causes that are known, if any. */
void nothing_explain_so_far(struct words program, struct child_result child, const struct mailbox *mailbox);
