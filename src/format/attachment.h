/* What `memprof attach` and the library agree on. They share one small file, which both map. */
#pragma once

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>

#include "format/letter.h"

/* The thread that loads the library has this name, and then runs this function of it. */
#define ATTACHMENT_THREAD "memprof-attach"
#define ATTACHMENT_ENTRY "memprof_private_attach"
#define ATTACHMENT_FILE "attachment"

/* The function gets a page of its own to unmap, which starts with the path of the file. */
enum { ATTACHMENT_PAGE_BYTES = 4096 };

enum attachment_state {
    ATTACHMENT_ASKED,
    ATTACHMENT_STARTING,
    ATTACHMENT_RECORDING,
    ATTACHMENT_ENDED,
};

struct attachment {
    /* Why it did not begin, or ended early. It is first, since code that could not load the library writes it too. */
    char problem[1024];
    char release[32]; /* the command's, which must be the library's */

    /* The command holds it for as long as it wants the recording. It is robust, so the command's death lets go of it,
     * and the process keeps no descriptor open to learn of that. */
    pthread_mutex_t lifeline;
    /* The library's thread holds this one, so the command learns of an exit or an exec in the same way. */
    pthread_mutex_t presence;
    _Atomic enum attachment_state state;

    char folder[PATH_MAX]; /* for the spool */
    struct letter_address launcher;
    uint32_t launcher_pid;
    bool no_kernels, no_holders;
};

/* For a mutex that was only tried in order to learn whether it is held: gives it back, if `result` says that it was
 * taken. One whose holder has died must be mended first, or it would seem to be held from then on. */
static inline void attachment_give_back(pthread_mutex_t *mutex, int result) {
    if (result == EOWNERDEAD)
        pthread_mutex_consistent(mutex);
    if (result == 0 || result == EOWNERDEAD)
        pthread_mutex_unlock(mutex);
}
