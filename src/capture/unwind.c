/* Only each function's rule is cached, never a stack: every frame is still read from the live stack, so alloca and
 * recursion come out right by construction. */
#include "capture/unwind.h"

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
    collected->addresses[collected->count++] = address + (interrupted != 0);
    return _URC_NO_REASON;
}

size_t unwind_fully(uint64_t *addresses, uint64_t *stack_pointers, size_t room) {
    struct collected collected = {addresses, stack_pointers, 0, room};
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

__attribute__((noinline, no_sanitize("address", "thread"))) size_t
unwind(struct unwinder *unwinder, uint64_t generation, uint64_t *addresses, uint64_t *stack_pointers, size_t room) {
    if (generation != unwinder->generation || !unwinder->count || unwinder->count + room > UNWIND_STEPS)
        forget(unwinder, generation);

    uintptr_t address, sp, bp;
    __asm__ volatile("mov %%rbp, %2\n\tmov %%rsp, %1\n\tlea 0(%%rip), %0" : "=r"(address), "=r"(sp), "=r"(bp));
    struct unwind_step *step = unwinder->steps;
    size_t count = 0;
    while (address && count < room) {
        stack_pointers[count] = sp;
        addresses[count++] = address;
        /* Guessing the step lets the processor run ahead of the loads from the stack. */
        struct unwind_step *callee = step;
        step = callee->likely_caller;
        if (step->address != address) {
            uint64_t known = map_get(&unwinder->by_address, address);
            step = callee->likely_caller = known ? &unwinder->steps[known] : learn(unwinder, address);
        }

        struct frame_rule rule = step->rule;
        uintptr_t caller_sp = (rule.base == BASE_SP ? sp : bp) + (uintptr_t)(intptr_t)rule.offset;
        if (__builtin_expect(rule.base > BASE_BP, 0)) {
            if (rule.base == BASE_NONE)
                break;
            if (rule.base == BASE_UNUSUAL)
                return unwind_fully(addresses, stack_pointers, room);
            caller_sp = *(const uintptr_t *)caller_sp;
        }
        if (caller_sp <= sp)
            return unwind_fully(addresses, stack_pointers, room);
        if (rule.bp != BP_UNCHANGED)
            bp = *(const uintptr_t *)((rule.bp == BP_FROM_BASE ? caller_sp : bp) + (uintptr_t)(intptr_t)rule.bp_offset);
        sp = caller_sp;
        address = ((const uintptr_t *)sp)[-1];
    }
    return count;
}

#else

size_t unwind(struct unwinder *unwinder, uint64_t generation, uint64_t *addresses, uint64_t *stack_pointers,
              size_t room) {
    (void)unwinder;
    (void)generation;
    return unwind_fully(addresses, stack_pointers, room);
}

#endif
