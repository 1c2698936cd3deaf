/* Puts a file's content into the program. */
#pragma once

/* Defines `const char name[]`, which ends with a zero byte. The path is from the top of the tree. */
#define EMBED(name, path)                                                                                              \
    __asm__(".pushsection .rodata\n" #name ":\n.incbin \"" path "\"\n.byte 0\n.popsection");                           \
    extern __attribute__((visibility("hidden"))) const char name[]
