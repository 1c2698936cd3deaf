/* A simulated rocprofiler-register. Like the real one, it loads ROCprofiler-SDK if it finds a tool in the process, and
 * aborts the program if it then cannot. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "hip_private.h"

int rocprofiler_register_library_api_table(const char *name, void *import, uint32_t version, void **tables,
                                           uint64_t table_count, void *identifier) {
    (void)import, (void)identifier;
    if (!dlsym(RTLD_DEFAULT, "rocprofiler_configure") && !getenv("ROCP_TOOL_LIBRARIES"))
        return 1;
    if (!dlsym(RTLD_DEFAULT, "rocprofiler_set_api_table"))
        dlopen("librocprofiler-sdk.so", RTLD_LAZY | RTLD_GLOBAL);
    __typeof__(&rocprofiler_set_api_table) set_table = dlsym(RTLD_DEFAULT, "rocprofiler_set_api_table");
    if (!set_table) {
        fputs("rocprofiler_set_api_table not found. Tried to dlopen librocprofiler-sdk.so\n", stderr);
        abort();
    }
    return set_table(name, version, 0, tables, table_count);
}
