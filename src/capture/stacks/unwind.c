/* Each function's rule is cached, and every frame is read from the live stack. */
#include "capture/stacks/unwind.h"

#include <ucontext.h>
#include <unwind.h>

#include "capture/stacks/bounds.h"

struct collected {
    uint64_t *addresses, *stack_pointers;
    size_t count, room;
};

static _Unwind_Reason_Code collect(struct _Unwind_Context *context, void *argument) {
    struct collected *collected = argument;
    int interrupted = 0;
    uintptr_t address = _Unwind_GetIPInfo(context, &interrupted);
    if (!address || collected->count == collected->room)
        return _URC_END_OF_STACK;
    collected->stack_pointers[collected->count] = _Unwind_GetCFA(context);
    /* Readers look up an address minus one, which for a frame that a signal interrupted would be the wrong line. */
    collected->addresses[collected->count++] = interrupted ? address + 1 : address;
    return _URC_NO_REASON;
}

size_t unwind_fully(uint64_t *addresses, uint64_t *stack_pointers, size_t room) {
    struct collected collected = {.addresses = addresses, .stack_pointers = stack_pointers, .room = room};
    _Unwind_Backtrace(collect, &collected);
    return collected.count;
}

#ifdef __x86_64__

/* Where a function has no call-frame information, libgcc reads this much of its code, to look for a signal frame. */
enum { CODE_READ_BYTES = 16 };

static bool can_read_word(uintptr_t address) {
    return bounds_allow(address, sizeof(uintptr_t));
}

static bool can_return_to(uintptr_t address) {
    return !address || bounds_allow(address, CODE_READ_BYTES);
}

static READS_STACK bool can_leave_signal_frame(uintptr_t sp) {
    const ucontext_t *interrupted = (const ucontext_t *)sp;
    if (!bounds_allow(sp, offsetof(ucontext_t, uc_sigmask)))
        return false;
    return can_return_to((uintptr_t)interrupted->uc_mcontext.gregs[REG_RIP]);
}

/* Whether all is there that libgcc will read to get from this frame to its caller's. */
static READS_STACK bool can_leave_frame(struct _Unwind_Context *context, uintptr_t address, uintptr_t sp) {
    enum { DWARF_BP = 6 };
    struct frame_rule rule = cfi_rule_for(address);
    if (rule.base == BASE_NONE)
        return true;
    if (rule.base == BASE_SIGNAL)
        return can_leave_signal_frame(sp);
    /* What such a rule reads cannot be foreseen, so it is trusted only on the thread's own stack. */
    if (rule.base == BASE_UNUSUAL)
        return bounds_hold(sp, sizeof sp);

    uintptr_t bp = _Unwind_GetGR(context, DWARF_BP);
    uintptr_t caller_sp = (rule.base == BASE_SP ? sp : bp) + (uintptr_t)(intptr_t)rule.offset;
    if (rule.base == BASE_AT_BP) {
        if (!can_read_word(caller_sp))
            return false;
        caller_sp = *(const uintptr_t *)caller_sp;
    }
    uintptr_t saved_bp = (rule.bp == BP_FROM_BASE ? caller_sp : bp) + (uintptr_t)(intptr_t)rule.bp_offset;
    if (rule.bp != BP_UNCHANGED && !can_read_word(saved_bp))
        return false;
    const uintptr_t *return_address = (const uintptr_t *)caller_sp - 1;
    return can_read_word((uintptr_t)return_address) && can_return_to(*return_address);
}

struct guarded {
    struct collected collected;
    bool is_cut;
};

static _Unwind_Reason_Code collect_guarded(struct _Unwind_Context *context, void *argument) {
    struct guarded *guarded = argument;
    struct collected *collected = &guarded->collected;
    if (collect(context, collected) != _URC_NO_REASON)
        return _URC_END_OF_STACK;
    size_t last = collected->count - 1;
    guarded->is_cut = !can_leave_frame(context, collected->addresses[last], collected->stack_pointers[last]);
    return guarded->is_cut ? _URC_END_OF_STACK : _URC_NO_REASON;
}

/* As unwind_fully, but it stops where libgcc would read memory that is not there. */
static size_t unwind_guarded(struct unwinder *unwinder, uint64_t *addresses, uint64_t *stack_pointers, size_t room) {
    struct guarded guarded = {.collected = {.addresses = addresses, .stack_pointers = stack_pointers, .room = room}};
    _Unwind_Backtrace(collect_guarded, &guarded);
    unwinder->is_cut = guarded.is_cut;
    return guarded.collected.count;
}

static void forget(struct unwinder *unwinder, uint64_t generation) {
    map_free(&unwinder->by_address);
    unwinder->generation = generation;
    /* The first step stands before every stack, and matches no address. */
    unwinder->steps[0] = (struct unwind_step){.likely_caller = unwinder->steps};
    unwinder->count = 1;
}

static __attribute__((noinline)) struct unwind_step *learn(struct unwinder *unwinder, uintptr_t address) {
    struct unwind_step *step = &unwinder->steps[unwinder->count];
    *step = (struct unwind_step){address, unwinder->steps, cfi_rule_for(address)};
    map_try_put(&unwinder->by_address, address, unwinder->count++);
    return step;
}

/* Reads a word of the stack, and lists its place for the recognizer. False if there is no memory at that place. */
static inline READS_STACK bool read_word(const uintptr_t ***next_read, const uintptr_t *place, uintptr_t *word) {
    if (!can_read_word((uintptr_t)place))
        return false;
    **next_read = place;
    (*next_read)++;
    *word = *place;
    return true;
}

static size_t cut(struct unwinder *unwinder, size_t count) {
    unwinder->is_cut = true;
    return count;
}

READS_STACK size_t unwind(struct unwinder *unwinder, uint64_t generation, const uintptr_t *start, uint64_t *addresses,
                          uint64_t *stack_pointers, size_t room) {
    if (generation != unwinder->generation || !unwinder->count || unwinder->count + room > UNWIND_STEPS)
        forget(unwinder, generation);
    bounds_begin(start);
    unwinder->read_count = 0;
    unwinder->is_cut = false;
    const uintptr_t **next_read = unwinder->reads;
    /* A frame pointer points to the caller's, which lies just below the return address. */
    const uintptr_t *saved_bp = start;
    const uintptr_t *sp = start + 2;
    struct unwind_step *step = unwinder->steps;
    size_t count = 0;
    for (;;) {
        uintptr_t address;
        if (!read_word(&next_read, sp - 1, &address))
            return cut(unwinder, count);
        if (!address)
            break;
        if (count == room)
            return count;
        stack_pointers[count] = (uintptr_t)sp;
        addresses[count++] = address;
        /* Guessing the step lets the processor run ahead of the loads from the stack. */
        struct unwind_step *callee = step;
        step = callee->likely_caller;
        if (step->address != address) {
            uint64_t known = map_get(&unwinder->by_address, address);
            step = known ? &unwinder->steps[known] : learn(unwinder, address);
            callee->likely_caller = step;
        }

        struct frame_rule rule = step->rule;
        if (rule.base == BASE_NONE) {
            /* A word that points to no memory at all was never a return address. */
            if (!bounds_allow(address - 1, 1))
                return cut(unwinder, count - 1);
            break;
        }
        if (rule.base == BASE_SIGNAL || rule.base == BASE_UNUSUAL)
            return unwind_guarded(unwinder, addresses, stack_pointers, room);
        /* Most functions keep anything at all in rbp, so it is read only where a rule needs it. */
        bool needs_bp = rule.base != BASE_SP || (rule.bp != BP_UNCHANGED && rule.bp != BP_FROM_BASE);
        uintptr_t bp = 0;
        if (needs_bp && !read_word(&next_read, saved_bp, &bp))
            return cut(unwinder, count);
        uintptr_t caller_sp = (rule.base == BASE_SP ? (uintptr_t)sp : bp) + (uintptr_t)(intptr_t)rule.offset;
        if (rule.base == BASE_AT_BP && !read_word(&next_read, (const uintptr_t *)caller_sp, &caller_sp))
            return cut(unwinder, count);
        if (caller_sp <= (uintptr_t)sp)
            return unwind_guarded(unwinder, addresses, stack_pointers, room);
        if (rule.bp != BP_UNCHANGED)
            saved_bp =
                (const uintptr_t *)((rule.bp == BP_FROM_BASE ? caller_sp : bp) + (uintptr_t)(intptr_t)rule.bp_offset);
        sp = (const uintptr_t *)caller_sp;
    }
    unwinder->read_count = (size_t)(next_read - unwinder->reads);
    return count;
}

#else

size_t unwind(struct unwinder *unwinder, uint64_t generation, const uintptr_t *start, uint64_t *addresses,
              uint64_t *stack_pointers, size_t room) {
    (void)unwinder;
    (void)generation;
    (void)start;
    return unwind_fully(addresses, stack_pointers, room);
}

#endif
