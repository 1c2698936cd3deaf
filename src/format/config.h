/* Reads a configuration file in Kineto's format. Both the library and the command do. */
#pragma once

#include <limits.h>

#include "format/request.h"

#define CONFIG_VARIABLE "KINETO_CONFIG"

struct config {
    struct trace_request request;
    char log_file[PATH_MAX]; /* absolute, or empty */
};

/* Called for a key that is unknown or out of date. */
typedef void config_remark(const char *format, ...) PRINTF_LIKE(1, 2);

/* An error names the file and the line. */
bool config_read(const char *path, struct config *config, config_remark *remark, struct error *error);
/* `given`, else the file that the environment names, else NULL. */
const char *config_path(const char *given);
