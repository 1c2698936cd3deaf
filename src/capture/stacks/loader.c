#include "capture/stacks/loader.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "base/text.h"
#include "capture/hook.h"

static struct {
    /* glibc does not release its list's lock in the child of a fork, so we never let a fork find us holding it. */
    pthread_mutex_t listing;
    atomic_bool sees_dlclose, has_rebound;
    atomic_uint closing;
    _Atomic uint64_t unloads;
    void (*_Atomic before_unload)(const struct link_map *module);
    char own_path[PATH_MAX];
} loader = {.listing = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP};

int list_modules(int (*visit)(struct dl_phdr_info *, size_t, void *), void *argument) __asm__("__real_dl_iterate_phdr");

int loader_each(int (*visit)(struct dl_phdr_info *, size_t, void *), void *argument) {
    pthread_mutex_lock(&loader.listing);
    int result = list_modules(visit, argument);
    pthread_mutex_unlock(&loader.listing);
    return result;
}

/* Before glibc 2.35, the unwinder that is linked into this library lists the modules too. The linker sends it here. */
int __wrap_dl_iterate_phdr(int (*visit)(struct dl_phdr_info *, size_t, void *), void *argument) {
    return loader_each(visit, argument);
}

static void before_fork(void) {
    pthread_mutex_lock(&loader.listing);
}

static void after_fork_in_parent(void) {
    pthread_mutex_unlock(&loader.listing);
}

static void after_fork_in_child(void) {
    loader.listing = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
}

static int read_unloads(struct dl_phdr_info *module, size_t size, void *argument) {
    (void)size;
    (void)argument;
    loader.unloads = module->dlpi_subs;
    return 1;
}

uint64_t loader_generation(void) {
    if (!loader.sees_dlclose || loader.closing)
        loader_each(read_unloads, NULL);
    return loader.unloads;
}

void loader_call_before_unload(void (*listener)(const struct link_map *module)) {
    loader.before_unload = listener;
}

EXPORTED int dlclose(void *handle) {
    static int (*_Atomic real)(void *);
    if (!real)
        real = (int (*)(void *))dlsym(RTLD_NEXT, "dlclose");
    /* In glibc a handle is the library's entry in the loader's list. */
    if (loader.before_unload)
        loader.before_unload(handle);
    loader.closing++;
    int result = real(handle);
    loader_each(read_unloads, NULL);
    loader.closing--;
    return result;
}

static void *open_quietly(const char *path, int scope) {
    void *library = dlopen(path, RTLD_LAZY | scope);
    if (!library)
        dlerror();
    return library;
}

void *loader_open(const char *path) {
    return open_quietly(path, RTLD_LOCAL);
}

void *loader_open_global(const char *path) {
    return open_quietly(path, RTLD_GLOBAL);
}

void *loader_symbol(void *handle, const char *name) {
    void *symbol = dlsym(handle, name);
    if (!symbol)
        dlerror();
    return symbol;
}

static bool is_ours(const void *symbol) {
    Dl_info found, own;
    return symbol && dladdr(symbol, &found) && dladdr(&loader, &own) && found.dli_fbase == own.dli_fbase;
}

bool loader_interposes(const char *name) {
    /* Not RTLD_DEFAULT, which would look in this library even when the program cannot. */
    return loader.has_rebound || is_ours(loader_symbol(loader_open(NULL), name));
}

void loader_note_rebinding(void) {
    loader.has_rebound = true;
}

bool loader_has_rebound(void) {
    return loader.has_rebound;
}

void loader_init(void) {
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
    loader_each(read_unloads, NULL);
    loader.sees_dlclose = loader_interposes("dlclose");
    Dl_info own;
    struct link_map *map;
    if (dladdr1(&loader, &own, (void **)&map, RTLD_DL_LINKMAP) && map->l_name[0] &&
        !realpath(map->l_name, loader.own_path))
        loader.own_path[0] = '\0';
}

const char *loader_own_path(void) {
    return loader.own_path;
}

void loader_extent(const struct dl_phdr_info *module, uint64_t *start, uint64_t *end) {
    *start = UINT64_MAX;
    *end = 0;
    for (const ElfW(Phdr) *part = module->dlpi_phdr; part < module->dlpi_phdr + module->dlpi_phnum; part++) {
        if (part->p_type == PT_LOAD) {
            *start = LESSER(*start, module->dlpi_addr + part->p_vaddr);
            *end = GREATER(*end, module->dlpi_addr + part->p_vaddr + part->p_memsz);
        }
    }
}

static int read_loads(struct dl_phdr_info *module, size_t size, void *count) {
    (void)size;
    *(uint64_t *)count = module->dlpi_adds;
    return 1;
}

uint64_t loader_load_count(void) {
    uint64_t count = 0;
    loader_each(read_loads, &count);
    return count;
}

struct search {
    const char *prefix;
    char *path;
    uint64_t start, end;
};

static int match_name(struct dl_phdr_info *module, size_t size, void *argument) {
    (void)size;
    struct search *search = argument;
    if (!text_starts(text_base_name(module->dlpi_name), search->prefix))
        return 0;
    snprintf(search->path, PATH_MAX, "%s", module->dlpi_name);
    loader_extent(module, &search->start, &search->end);
    return 1;
}

bool loader_extent_of(const char *prefix, uint64_t *start, uint64_t *end) {
    char path[PATH_MAX];
    struct search search = {prefix, path};
    bool found = loader_each(match_name, &search);
    *start = search.start;
    *end = search.end;
    return found;
}

bool loader_path_of(const char *prefix, char path[PATH_MAX]) {
    return loader_each(match_name, &(struct search){prefix, path});
}

bool loader_has(const char *prefix) {
    char path[PATH_MAX];
    return loader_path_of(prefix, path);
}

void *loader_find(const char *prefix) {
    char path[PATH_MAX];
    return loader_path_of(prefix, path) ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
}

void *loader_real(const char *prefix, const char *name) {
    /* The next in order comes first, so that another tool that interposes the same call keeps working. */
    void *symbol = loader_symbol(RTLD_NEXT, name);
    if (!symbol) {
        void *library = loader_find(prefix);
        if (library)
            symbol = loader_symbol(library, name);
    }
    return is_ours(symbol) ? NULL : symbol;
}

void *loader_real_for(const void *caller, const char *prefix, const char *name) {
    Dl_info info;
    void *library = NULL;
    if (dladdr(caller, &info) && strstr(info.dli_fname, ".so"))
        library = dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    void *symbol = library ? loader_symbol(library, name) : NULL;
    return symbol && !is_ours(symbol) ? symbol : loader_real(prefix, name);
}
