/* The document that `memprof stats --json` prints. */
#pragma once

#include "report/report.h"

json_t *stats_json(const struct report *report);
