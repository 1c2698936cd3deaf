/* What can keep `memprof record` from starting a program, or from seeing what it does. */
#pragma once

#include "launch/run.h"

bool record_check_options(struct run_options options, struct error *error);
void record_warn_before_start(const char *program, struct run_options options);
void record_explain_exec_failure(const char *program, int exec_errno);
