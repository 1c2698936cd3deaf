/* What a back end provides. The table in capture/backends.c lists them. */
#pragma once

#include "capture/recorder/recorder.h"

struct backend {
    const char *name; /* NULL for one that cannot be turned off */
    /* Any of the functions may be NULL. */
    void (*load)(void);          /* when the library loads */
    const char *(*attach)(void); /* at memprof_start: NULL, or why a runtime that is in use cannot be seen */
    void (*stop)(void);          /* when recording stops, after a flush */
    void (*flush)(void);         /* hand over the activity that is complete */
    void (*find_holders)(void);  /* now, on this thread */
    void (*forked)(void);        /* in the child of a fork */
    /* These four are for hooks that come late; see capture/late.h. */
    bool (*lacks_hooks)(void); /* whether the program has a library whose calls pass them by */
    void (*wake)(void);        /* the hooks are in place, and the recorder is about to stop being idle */
    void (*adopt)(void);       /* it has: hand over what the program holds */
    void (*sleep)(void);       /* it is idle again: let go of threads and of the vendor's profiler */
    /* The made-up address of the block that the program knows by this handle or pointer, or 0. */
    uint64_t (*block_address)(uint64_t handle);
};
