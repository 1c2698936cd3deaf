#include "launch/walk_request.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/clock.h"
#include "format/spool.h"

#define LONGEST_WAIT_NS NS_PER_S
#define LONGEST_WALK_NS (3 * NS_PER_S)
#define POLL_NS (10 * NS_PER_MS)

static const off_t place = offsetof(struct spool_header, walk_request);

static bool read_state(int descriptor, struct spool_walk_request *state) {
    return pread(descriptor, state, sizeof *state, place) == sizeof *state;
}

static enum walk_answer ask(int descriptor) {
    struct spool_walk_request state;
    if (!read_state(descriptor, &state) || !state.is_offered)
        return WALK_NOT_OFFERED;
    uint64_t deadline_ns = clock_now_ns() + LONGEST_WAIT_NS;
    off_t deadline_place = place + (off_t)offsetof(struct spool_walk_request, deadline_ns);
    if (pwrite(descriptor, &deadline_ns, sizeof deadline_ns, deadline_place) != sizeof deadline_ns)
        return WALK_UNANSWERED;
    /* The answer to a later request, from another dump, does as well. */
    while (read_state(descriptor, &state) && state.done < deadline_ns) {
        if (clock_now_ns() > deadline_ns + (state.begun >= deadline_ns ? LONGEST_WALK_NS : 0))
            return WALK_UNANSWERED;
        clock_sleep_ns(POLL_NS);
    }
    return WALK_ANSWERED;
}

enum walk_answer walk_request(const char *spool_path) {
    int descriptor = open(spool_path, O_RDWR | O_CLOEXEC);
    if (descriptor < 0)
        return WALK_NOT_OFFERED;
    enum walk_answer answer = ask(descriptor);
    close(descriptor);
    return answer;
}
