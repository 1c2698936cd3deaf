#include "capture/recorder/settings.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/units.h"
#include "format/launch.h"

struct settings settings;

static uint64_t number_from(const char *variable, bool (*parse)(const char *, uint64_t *), uint64_t fallback) {
    const char *text = secure_getenv(variable);
    uint64_t number;
    return text && parse(text, &number) ? number : fallback;
}

static bool is_switched_on(const char *variable) {
    return number_from(variable, units_parse_count, 0) != 0;
}

static void copy_variable(const char *variable, char *text, size_t room) {
    const char *value = secure_getenv(variable);
    snprintf(text, room, "%s", value ? value : "");
}

void settings_read(void) {
    /* Just before now, since in the spool a time of 0 means none. */
    settings.origin_ns = clock_now_ns() - 1;
    settings.origin_unix_ns = clock_read_ns(CLOCK_REALTIME);

    uint64_t entries = number_from(LAUNCH_MAX_ENTRIES, units_parse_count, 0);
    settings.max_entries = entries && entries <= LAUNCH_MOST_ENTRIES ? entries : LAUNCH_DEFAULT_ENTRIES;
    settings.spool_bytes = number_from(LAUNCH_SPOOL_SIZE, units_parse_bytes, LAUNCH_DEFAULT_SPOOL_BYTES);
    settings.choices = (struct recorder_choices){.cpu_tensors = is_switched_on(LAUNCH_CPU_TENSORS),
                                                 .no_kernels = is_switched_on(LAUNCH_NO_KERNELS),
                                                 .no_holders = is_switched_on(LAUNCH_NO_HOLDERS),
                                                 .no_tensor_facts = is_switched_on(LAUNCH_NO_TENSOR_FACTS),
                                                 .no_driver_queries = is_switched_on(LAUNCH_NO_DRIVER_QUERIES),
                                                 .rocprofiler = is_switched_on(LAUNCH_ROCPROFILER),
                                                 .cupy = is_switched_on(LAUNCH_CUPY),
                                                 .unpool = is_switched_on(LAUNCH_UNPOOL),
                                                 .unpooled_variables = secure_getenv(LAUNCH_UNPOOL_VARIABLES)};
    copy_variable(LAUNCH_BACKENDS, settings.backends, sizeof settings.backends);

    copy_variable(LAUNCH_RUN_FOLDER, settings.run_folder, sizeof settings.run_folder);
    settings.launched = settings.run_folder[0] != '\0';
    settings.launcher_pid = (uint32_t)number_from(LAUNCH_PID, units_parse_count, 0);
    const char *request = settings.launched ? secure_getenv(LAUNCH_REQUEST) : NULL;
    if (!request || !request_from_text(request, &settings.request))
        settings.request = TRACE_EVERYTHING;
}
