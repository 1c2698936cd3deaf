/* PyTorch describes each collective of NCCL, RCCL and XCCL for its own profiler, whether or not that runs. It builds a
 * ParamCommsDebugInfo, and at once a DebugInfoGuard that lasts until the kernels are queued. We interpose both.
 *
 * The facts come from the constructor's arguments, whose types its symbol spells out, and never from the object. So a
 * release that changes them does not call these hooks at all. */
#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"
#include "capture/backends/torch/collectives.h"
#include "capture/backends/torch/forward.h"

#define DESCRIBE                                                                                                       \
    "_ZN5torch19ParamCommsDebugInfoC1ESt5tupleIJNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEES7_EEiOS7_llN3c10" \
    "10ScalarTypeESt6vectorIlSaIlEESE_iii"
/* Newer releases also say whether it is asynchronous. */
#define DESCRIBE_WITH_FLAG DESCRIBE "b"
#define ENTER_GUARD "_ZN3c1014DebugInfoGuardC1ENS_13DebugInfoKindESt10shared_ptrINS_13DebugInfoBaseEE"
#define LEAVE_GUARD "_ZN3c1014DebugInfoGuardD1Ev"

struct open_collective {
    struct collective facts;
    const void *guard; /* NULL until it is built */
    struct open_collective *outer;
};

/* They nest: the first collective of a group makes its communicator, which is described in the same way. */
static THREAD_LOCAL struct open_collective *innermost;

static void drop_innermost(void) {
    KEEP_ERRNO;
    struct open_collective *dropped = innermost;
    innermost = dropped->outer;
    free(dropped);
}

#define PARAMETERS                                                                                                     \
    struct torch_group_names *group, int rank, struct cxx_string *name, int64_t in_elements, int64_t out_elements,     \
        int8_t scalar_type, struct cxx_vector *in_splits, struct cxx_vector *out_splits, int first_rank,               \
        int rank_stride, int group_size
#define ARGUMENTS                                                                                                      \
    group, rank, name, in_elements, out_elements, scalar_type, in_splits, out_splits, first_rank, rank_stride,         \
        group_size

/* Before the real constructor, which empties its arguments. */
static void open_collective(PARAMETERS) {
    KEEP_ERRNO;
    if (innermost && !innermost->guard)
        drop_innermost();
    struct open_collective *opened = collectives_are_wanted() ? malloc(sizeof *opened) : NULL;
    if (!opened)
        return;
    /* Of a send or a receive, PyTorch gives the other side as the rank. */
    *opened = (struct open_collective){.outer = innermost,
                                       .facts = {.start_ns = clock_now_ns(),
                                                 .scalar_type = scalar_type,
                                                 .in_elements = in_elements,
                                                 .out_elements = out_elements,
                                                 .group_size = group_size,
                                                 .rank = rank,
                                                 .peer = rank,
                                                 .first_rank = first_rank,
                                                 .rank_stride = rank_stride}};
    collectives_copy_name(opened->facts.name, name);
    collectives_copy_name(opened->facts.group_name, &group->name);
    collectives_copy_name(opened->facts.group_description, &group->description);
    collectives_copy_splits(opened->facts.in_splits, in_splits);
    collectives_copy_splits(opened->facts.out_splits, out_splits);
    innermost = opened;
}

EXPORTED void describe(void *info, PARAMETERS) __asm__(DESCRIBE);
void describe(void *info, PARAMETERS) {
    DECLARE_REAL(describe, DESCRIBE);
    open_collective(ARGUMENTS);
    real(info, ARGUMENTS);
}

EXPORTED void describe_with_flag(void *info, PARAMETERS, bool flag) __asm__(DESCRIBE_WITH_FLAG);
void describe_with_flag(void *info, PARAMETERS, bool flag) {
    DECLARE_REAL(describe_with_flag, DESCRIBE_WITH_FLAG);
    open_collective(ARGUMENTS);
    real(info, ARGUMENTS, flag);
}

/* `kind` is a byte in some releases and a pointer in others. Either takes one register. */
EXPORTED void enter_guard(void *guard, uintptr_t kind, void *info) __asm__(ENTER_GUARD);
void enter_guard(void *guard, uintptr_t kind, void *info) {
    DECLARE_REAL(enter_guard, ENTER_GUARD);
    real(guard, kind, info);
    if (innermost && !innermost->guard)
        innermost->guard = guard;
}

/* It also runs when an exception ends the collective. */
EXPORTED void leave_guard(void *guard) __asm__(LEAVE_GUARD);
void leave_guard(void *guard) {
    DECLARE_REAL(leave_guard, LEAVE_GUARD);
    if (innermost && innermost->guard == guard) {
        collectives_record(&innermost->facts);
        drop_innermost();
    }
    real(guard);
}

void nccl_check_range(const char *name) {
    static atomic_bool has_checked;
    if (!text_starts(name, "nccl:") || atomic_exchange(&has_checked, true))
        return;
    bool is_described = forward_symbol(DESCRIBE) || forward_symbol(DESCRIBE_WITH_FLAG);
    if (!is_described || !forward_symbol(ENTER_GUARD) || !forward_symbol(LEAVE_GUARD))
        recorder_note("NCCL's collectives have no sizes or groups: this release of PyTorch describes them in a way "
                      "that memprof does not know. Upgrade memprof.");
}
