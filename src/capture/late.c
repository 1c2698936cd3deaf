#include "capture/late.h"

#include <pthread.h>

#include "capture/backends.h"
#include "capture/recorder/late.h"
#include "capture/stacks/rebind.h"

static struct {
    pthread_mutex_t lock;
    bool is_guest; /* only an attachment has wanted the library so far */
    bool is_hooked;
} late = {.lock = PTHREAD_MUTEX_INITIALIZER};

void late_start_idle(void) {
    late.is_guest = true;
    recorder_set_idle(true);
}

int late_lock(void) {
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&late.lock);
    return cancel_state;
}

void late_unlock(int cancel_state) {
    pthread_mutex_unlock(&late.lock);
    pthread_setcancelstate(cancel_state, NULL);
}

/* The hooks are idle until all of them are in place, since some come in pairs. */
static void wake(void) {
    recorder_set_idle(true);
    rebind_modules();
    late.is_hooked = true;
    if (late.is_guest)
        recorder_forget_memory();
    backends_wake();
    recorder_set_idle(false);
    backends_adopt();
}

static void see_program(void) {
    if (recorder_is_idle() || backends_lack_hooks())
        wake();
    else
        late_follow_loads();
}

void late_borrow(void) {
    see_program();
}

void late_release(void) {
    if (!late.is_guest)
        return;
    recorder_set_idle(true);
    backends_sleep();
}

void late_keep(void) {
    see_program();
    late.is_guest = false;
}

void late_follow_loads(void) {
    if (late.is_hooked)
        rebind_modules();
}

/* Nothing would ever tell the child to stop. */
void late_forked(void) {
    late.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    if (late.is_guest)
        recorder_set_idle(true);
}
