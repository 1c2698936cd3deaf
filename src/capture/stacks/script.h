/* The frames of an interpreted language, and what must be known of its interpreter to read them. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct script_frame {
    uint64_t key; /* a hash of all that decides its name, file and line */
    const void *code;
    int offset;
    uintptr_t stack_address; /* inside the native frame that is running it */
};

struct script_place {
    char name[512], file[4096];
    uint32_t line;
};

/* Both run inside the recorder, so they may only read memory. */
struct script_reader {
    size_t (*read)(struct script_frame *frames, size_t room); /* the calling thread's, innermost first */
    void (*describe)(const struct script_frame *frame, struct script_place *place);
};
