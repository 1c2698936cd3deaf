#include "capture/backends.h"

#include "capture/recorder/state.h"
#include "format/launch.h"

/* Weak, since a back end whose headers are missing is left out of the build. */
#define OPTIONAL __attribute__((weak, visibility("hidden")))
extern const struct backend cuda_backend OPTIONAL, hip_backend OPTIONAL, opencl_backend OPTIONAL;
extern const struct backend torch_backend OPTIONAL, python_backend OPTIONAL, sources_backend;

static const struct backend *const backends[] = {&cuda_backend,  &hip_backend,    &opencl_backend,
                                                 &torch_backend, &python_backend, &sources_backend};

bool recorder_backend_chosen(const struct backend *backend) {
    process_init();
    return backend && (!backend->name || launch_backend_chosen(settings.backends, backend->name));
}

bool recorder_ranges_chosen(const struct backend *backend) {
    process_init();
    return launch_ranges_chosen(settings.backends, backend->name);
}

void backends_load(void) {
    for (size_t i = 0; i < COUNT_OF(backends); i++)
        if (recorder_backend_chosen(backends[i]) && backends[i]->load)
            backends[i]->load();
}

bool backends_attach(struct error *error) {
    bool attached = true;
    for (size_t i = 0; i < COUNT_OF(backends); i++) {
        const char *problem =
            recorder_backend_chosen(backends[i]) && backends[i]->attach ? backends[i]->attach() : NULL;
        if (problem) {
            recorder_note("%s", problem);
            attached = fail(error, "%s%s%s", attached ? "" : error->text, attached ? "" : " ", problem);
        }
    }
    return attached;
}

void backends_stop(void) {
    for (size_t i = 0; i < COUNT_OF(backends); i++)
        if (recorder_backend_chosen(backends[i]) && backends[i]->stop)
            backends[i]->stop();
}

void backends_flush(void) {
    for (size_t i = 0; i < COUNT_OF(backends); i++)
        if (recorder_backend_chosen(backends[i]) && backends[i]->flush)
            backends[i]->flush();
}

void backends_forked(void) {
    for (size_t i = 0; i < COUNT_OF(backends); i++)
        if (backends[i] && backends[i]->forked)
            backends[i]->forked();
}
