#include "capture/backends/torch/symbol_table.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static bool map_file(struct symbol_table *table, const char *path) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    struct stat status;
    table->file = MAP_FAILED;
    if (fstat(descriptor, &status) == 0) {
        table->file_bytes = (size_t)status.st_size;
        table->file = mmap(NULL, table->file_bytes, PROT_READ, MAP_PRIVATE, descriptor, 0);
    }
    close(descriptor);
    return table->file != MAP_FAILED;
}

/* NULL unless all those bytes are in the file. */
static const void *bytes_at(const struct symbol_table *table, uint64_t offset, uint64_t size_bytes) {
    if (offset > table->file_bytes || size_bytes > table->file_bytes - offset)
        return NULL;
    return (const char *)table->file + offset;
}

static bool find_sections(struct symbol_table *table) {
    const ElfW(Ehdr) *header = bytes_at(table, 0, sizeof *header);
    if (!header || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
        return false;
    const ElfW(Shdr) *sections = bytes_at(table, header->e_shoff, header->e_shnum * sizeof *sections);
    for (size_t i = 0; sections && i < header->e_shnum; i++) {
        if (sections[i].sh_type != SHT_SYMTAB || sections[i].sh_link >= header->e_shnum)
            continue;
        const ElfW(Shdr) *names = &sections[sections[i].sh_link];
        table->symbols = bytes_at(table, sections[i].sh_offset, sections[i].sh_size);
        table->count = sections[i].sh_size / sizeof *table->symbols;
        table->names = bytes_at(table, names->sh_offset, names->sh_size);
        table->names_bytes = names->sh_size;
        return table->symbols && table->names && table->names_bytes && !table->names[table->names_bytes - 1];
    }
    return false;
}

bool symbol_table_open(struct symbol_table *table, void *library) {
    struct link_map *loaded;
    if (dlinfo(library, RTLD_DI_LINKMAP, (void *)&loaded) != 0 || !map_file(table, loaded->l_name))
        return false;
    table->bias = loaded->l_addr;
    if (find_sections(table))
        return true;
    symbol_table_close(table);
    return false;
}

void symbol_table_close(struct symbol_table *table) {
    munmap(table->file, table->file_bytes);
}

struct symbol symbol_table_next(const struct symbol_table *table, const char *part, size_t *position) {
    while (*position < table->count) {
        const ElfW(Sym) *symbol = &table->symbols[(*position)++];
        if (symbol->st_shndx != SHN_UNDEF && symbol->st_name < table->names_bytes &&
            strstr(table->names + symbol->st_name, part))
            return (struct symbol){.address = table->bias + symbol->st_value, .size_bytes = symbol->st_size};
    }
    return (struct symbol){0};
}
