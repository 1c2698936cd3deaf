/* Finds the C++ function of PyTorch's that one of our hooks hides.
 *
 * C++ exceptions pass through these hooks, and nothing in them runs when one does. So no hook holds a lock across its
 * real call, or leaves state that would mislead if that call never returned. */
#pragma once

#include "capture/recorder/recorder.h"

/* `found` caches the answer, and `caller` is the hook's return address. It never gives NULL. */
RARE void *forward_find(void *_Atomic *found, const void *caller, const char *symbol);
/* A function of libtorch_cpu or libc10, or NULL. */
RARE void *forward_symbol(const char *symbol);

/* Inside the hook `function`: declares `real`, which has the same type. */
#define DECLARE_REAL(function, symbol)                                                                                 \
    static void *_Atomic found;                                                                                        \
    __typeof__(function) *real = found ? found : forward_find(&found, __builtin_return_address(0), symbol)
