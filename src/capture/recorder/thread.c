#include "capture/recorder/thread.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

THREAD_LOCAL struct thread this_thread;

static struct {
    pthread_key_t key;
    void (*on_exit)(void);
    pthread_mutex_t lock;
    struct workspace *spares;
} threads = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void end_thread(void *argument) {
    struct workspace *workspace = argument;
    threads.on_exit();
    this_thread.inside = true;
    this_thread.workspace = NULL;
    this_thread.grows_pool = false;
    workspace->refusal.time_ns = 0;
    workspace->error.text[0] = '\0';
    pthread_mutex_lock(&threads.lock);
    workspace->next_spare = threads.spares;
    threads.spares = workspace;
    pthread_mutex_unlock(&threads.lock);
    this_thread.inside = false;
}

void thread_init(void (*on_exit)(void)) {
    if (pthread_key_create(&threads.key, end_thread) == 0)
        threads.on_exit = on_exit;
}

void thread_forked(void) {
    if (this_thread.workspace)
        walker_forget(&this_thread.workspace->walker);
    threads.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    threads.spares = NULL;
    this_thread.id = (uint32_t)syscall(SYS_gettid);
    this_thread.open_ranges = 0;
}

RARE struct workspace *thread_make_workspace(void) {
    this_thread.errno_place = &errno;
    int saved_errno = errno;
    pthread_mutex_lock(&threads.lock);
    struct workspace *workspace = threads.spares;
    if (workspace)
        threads.spares = workspace->next_spare;
    pthread_mutex_unlock(&threads.lock);
    if (!workspace)
        workspace = mmap(NULL, sizeof *workspace, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    this_thread.id = (uint32_t)syscall(SYS_gettid);
    this_thread.workspace = workspace == MAP_FAILED ? NULL : workspace;
    if (threads.on_exit)
        pthread_setspecific(threads.key, this_thread.workspace);
    errno = saved_errno;
    return this_thread.workspace;
}

void *recorder_thread_scratch(size_t size) {
    struct workspace *workspace = thread_workspace();
    return workspace && size <= sizeof workspace->scratch ? workspace->scratch : NULL;
}

bool recorder_pool_is_growing(void) {
    return this_thread.grows_pool;
}
