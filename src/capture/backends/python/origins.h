/* Some Python files stand for something else, and only the process knows what: a notebook's kernel names a cell by a
 * hash, and torch.compile runs a file that it wrote from the model's lines. This records what they stand for. */
#pragma once

/* For the file of each frame that is new to the recorder, under its lock. The work is left to a pending call.
 * `cpython_find` must have succeeded. */
void origins_notice(const char *file);
/* In the child of a fork, whose spool has none yet. */
void origins_forget(void);
