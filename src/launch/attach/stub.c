#include "launch/attach/stub.h"

#ifdef __x86_64__

_Static_assert(sizeof(struct stub_orders) == 4096 && ATTACHMENT_PAGE_BYTES == 4096, "ORDERS_BYTES");
_Static_assert(offsetof(struct stub_orders, library) == 1792, "LIBRARY");
_Static_assert(offsetof(struct stub_orders, functions) == 3584, "ERRNO_LOCATION and those after it");
_Static_assert(offsetof(struct stub_orders, thread_name) == 3640, "THREAD_NAME");
_Static_assert(offsetof(struct stub_orders, entry) == 3656, "ENTRY");
_Static_assert(offsetof(struct stub_orders, no_thread) == 3696, "NO_THREAD");

__asm__(".include \"src/launch/attach/stub.s\"");
extern __attribute__((visibility("hidden"))) const char stub_start[], stub_end[];

const void *stub_code(void) {
    return stub_start;
}

size_t stub_bytes(void) {
    return (uintptr_t)stub_end - (uintptr_t)stub_start;
}

#else

const void *stub_code(void) {
    return NULL;
}

size_t stub_bytes(void) {
    return 0;
}

#endif
