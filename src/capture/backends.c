#include "capture/backends.h"

#include "base/numbers.h"
#include "capture/backends/backend.h"

/* Weak, since a back end whose headers are missing is left out of the build. */
#define OPTIONAL __attribute__((weak, visibility("hidden")))
extern const struct backend cuda_backend OPTIONAL, hip_backend OPTIONAL, opencl_backend OPTIONAL;
extern const struct backend torch_backend OPTIONAL, python_backend OPTIONAL, imports_backend OPTIONAL, sources_backend;

static const struct backend *const backends[] = {&cuda_backend,   &hip_backend,     &opencl_backend, &torch_backend,
                                                 &python_backend, &imports_backend, &sources_backend};

static bool is_chosen(const struct backend *backend) {
    return backend && (!backend->name || recorder_backend_chosen(backend->name));
}

void backends_load(void) {
    for (size_t i = 0; i < COUNT_OF(backends); i++)
        if (is_chosen(backends[i]) && backends[i]->load)
            backends[i]->load();
}

bool backends_attach(struct error *error) {
    bool attached = true;
    for (size_t i = 0; i < COUNT_OF(backends); i++) {
        if (!is_chosen(backends[i]) || !backends[i]->attach)
            continue;
        const char *problem = backends[i]->attach();
        if (!problem)
            continue;
        recorder_note("%s", problem);
        if (attached)
            error_set(error, "%s", problem);
        else
            error_set(error, "%s %s", error->text, problem);
        attached = false;
    }
    return attached;
}

void backends_stop(void) {
    for (size_t i = 0; i < COUNT_OF(backends); i++)
        if (is_chosen(backends[i]) && backends[i]->stop)
            backends[i]->stop();
}

void backends_flush(void) {
    for (size_t i = 0; i < COUNT_OF(backends); i++)
        if (is_chosen(backends[i]) && backends[i]->flush)
            backends[i]->flush();
}

void backends_find_holders(void) {
    for (size_t i = 0; i < COUNT_OF(backends); i++)
        if (is_chosen(backends[i]) && backends[i]->find_holders)
            backends[i]->find_holders();
}

void backends_forked(void) {
    for (size_t i = 0; i < COUNT_OF(backends); i++)
        if (backends[i] && backends[i]->forked)
            backends[i]->forked();
}

bool backends_lack_hooks(void) {
    for (size_t i = 0; i < COUNT_OF(backends); i++)
        if (is_chosen(backends[i]) && backends[i]->lacks_hooks && backends[i]->lacks_hooks())
            return true;
    return false;
}

void backends_wake(void) {
    for (size_t i = 0; i < COUNT_OF(backends); i++)
        if (is_chosen(backends[i]) && backends[i]->wake)
            backends[i]->wake();
}

void backends_adopt(void) {
    for (size_t i = 0; i < COUNT_OF(backends); i++)
        if (is_chosen(backends[i]) && backends[i]->adopt)
            backends[i]->adopt();
}

void backends_sleep(void) {
    for (size_t i = 0; i < COUNT_OF(backends); i++)
        if (is_chosen(backends[i]) && backends[i]->sleep)
            backends[i]->sleep();
}

uint64_t backends_block_address(uint64_t handle) {
    for (size_t i = 0; i < COUNT_OF(backends); i++) {
        if (!backends[i] || !backends[i]->block_address)
            continue;
        uint64_t address = backends[i]->block_address(handle);
        if (address)
            return address;
    }
    return handle;
}
