/* A line on stderr that shows long work moving. It appears only on a terminal, and only after half a second. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* `total` may be 0 if it is not known. */
void progress_show(const char *what, uint64_t done, uint64_t total);
/* Call this before anything else is printed. */
void progress_clear(void);
/* While it is muted, this thread leaves the line to whoever shows the progress of the whole work. */
void progress_mute(bool is_muted);
