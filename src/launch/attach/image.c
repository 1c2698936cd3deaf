#include "launch/attach/image.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/numbers.h"
#include "base/text.h"

enum { PAGE_BYTES = 4096 };

/* The largest libraries have a million symbols, and none of them is an allocator. */
#define LARGEST_ALLOCATOR_BYTES (32 * MIB)

static const char *const libc_names[] = {"libc.so.", "libc-2.", "libpthread.so.", "libpthread-2.", "libdl.so.",
                                         "libdl-2.", NULL};
static const char *const loader_names[] = {"ld-linux", "ld-2.", NULL};

/* ---- Opening the modules ---- */

/* The first page has the build ID, so it shows whether the file is still the one that was loaded. */
static bool is_loaded_from(pid_t pid, Dwarf_Addr base, int descriptor) {
    char in_file[PAGE_BYTES], in_memory[PAGE_BYTES];
    ssize_t size = pread(descriptor, in_file, sizeof in_file, 0);
    return size > 0 && target_read(pid, base, in_memory, (size_t)size) && memcmp(in_file, in_memory, (size_t)size) == 0;
}

static int find_elf(Dwfl_Module *module, void **image, const char *name, Dwarf_Addr base, char **path, Elf **elf) {
    /* libdw reads these from the process's memory. A job of several days may have seen its libc upgraded. */
    if (name[0] != '/' || text_ends(name, " (deleted)"))
        return dwfl_linux_proc_find_elf(module, image, name, base, path, elf);
    pid_t pid = ((const struct image *)*image)->pid;
    char inside[PATH_MAX + 64];
    snprintf(inside, sizeof inside, "/proc/%d/root%s", pid, name);
    int descriptor = open(inside, O_RDONLY | O_CLOEXEC);
    if (descriptor >= 0 && !is_loaded_from(pid, base, descriptor)) {
        close(descriptor);
        return -1;
    }
    return descriptor;
}

static int find_no_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base, const char *path,
                              const char *link, GElf_Word checksum, char **found) {
    (void)module, (void)data, (void)name, (void)base, (void)path, (void)link, (void)checksum, (void)found;
    return -1;
}

struct modules {
    Dwfl_Module **items;
    size_t count, capacity;
};

static void report_module(struct image *image, const struct mapping *first, const struct mapping *last,
                          struct modules *modules) {
    Dwfl_Module *module = dwfl_report_module(image->session, first->path, first->start, last->end);
    void **data;
    if (!module || !dwfl_module_info(module, &data, NULL, NULL, NULL, NULL, NULL, NULL))
        return;
    *data = image;
    vec_push(modules, module);
}

/* Only files with code. libdw would also open a GPU's device files, and a model's weights. */
static struct modules report_modules(struct image *image, const struct mappings *mappings) {
    struct modules modules = {0};
    const struct mapping *first = NULL;
    vec_each (mapping, mappings) {
        if (mapping->path[0] != '/')
            continue;
        if (mapping->offset == 0 && !(first && first->is_executable && text_is(first->path, mapping->path)))
            first = mapping;
        if (!first || !mapping->is_executable || !text_is(first->path, mapping->path))
            continue;
        const struct mapping *last = mapping;
        while (last + 1 < mappings->items + mappings->count && text_is(last[1].path, first->path))
            last++;
        report_module(image, first, last, &modules);
        first = NULL;
    }
    dwfl_report_end(image->session, NULL, NULL);
    return modules;
}

static const char *path_of(Dwfl_Module *module) {
    return dwfl_module_info(module, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
}

static bool is_named(Dwfl_Module *module, const char *const *prefixes) {
    return text_starts_any(text_base_name(path_of(module)), prefixes);
}

/* ---- Functions ---- */

/* 0 unless the module defines it for others. */
static uint64_t address_of(Dwfl_Module *module, const char *wanted) {
    int count = dwfl_module_getsymtab(module);
    size_t length = strlen(wanted);
    for (int i = GREATER(dwfl_module_getsymtab_first_global(module), 0); i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr address;
        const char *name = dwfl_module_getsym_info(module, i, &symbol, &address, NULL, NULL, NULL);
        /* A full symbol table adds the version, after an @. */
        bool is_it = name && strncmp(name, wanted, length) == 0 && (!name[length] || name[length] == '@');
        if (is_it && symbol.st_shndx != SHN_UNDEF && GELF_ST_TYPE(symbol.st_info) == STT_FUNC)
            return address;
    }
    return 0;
}

static bool find_in_libc(const struct modules *modules, const char *name, uint64_t *address) {
    vec_each (module, modules)
        if (!*address && is_named(*module, libc_names))
            *address = address_of(*module, name);
    return *address != 0;
}

static bool find_functions(struct stub_functions *functions, const struct modules *modules) {
    return find_in_libc(modules, "__errno_location", &functions->errno_location) &&
           find_in_libc(modules, "pthread_create", &functions->pthread_create) &&
           find_in_libc(modules, "pthread_self", &functions->pthread_self) &&
           find_in_libc(modules, "pthread_detach", &functions->pthread_detach) &&
           find_in_libc(modules, "dlopen", &functions->dlopen) && find_in_libc(modules, "dlsym", &functions->dlsym) &&
           find_in_libc(modules, "dlerror", &functions->dlerror);
}

static bool is_program(const struct image *image, Dwfl_Module *module) {
    char link[64], path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/%d/exe", image->pid);
    return readlink(link, path, sizeof path - 1) > 0 && text_is(path, path_of(module));
}

static bool find_allocators(struct image *image, const struct modules *modules, struct error *error) {
    vec_each (module, modules) {
        Dwarf_Addr start, end;
        dwfl_module_info(*module, NULL, &start, &end, NULL, NULL, NULL, NULL);
        bool is_the_program = is_program(image, *module);
        if (is_named(*module, libc_names) || is_named(*module, loader_names) ||
            (!is_the_program && end - start > LARGEST_ALLOCATOR_BYTES) || !address_of(*module, "malloc"))
            continue;
        if (address_of(*module, "pthread_create"))
            return fail(error,
                        "process %d has a sanitizer or a like tool in %s, which must know of every thread, so memprof "
                        "cannot start one there. Start the job with `memprof record`",
                        image->pid, path_of(*module));
        if (is_the_program)
            image->program_has_allocator = true;
        else
            vec_push(&image->allocators, *module);
    }
    return true;
}

/* ---- Room for the stub ---- */

/* A segment of code seldom ends at the end of a page, and nothing uses the rest of that page. 0 if there is too little.
 */
static uint64_t room_after_code(Dwfl_Module *module) {
    Dwarf_Addr bias;
    Elf *elf = dwfl_module_getelf(module, &bias);
    size_t count;
    if (!elf || elf_getphdrnum(elf, &count) != 0)
        return 0;
    uint64_t code_end = 0, next_start = UINT64_MAX;
    for (size_t i = 0; i < count; i++) {
        GElf_Phdr part;
        if (!gelf_getphdr(elf, (int)i, &part) || part.p_type != PT_LOAD)
            continue;
        if (code_end)
            next_start = LESSER(next_start, bias + part.p_vaddr);
        else if (part.p_flags & PF_X)
            code_end = bias + part.p_vaddr + part.p_memsz;
    }
    uint64_t page_end = round_up(code_end, PAGE_BYTES);
    return page_end <= next_start && page_end - code_end >= stub_bytes() ? page_end - stub_bytes() : 0;
}

static bool is_for_this_machine(const struct modules *modules) {
    Dwarf_Addr bias;
    GElf_Ehdr header;
    vec_each (module, modules) {
        Elf *elf = is_named(*module, libc_names) ? dwfl_module_getelf(*module, &bias) : NULL;
        if (elf && gelf_getehdr(elf, &header))
            return header.e_machine == EM_X86_64 && header.e_ident[EI_CLASS] == ELFCLASS64;
    }
    return false;
}

static bool examine(struct image *image, const struct modules *modules, struct error *error) {
    if (dwfl_linux_proc_attach(image->session, image->pid, true) != 0 || !is_for_this_machine(modules) ||
        !find_functions(&image->functions, modules))
        return fail(error,
                    "process %d cannot load memprof's library: it is linked statically, or is not a 64-bit program "
                    "with glibc's threads and dlopen",
                    image->pid);
    target_read(image->pid, image->functions.pthread_create, &image->code_sample, sizeof image->code_sample);
    /* These three are never unloaded. */
    vec_each (module, modules)
        if (!image->stub_address &&
            (is_named(*module, libc_names) || is_named(*module, loader_names) || is_program(image, *module)))
            image->stub_address = room_after_code(*module);
    if (!image->stub_address)
        return fail(error, "process %d has no unused room beside its code for memprof to enter by", image->pid);
    return find_allocators(image, modules, error);
}

bool image_open(struct image *image, const struct target *target, struct error *error) {
    static const Dwfl_Callbacks callbacks = {.find_elf = find_elf, .find_debuginfo = find_no_debug_file};
    *image = (struct image){.pid = target->pid, .session = dwfl_begin(&callbacks)};
    if (!image->session)
        return fail(error, "%s", dwfl_errmsg(-1));
    struct arena arena = {0};
    struct mappings mappings = target_mappings(target->pid, &arena);
    struct modules modules = report_modules(image, &mappings);
    char byte;
    bool is_open;
    if (mappings.count && modules.count && !target_read(target->pid, mappings.items[0].start, &byte, 1) &&
        errno != EFAULT)
        is_open = target_fail_as_forbidden(target, error);
    else
        is_open = examine(image, &modules, error);
    vec_free(&modules);
    vec_free(&mappings);
    arena_free(&arena);
    return is_open;
}

enum code_owner image_owner_of(const struct image *image, uint64_t address) {
    Dwfl_Module *module = dwfl_addrmodule(image->session, address);
    if (!module)
        return CODE_OF_PROGRAM;
    if (is_named(module, libc_names))
        return CODE_OF_LIBC;
    if (is_named(module, loader_names))
        return CODE_OF_LOADER;
    vec_each (allocator, &image->allocators)
        if (*allocator == module)
            return CODE_OF_ALLOCATOR;
    return CODE_OF_PROGRAM;
}

void image_close(struct image *image) {
    dwfl_end(image->session);
    vec_free(&image->allocators);
}
