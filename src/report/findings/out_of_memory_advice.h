/* What to try after running out of memory, in the terms of the program's own language and libraries. */
#pragma once

#include "report/findings/writer.h"

/* It lives as long as the writer's arena. */
const char *advise_on_failure(struct writer *writer, const struct out_of_memory_facts *facts);
