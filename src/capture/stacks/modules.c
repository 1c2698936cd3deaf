#include "capture/stacks/modules.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/numbers.h"
#include "capture/stacks/loader.h"

static void read_build_id(const char *notes, size_t size, size_t alignment, struct spool_module *module) {
    for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= size;) {
        const ElfW(Nhdr) *note = (const void *)(notes + at);
        size_t content = round_up(at + sizeof *note + note->n_namesz, alignment);
        at = round_up(content + note->n_descsz, alignment);
        if (at <= size && note->n_type == NT_GNU_BUILD_ID && note->n_namesz == 4 && memcmp(note + 1, "GNU", 4) == 0 &&
            note->n_descsz <= sizeof module->build_id) {
            module->build_id_size = (uint16_t)note->n_descsz;
            memcpy(module->build_id, notes + content, note->n_descsz);
        }
    }
}

static struct spool_module extent_of(const struct dl_phdr_info *info) {
    struct spool_module module = {.bias = info->dlpi_addr};
    loader_extent(info, &module.start, &module.end);
    return module;
}

/* Adds the build ID, and gives a number that tells this module from any other loaded at the same address. */
static uint64_t identify(const struct dl_phdr_info *info, struct spool_module *module) {
    for (const ElfW(Phdr) *part = info->dlpi_phdr; part < info->dlpi_phdr + info->dlpi_phnum; part++)
        if (part->p_type == PT_NOTE)
            read_build_id((const char *)(module->bias + part->p_vaddr), part->p_memsz, part->p_align == 8 ? 8 : 4,
                          module);
    return hash_step(hash_bytes(module, sizeof *module), hash_bytes(info->dlpi_name, strlen(info->dlpi_name)));
}

struct search {
    uint64_t address;
    struct found_module found;
};

static int find_module(struct dl_phdr_info *info, size_t size, void *argument) {
    (void)size;
    struct search *search = argument;
    struct spool_module *module = &search->found.record;
    *module = extent_of(info);
    if (search->address < module->start || search->address >= module->end)
        return 0;
    search->found.identity = identify(info, module);
    uintptr_t own = (uintptr_t)find_module;
    module->is_recorder = info->dlpi_name[0] && own >= module->start && own < module->end;
    snprintf(search->found.path, sizeof search->found.path, "%s", info->dlpi_name);
    return 1;
}

/* The loader's name is empty for the program, and may be relative to a folder that the program has left. */
static void find_mapped_path(uint64_t start, char path[PATH_MAX]) {
    int descriptor = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return;
    static char line[PATH_MAX + 128], chunk[4096]; /* a thread's stack may be small */
    char wanted[24];
    int wanted_length =
        snprintf(wanted, sizeof wanted, "%08llx-", (unsigned long long)(start & ~(uint64_t)(getpagesize() - 1)));
    size_t length = 0;
    for (ssize_t size; (size = read(descriptor, chunk, sizeof chunk)) > 0;) {
        for (ssize_t i = 0; i < size; i++) {
            if (chunk[i] != '\n') {
                line[length] = chunk[i];
                if (length + 1 < sizeof line)
                    length++;
                continue;
            }
            line[length] = '\0';
            length = 0;
            if (strncmp(line, wanted, (size_t)wanted_length) == 0 && strchr(line, '/'))
                snprintf(path, PATH_MAX, "%s", strchr(line, '/'));
        }
    }
    close(descriptor);
}

static void describe_file(struct found_module *found) {
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    if (found->path[0] != '/')
        find_mapped_path(found->record.start, found->path);
    pthread_setcancelstate(cancel_state, NULL);
    struct stat status;
    if (stat(found->path, &status) == 0) {
        found->record.file_bytes = (uint64_t)status.st_size;
        found->record.modified_ns = file_modified_ns(&status);
    }
}

static bool covers(const struct known_module *module, uint64_t address) {
    return address >= module->start && address < module->end;
}

const struct known_module *modules_find_known(struct modules *modules, uint64_t address) {
    if (modules->latest < modules->count && covers(&modules->known[modules->latest], address))
        return &modules->known[modules->latest];
    for (size_t i = 0; i < modules->count; i++) {
        if (covers(&modules->known[i], address)) {
            modules->latest = i;
            return &modules->known[i];
        }
    }
    return NULL;
}

const struct found_module *modules_find_new(struct modules *modules, uint64_t address) {
    static struct search search; /* a thread's stack may be small */
    if (modules_find_known(modules, address) || modules->count == MODULES_KNOWN)
        return NULL;
    search.address = address;
    if (!loader_each(find_module, &search))
        return NULL;
    describe_file(&search.found);
    return &search.found;
}

void modules_add(struct modules *modules, const struct found_module *found) {
    modules->known[modules->count++] = (struct known_module){
        .start = found->record.start, .end = found->record.end, .identity = found->identity, .still_loaded = true};
}

static int mark_loaded(struct dl_phdr_info *info, size_t size, void *argument) {
    (void)size;
    struct modules *modules = argument;
    struct spool_module module = extent_of(info);
    for (size_t i = 0; i < modules->count; i++)
        if (modules->known[i].start == module.start)
            modules->known[i].still_loaded = modules->known[i].identity == identify(info, &module);
    return 0;
}

bool modules_drop_unloaded(struct modules *modules) {
    size_t before = modules->count;
    for (size_t i = 0; i < before; i++)
        modules->known[i].still_loaded = false;
    loader_each(mark_loaded, modules);
    modules->count = 0;
    for (size_t i = 0; i < before; i++)
        if (modules->known[i].still_loaded)
            modules->known[modules->count++] = modules->known[i];
    return modules->count < before;
}
