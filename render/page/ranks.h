/* All the processes of a job at a glance: a small outline of each one's memory, on one scale. */
#pragma once

#include <jansson.h>

#include "render/page/device.h"
#include "report/job.h"

/* Keeps in a process's values what ranks_fill needs of its profile. */
void ranks_put_outline(json_t *process, const struct page_device *device);
/* Puts in `row` the values for the job's part of page.html. `processes` are in the order of the job's. */
void ranks_fill(json_t *row, const struct job_report *job, const json_t *processes);
