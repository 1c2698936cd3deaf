#pragma once

/* Keeps a function a frame of its own: not inlined, cloned, or merged with one that looks the same. */
#ifdef __clang__
#define APART __attribute__((noinline))
#else
#define APART __attribute__((noipa))
#endif
