#include "capture/stacks/rebind.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/map.h"
#include "base/numbers.h"
#include "base/text.h"
#include "capture/stacks/bindings.h"
#include "capture/stacks/loader.h"

/* A hook passes its call on to one of these. A call that leads anywhere else, such as to another tool's hook or to a
 * renamed copy of a runtime, is left alone, since the hook would pass that by. */
static const char *const hooked_libraries[] = {"libc10",      "libtorch", "libamdhip64.so",           "libOpenCL.so",
                                               "libcupti.so", "libroctx", "librocprofiler-sdk-roctx", NULL};

static struct {
    struct map hooks;    /* the hash of a name -> its hook */
    struct map finished; /* the address of each module's program headers */
    uint64_t loads, generation;
} rebinding;

/* ---- This library's hooks ---- */

static uint64_t key_of(const char *name) {
    return hash_bytes(name, strlen(name));
}

static void add_hook(const char *name, void *function) {
    map_try_put(&rebinding.hooks, key_of(name), (uintptr_t)function);
}

static int find_own_module(struct dl_phdr_info *module, size_t size, void *own) {
    (void)size;
    uint64_t start, end;
    loader_extent(module, &start, &end);
    *(struct dl_phdr_info *)own = *module;
    return (uintptr_t)&rebinding >= start && (uintptr_t)&rebinding < end;
}

/* ---- One module ---- */

struct opened_module {
    struct dl_phdr_info module;
    void *handle;
};

static bool is_hooked_library(const void *function) {
    Dl_info info;
    return function && dladdr(function, &info) && text_starts_any(text_base_name(info.dli_fname), hooked_libraries);
}

/* As the loader looks: among the global libraries, and then among those that the module needs. */
static void *definition_for(const struct opened_module *opened, const char *name) {
    void *function = loader_symbol(loader_open(NULL), name);
    /* The program may have loaded this library with global scope, after the module. */
    bool is_ours = (uintptr_t)function == map_get(&rebinding.hooks, key_of(name));
    return function && !is_ours ? function : loader_symbol(opened->handle, name);
}

static bool lies_in(const struct dl_phdr_info *module, const ElfW(Phdr) * part, uint64_t address) {
    uint64_t start = module->dlpi_addr + part->p_vaddr;
    return address >= start && address < start + part->p_memsz;
}

/* One aligned store, so a thread that makes the call meanwhile reaches either function, and both are right. */
static void write_slot(const struct dl_phdr_info *module, void **slot, void *hook) {
    uint64_t page_bytes = (uint64_t)getpagesize();
    uint64_t page = (uintptr_t)slot / page_bytes * page_bytes;
    bool is_data = false, is_sealed = false;
    for (const ElfW(Phdr) *part = module->dlpi_phdr; part < module->dlpi_phdr + module->dlpi_phnum; part++) {
        if (part->p_type == PT_LOAD && lies_in(module, part, (uintptr_t)slot))
            is_data = part->p_flags & PF_W;
        /* The loader makes only the whole pages of this part read-only. */
        if (part->p_type == PT_GNU_RELRO && lies_in(module, part, (uintptr_t)slot))
            is_sealed = lies_in(module, part, page + page_bytes - 1);
    }
    if (!is_data || (is_sealed && mprotect((void *)page, page_bytes, PROT_READ | PROT_WRITE) != 0))
        return;
    __atomic_store_n(slot, hook, __ATOMIC_RELEASE);
    if (is_sealed)
        mprotect((void *)page, page_bytes, PROT_READ);
}

static void rebind_call(const char *name, void **slot, void *argument) {
    const struct opened_module *opened = argument;
    void *hook = (void *)(uintptr_t)map_get(&rebinding.hooks, key_of(name));
    if (hook && *slot != hook && is_hooked_library(definition_for(opened, name)))
        write_slot(&opened->module, slot, hook);
}

/* ---- All modules ---- */

struct search {
    const struct dl_phdr_info *own;
    const struct link_map *wanted; /* NULL for any that is not finished */
    struct dl_phdr_info module;
    char path[PATH_MAX];
};

static int find_module(struct dl_phdr_info *module, size_t size, void *argument) {
    (void)size;
    struct search *search = argument;
    bool is_it = search->wanted
                     ? module->dlpi_addr == search->wanted->l_addr && module->dlpi_name == search->wanted->l_name
                     : !map_get(&rebinding.finished, (uintptr_t)module->dlpi_phdr);
    if (is_it) {
        search->module = *module;
        snprintf(search->path, sizeof search->path, "%s", module->dlpi_name);
    }
    return is_it;
}

/* A module is listed before the loader has filled its slots in. Opening it waits for that, and keeps it loaded. */
static void rebind_module(struct search *search) {
    void *handle = dlopen(search->path[0] ? search->path : NULL, RTLD_LAZY | RTLD_NOLOAD);
    if (!handle) {
        dlerror();
        return;
    }
    search->wanted = handle;
    if (loader_each(find_module, search) && search->module.dlpi_phdr != search->own->dlpi_phdr)
        bindings_each(&search->module, rebind_call, &(struct opened_module){search->module, handle});
    search->wanted = NULL;
    dlclose(handle);
}

void rebind_modules(void) {
    uint64_t loads = loader_load_count();
    struct dl_phdr_info own;
    if (loads == rebinding.loads || !loader_each(find_own_module, &own))
        return;
    rebinding.loads = loads;
    if (!rebinding.hooks.count)
        bindings_each_export(&own, add_hook);
    /* Another module may since have been loaded where a finished one was. */
    if (rebinding.generation != loader_generation())
        map_free(&rebinding.finished);
    rebinding.generation = loader_generation();
    struct search search = {.own = &own};
    while (loader_each(find_module, &search) &&
           map_try_put(&rebinding.finished, (uintptr_t)search.module.dlpi_phdr, true))
        rebind_module(&search);
    loader_note_rebinding();
}
