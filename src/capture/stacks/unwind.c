/* Each function's rule is cached, and every frame is read from the live stack. */
#include "capture/stacks/unwind.h"

#include <unwind.h>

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

/* Reads a word of the stack, and lists its place for the recognizer. */
static inline READS_STACK uintptr_t read_word(const uintptr_t ***next_read, const uintptr_t *place) {
    **next_read = place;
    (*next_read)++;
    return *place;
}

READS_STACK size_t unwind(struct unwinder *unwinder, uint64_t generation, const uintptr_t *start, uint64_t *addresses,
                          uint64_t *stack_pointers, size_t room) {
    if (generation != unwinder->generation || !unwinder->count || unwinder->count + room > UNWIND_STEPS)
        forget(unwinder, generation);
    unwinder->read_count = 0;
    const uintptr_t **next_read = unwinder->reads;
    /* A frame pointer points to the caller's, which lies just below the return address. */
    const uintptr_t *saved_bp = start;
    const uintptr_t *sp = start + 2;
    struct unwind_step *step = unwinder->steps;
    size_t count = 0;
    for (;;) {
        uintptr_t address = read_word(&next_read, sp - 1);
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
        if (rule.base == BASE_NONE)
            break;
        if (rule.base == BASE_UNUSUAL)
            return unwind_fully(addresses, stack_pointers, room);
        /* Most functions keep anything at all in rbp, so it is read only where a rule needs it. */
        bool needs_bp = rule.base != BASE_SP || (rule.bp != BP_UNCHANGED && rule.bp != BP_FROM_BASE);
        uintptr_t bp = needs_bp ? read_word(&next_read, saved_bp) : 0;
        uintptr_t caller_sp = (rule.base == BASE_SP ? (uintptr_t)sp : bp) + (uintptr_t)(intptr_t)rule.offset;
        if (rule.base == BASE_AT_BP)
            caller_sp = read_word(&next_read, (const uintptr_t *)caller_sp);
        if (caller_sp <= (uintptr_t)sp)
            return unwind_fully(addresses, stack_pointers, room);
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
