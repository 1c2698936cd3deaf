/* The processes of a job side by side, as the terminal shows them. */
#pragma once

#include "report/job.h"
#include "report/screenful.h"

void job_report_print(struct terminal *terminal, const struct job_report *job, const struct screenful_options *options);
