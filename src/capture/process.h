/* The library's life in a process: loading, forking and exiting. */
#pragma once

/* Once, whichever comes first: the library's constructor, or a call from that of another library. */
void process_init(void);
