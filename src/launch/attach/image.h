/* The code that a running process has loaded: the functions that entering it needs, and what each address belongs to.
 */
#pragma once

#include <elfutils/libdwfl.h>

#include "launch/attach/stub.h"
#include "launch/attach/target.h"

enum code_owner {
    CODE_OF_PROGRAM,
    CODE_OF_LIBC,
    CODE_OF_LOADER,
    CODE_OF_ALLOCATOR, /* a library with a malloc of its own, such as jemalloc */
};

struct image {
    pid_t pid;
    Dwfl *session;
    struct stub_functions functions;
    uint64_t code_sample;  /* the first bytes of pthread_create */
    uint64_t stub_address; /* of executable memory that nothing uses, and that stays mapped */
    VEC(Dwfl_Module *) allocators;
    bool program_has_allocator; /* so any of its own functions may be a part of malloc */
};

/* False, with the reason, for a program that cannot load the library. Close it either way. */
bool image_open(struct image *image, const struct target *target, struct error *error);
enum code_owner image_owner_of(const struct image *image, uint64_t address);
void image_close(struct image *image);
