/* Reads a configuration file in Kineto's format. Both the library and the command do. */
#pragma once

#include <limits.h>

#include "format/request.h"

#define CONFIG_VARIABLE "KINETO_CONFIG"
/* Where a memory snapshot goes if the file does not say. `pid` is a string literal that stands for the process. */
#define CONFIG_USUAL_PICKLE(pid) "memory_snapshot_" pid ".pickle"

/* A file either stands for a whole run or region, or is sent to a running job. */
enum config_use { CONFIG_STANDING, CONFIG_ON_DEMAND };

struct config {
    struct trace_request request;
    char log_file[PATH_MAX]; /* absolute, or empty */
};

/* Called for a key that is unknown or out of date. */
typedef void config_remark(const char *format, ...) PRINTF_LIKE(1, 2);

/* An error names the file and the line. */
bool config_read(const char *path, enum config_use use, struct config *config, config_remark *remark,
                 struct error *error);
/* `given`, else the file that the environment names, else NULL. */
const char *config_path(const char *given);
