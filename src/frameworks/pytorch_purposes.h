/* The parts of PyTorch that allocate only one kind of memory. */
#pragma once

#include "frameworks/framework.h"

enum frame_purpose pytorch_purpose(const char *function, const char *file);
