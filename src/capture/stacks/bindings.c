#include "capture/stacks/bindings.h"

#include "base/text.h"

struct tables {
    uintptr_t base;
    const Elf64_Sym *symbols;
    const char *names;
    const uint32_t *hashes; /* in GNU's format */
    const Elf64_Rela *calls, *others;
    size_t call_count, other_count;
    size_t relative_count; /* so many of the others come first, and name no symbol */
};

/* The loader adds the base to these addresses, except where the dynamic section is read-only. */
static const void *address_in(const struct tables *tables, const Elf64_Dyn *entry) {
    uintptr_t address = entry->d_un.d_ptr;
    return (const void *)(address < tables->base ? address + tables->base : address);
}

static void read_entry(struct tables *tables, const Elf64_Dyn *entry) {
    switch (entry->d_tag) {
    case DT_SYMTAB:
        tables->symbols = address_in(tables, entry);
        break;
    case DT_STRTAB:
        tables->names = address_in(tables, entry);
        break;
    case DT_GNU_HASH:
        tables->hashes = address_in(tables, entry);
        break;
    case DT_JMPREL:
        tables->calls = address_in(tables, entry);
        break;
    case DT_PLTRELSZ:
        tables->call_count = entry->d_un.d_val / sizeof(Elf64_Rela);
        break;
    case DT_RELA:
        tables->others = address_in(tables, entry);
        break;
    case DT_RELASZ:
        tables->other_count = entry->d_un.d_val / sizeof(Elf64_Rela);
        break;
    case DT_RELACOUNT:
        tables->relative_count = entry->d_un.d_val;
        break;
    default:
        break;
    }
}

static struct tables tables_of(const struct dl_phdr_info *module) {
    struct tables tables = {.base = module->dlpi_addr};
    for (const Elf64_Phdr *part = module->dlpi_phdr; part < module->dlpi_phdr + module->dlpi_phnum; part++) {
        if (part->p_type != PT_DYNAMIC)
            continue;
        for (const Elf64_Dyn *entry = (const void *)(tables.base + part->p_vaddr); entry->d_tag != DT_NULL; entry++)
            read_entry(&tables, entry);
    }
    return tables;
}

static bool holds_function_address(const Elf64_Rela *relocation) {
    uint64_t type = ELF64_R_TYPE(relocation->r_info);
    return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT || type == R_AARCH64_JUMP_SLOT ||
           type == R_AARCH64_GLOB_DAT;
}

static bool leads_to(const struct tables *tables, const Elf64_Rela *relocation, const char *const *prefixes,
                     uint64_t start, uint64_t end) {
    if (!holds_function_address(relocation))
        return false;
    uintptr_t target = *(const uintptr_t *)(tables->base + relocation->r_offset);
    if (target < start || target >= end)
        return false;
    /* A call that has not been made yet leads to a stub in its own module. */
    const Elf64_Sym *symbol = &tables->symbols[ELF64_R_SYM(relocation->r_info)];
    if (symbol->st_shndx != SHN_UNDEF && target != tables->base + symbol->st_value)
        return false;
    return text_starts_any(tables->names + symbol->st_name, prefixes);
}

bool bindings_lead_to(const struct dl_phdr_info *module, const char *const *prefixes, uint64_t start, uint64_t end) {
    struct tables tables = tables_of(module);
    if (!tables.symbols || !tables.names)
        return false;
    for (size_t i = 0; tables.calls && i < tables.call_count; i++)
        if (leads_to(&tables, &tables.calls[i], prefixes, start, end))
            return true;
    for (size_t i = tables.relative_count; tables.others && i < tables.other_count; i++)
        if (leads_to(&tables, &tables.others[i], prefixes, start, end))
            return true;
    return false;
}

/* A class's table of methods has such addresses. */
static bool is_plain_address(const Elf64_Rela *relocation) {
    uint64_t type = ELF64_R_TYPE(relocation->r_info);
    return (type == R_X86_64_64 || type == R_AARCH64_ABS64) && !relocation->r_addend;
}

static void visit_each(const struct tables *tables, const Elf64_Rela *first, const Elf64_Rela *end,
                       void (*visit)(const char *, void **, void *), void *argument) {
    for (const Elf64_Rela *relocation = first; relocation < end; relocation++) {
        const Elf64_Sym *symbol = &tables->symbols[ELF64_R_SYM(relocation->r_info)];
        if ((holds_function_address(relocation) || is_plain_address(relocation)) &&
            ELF64_ST_TYPE(symbol->st_info) != STT_OBJECT)
            visit(tables->names + symbol->st_name, (void **)(tables->base + relocation->r_offset), argument);
    }
}

void bindings_each(const struct dl_phdr_info *module, void (*visit)(const char *name, void **slot, void *argument),
                   void *argument) {
    struct tables tables = tables_of(module);
    if (!tables.symbols || !tables.names)
        return;
    if (tables.calls)
        visit_each(&tables, tables.calls, tables.calls + tables.call_count, visit, argument);
    if (tables.others)
        visit_each(&tables, tables.others + tables.relative_count, tables.others + tables.other_count, visit, argument);
}

/* Nothing states the number of symbols. The hash table has a header, a filter, the first symbol of each bucket, and
 * then a word for each exported symbol, which is odd for the last of a bucket. */
void bindings_each_export(const struct dl_phdr_info *module, void (*visit)(const char *name, void *function)) {
    struct tables tables = tables_of(module);
    if (!tables.symbols || !tables.names || !tables.hashes)
        return;
    uint32_t bucket_count = tables.hashes[0], first_export = tables.hashes[1], filter_words = tables.hashes[2];
    const uint32_t *buckets = tables.hashes + 4 + 2 * (size_t)filter_words;
    const uint32_t *chains = buckets + bucket_count;
    for (uint32_t bucket = 0; bucket < bucket_count; bucket++) {
        for (uint32_t i = buckets[bucket]; i; i++) {
            const Elf64_Sym *symbol = &tables.symbols[i];
            if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_shndx != SHN_UNDEF)
                visit(tables.names + symbol->st_name, (void *)(tables.base + symbol->st_value));
            if (chains[i - first_export] & 1)
                break;
        }
    }
}
