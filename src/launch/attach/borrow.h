/* Stops one thread of another process for a moment, and if that is safe has it run the stub. */
#pragma once

#include "launch/attach/image.h"

enum borrowing {
    BORROWED,
    BORROW_NOT_NOW,   /* it goes on as it was; another thread or another moment may do */
    BORROW_FORBIDDEN, /* by the system */
    BORROW_STUCK,     /* it did not stop, and stays traced until the calling process ends */
};

enum borrowing borrow_thread(const struct image *image, const struct mappings *mappings, pid_t thread,
                             const struct stub_orders *orders);
