#include "capture/backends/torch/collector.h"

#include <string.h>

#include "capture/stacks/cpython.h"

enum {
    /* Every release has the counter in this much of its interpreter's state, which is many times larger. */
    SEARCHED_INTS = 4096,
    PROBES = 7,
};

/* No call sets the counter, and its place differs in each release. It is the first number that rises as sets are made,
 * and falls back as they are freed. Sets are used since the interpreter keeps no spare ones. */
static int *find_counter(void) {
    static int before[SEARCHED_INTS], with_probes[SEARCHED_INTS];
    int *state = cpython.PyInterpreterState_Main();
    void *probes[PROBES];
    memcpy(before, state, sizeof before);
    for (size_t i = 0; i < PROBES; i++)
        probes[i] = cpython.PySet_New(NULL);
    memcpy(with_probes, state, sizeof with_probes);
    for (size_t i = 0; i < PROBES; i++)
        cpython.Py_DecRef(probes[i]);
    for (size_t i = 0; i < SEARCHED_INTS; i++)
        if ((long long)with_probes[i] - before[i] == PROBES && state[i] == before[i])
            return &state[i];
    return NULL;
}

int *collector_counter(void) {
    static bool has_searched;
    static int *counter;
    if (!has_searched)
        counter = find_counter();
    has_searched = true;
    return counter;
}
