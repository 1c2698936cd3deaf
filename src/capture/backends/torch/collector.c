#include "capture/backends/torch/collector.h"

#include <string.h>

#include "capture/stacks/loader.h"

enum {
    /* Every release has the counter in this much of its interpreter's state, which is many times larger. */
    SEARCHED_INTS = 4096,
    PROBES = 7,
};

static struct {
    void *(*main_interpreter)(void);
    void *(*new_set)(void *members);
    void (*release)(void *object);
} python;

static bool find_functions(void) {
    void *program = loader_open(NULL);
    python.main_interpreter = loader_symbol(program, "PyInterpreterState_Main");
    python.new_set = loader_symbol(program, "PySet_New");
    python.release = loader_symbol(program, "Py_DecRef");
    return python.main_interpreter && python.new_set && python.release;
}

/* No call sets the counter, and its place differs in each release. It is the first number that rises as sets are made,
 * and falls back as they are freed. Sets are used since the interpreter keeps no spare ones. */
static int *find_counter(void) {
    static int before[SEARCHED_INTS], with_probes[SEARCHED_INTS];
    int *state = python.main_interpreter();
    void *probes[PROBES];
    memcpy(before, state, sizeof before);
    for (size_t i = 0; i < PROBES; i++)
        probes[i] = python.new_set(NULL);
    memcpy(with_probes, state, sizeof with_probes);
    for (size_t i = 0; i < PROBES; i++)
        python.release(probes[i]);
    for (size_t i = 0; i < SEARCHED_INTS; i++)
        if ((long long)with_probes[i] - before[i] == PROBES && state[i] == before[i])
            return &state[i];
    return NULL;
}

int *collector_counter(void) {
    static bool has_searched;
    static int *counter;
    if (!has_searched && find_functions())
        counter = find_counter();
    has_searched = true;
    return counter;
}
