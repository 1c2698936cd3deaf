/* Asks a running job to walk its objects, through its spool, so that a dump can say who holds its memory. */
#pragma once

enum walk_answer {
    WALK_NOT_OFFERED, /* it does not use PyTorch, or was recorded with --no-holders */
    WALK_UNANSWERED,  /* it is stuck or stopped */
    WALK_ANSWERED,
};

/* Waits for a second at most, and longer only once the job has begun to walk. */
enum walk_answer walk_request(const char *spool_path);
