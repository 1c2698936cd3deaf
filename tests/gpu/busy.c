/* Jobs to attach to. Each prints its process id once it is at work, and goes on until its input ends. */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include "port.h"

static atomic_bool has_ended;

static void announce(void) {
    printf("%d\n", getpid());
    fflush(stdout);
}

/* ---- One step for each line of input ---- */

static APART void *keep_one(void) {
    void *kept = allocate(3 * MIB);
    EXPECT(kept);
    return kept;
}

/* It holds 64 MiB from the start. A step keeps 3 MiB more, and has 5 MiB on top of those for one kernel. */
static void steps(void) {
    begin();
    stream_t stream = new_stream();
    EXPECT(allocate(64 * MIB));
    announce();
    for (char line[16]; fgets(line, sizeof line, stdin); announce()) {
        keep_one();
        void *scratch = allocate(5 * MIB);
        launch(stream, scratch);
        finish(stream);
        release(scratch);
    }
}

/* ---- Threads that each check something that an attachment could break ---- */

static void *use_device(void *unused) {
#ifdef G
    OK(G(Free)(NULL));
#endif
    stream_t stream = new_stream();
    for (size_t round = 0; !has_ended; round++) {
        void *memory = allocate(KIB << round % 10);
        EXPECT(memory);
        fill(stream, memory, KIB);
        finish(stream);
        release(memory);
        usleep(200);
    }
    return unused;
}

static void *use_heap(void *unused) {
    enum { SLOTS = 256 };
    unsigned char *slots[SLOTS] = {0};
    for (unsigned round = 0; !has_ended; round++) {
        unsigned slot = round * 7 % SLOTS;
        EXPECT(!slots[slot] || slots[slot][0] == slot);
        free(slots[slot]);
        slots[slot] = malloc(1 + round % 200000);
        slots[slot][0] = (unsigned char)slot;
        if (round % 2000 == 0)
            EXPECT(usleep(1000) == 0);
    }
    for (unsigned slot = 0; slot < SLOTS; slot++)
        free(slots[slot]);
    return unused;
}

static void *load_libraries(void *unused) {
    while (!has_ended) {
        void *library = dlopen("libresolv.so.2", RTLD_NOW);
        EXPECT(library && dlclose(library) == 0);
        EXPECT(usleep(3000) == 0);
    }
    return unused;
}

static void *have_children(void *unused) {
    while (!has_ended) {
        int status;
        pid_t child = fork();
        if (child == 0)
            _exit(7);
        EXPECT(waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == 7);
        EXPECT(usleep(20000) == 0);
    }
    return unused;
}

static atomic_uint signals_taken;

static void take_signal(int number) {
    (void)number;
    signals_taken++;
}

/* Only this thread takes the signal, and each one must come once. */
static void *count_signals(void *unused) {
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, SIGRTMIN);
    pthread_sigmask(SIG_UNBLOCK, &only, NULL);
    for (unsigned sent = 1; !has_ended; sent++) {
        EXPECT(pthread_kill(pthread_self(), SIGRTMIN) == 0 && signals_taken == sent);
        EXPECT(usleep(300) == 0);
    }
    return unused;
}

static void threads(void) {
    static void *(*const jobs[])(void *) = {use_device,     use_device,    use_heap,
                                            load_libraries, have_children, count_signals};
    enum { COUNT = sizeof jobs / sizeof *jobs };
    pthread_t started[COUNT];
    begin();
    signal(SIGRTMIN, take_signal);
    for (size_t i = 0; i < COUNT; i++)
        OK(pthread_create(&started[i], NULL, jobs[i], NULL));
    announce();
    char byte;
    EXPECT(read(STDIN_FILENO, &byte, 1) == 0);
    has_ended = true;
    for (size_t i = 0; i < COUNT; i++)
        OK(pthread_join(started[i], NULL));
}

SCENARIOS(SCENARIO(steps), SCENARIO(threads))
