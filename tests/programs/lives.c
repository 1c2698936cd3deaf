/* Processes that outlive their parents, lose their files or give up their rights.
 * Each waits for a file named `go` where a test has something to do first. */
#include <fcntl.h>
#include <memprof.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <unistd.h>

#include "scenario.h"

enum { NOBODY = 65534, MANY = 30000 };

static void allocate(size_t bytes) {
    static size_t count;
    memprof_track_alloc(0, AT(++count), bytes, NULL);
}

/* So many that the spool has to grow. */
static APART void allocate_many(void) {
    for (int i = 0; i < MANY; i++)
        allocate(KIB);
}

static void say_id(void) {
    printf("%d\n", getpid());
    fflush(stdout);
}

/* It gives up after a minute, so that a failed test leaves nothing behind. */
static void wait_for_go(void) {
    for (int tries = 0; access("go", F_OK) != 0; tries++) {
        EXPECT(tries < 6000);
        usleep(10000);
    }
}

/* [early]: with that, it has a spool before it waits. */
static void waits(void) {
    if (arguments[0])
        allocate(MIB);
    say_id();
    wait_for_go();
    allocate_many();
}

static void detach(void) {
    if (fork())
        _exit(0);
    setsid();
    if (fork())
        _exit(0);
    say_id();
    closefrom(0);
}

/* As a server that sets its title does, it writes over the environment that it started with. */
static void daemon_with_title(void) {
    for (char **variable = environ; *variable; variable++)
        memset(*variable, ' ', strlen(*variable));
    detach();
    wait_for_go();
    if (fork())
        _exit(0);
    allocate(100 * MIB);
}

static void *go_on(void *unused) {
    wait_for_go();
    allocate(900 * MIB);
    return unused;
}

/* [parent_too]. The child's first thread ends before it does. */
static void outlived(void) {
    int ready[2];
    EXPECT(pipe(ready) == 0);
    if (arguments[0])
        allocate(5 * MIB);
    if (fork()) {
        close(ready[1]);
        EXPECT(read(ready[0], &(char){0}, 1) == 0);
        exit(7);
    }
    allocate(MIB);
    say_id();
    closefrom(0);
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, go_on, NULL) == 0);
    pthread_exit(NULL);
}

/* [early | own]: with the first it has a spool before, and with the second it records itself. */
static void drops_rights(void) {
    bool records_itself = arguments[0] && strcmp(arguments[0], "own") == 0;
    if (records_itself)
        EXPECT(memprof_start(NULL) == 0);
    if (arguments[0])
        allocate(MIB);
    closefrom(STDERR_FILENO + 1);
    EXPECT(seteuid(NOBODY) == 0);
    if (!records_itself)
        EXPECT(seteuid(0) == 0 && setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
    allocate_many();
    if (records_itself)
        EXPECT(seteuid(0) == 0 && memprof_stop() == 0 && memprof_snapshot("snap.bin") == 0);
}

/* Prints what the kernel says of its memory. */
static void locks_memory(void) {
    EXPECT(mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
    allocate(MIB);
    char status[4096] = "";
    EXPECT(read(open("/proc/self/status", O_RDONLY), status, sizeof status - 1) > 0);
    puts(status);
}

/* SIGNAL: exits with the value that came with it. */
static void takes_value(void) {
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, (int)strtol(arguments[0], NULL, 10));
    sigprocmask(SIG_BLOCK, &wanted, NULL);
    say_id();
    siginfo_t info;
    EXPECT(sigtimedwait(&wanted, &info, &(struct timespec){.tv_sec = 60}) > 0);
    exit(info.si_value.sival_int);
}

SCENARIOS(SCENARIO(waits), SCENARIO(daemon_with_title), SCENARIO(outlived), SCENARIO(drops_rights),
          SCENARIO(locks_memory), SCENARIO(takes_value))
