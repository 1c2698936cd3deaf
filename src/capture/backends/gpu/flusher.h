/* The helper thread that collects activity on a timer. */
#pragma once

/* Calls `flush` a few times a second from a thread of its own, so that a killed run loses little. */
void gpu_start_flusher(void (*flush)(void));
/* Returns once no flush is under way. */
void gpu_stop_flusher(void);
void gpu_flusher_forked(void);
