#include "symbols/symbols.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <pthread.h>
#include <sys/stat.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/map.h"
#include "base/numbers.h"
#include "base/text.h"
#include "base/vec.h"

/* A symbol, a compilation unit or a function, by the addresses that it covers. */
struct extent {
    uint64_t start, end;
    const char *name;
    Dwarf_Die die;
};

struct extents {
    struct extent *items;
    size_t count, capacity;
};

/* libdw's own lookups scan a whole symbol table or unit for each address, which takes minutes on a large library. */
struct symbol_module {
    Dwfl *session;
    Dwfl_Module *module;
    Dwarf_Addr bias;
    struct extents symbols, units;
    VEC(struct extents) functions;
    struct map functions_of_unit; /* a unit -> its index in `functions` + 1 */
    struct arena arena;
};

static int compare_extents(const void *left, const void *right) {
    const struct extent *a = left, *b = right;
    if (a->start != b->start || !a->name || !b->name)
        return ORDER(a->start, b->start);
    /* Of aliases, the shortest sorts last, and so is the one found: `malloc`, not `__libc_malloc`. */
    return ORDER(strlen(b->name), strlen(a->name));
}

static struct extent *extent_at(const struct extents *extents, uint64_t address) {
    size_t count = vec_count_up_to(extents, start, address);
    return count && address < extents->items[count - 1].end ? &extents->items[count - 1] : NULL;
}

static void add_ranges(struct extents *extents, Dwarf_Die *die) {
    Dwarf_Addr base, start, end;
    ptrdiff_t at = dwarf_ranges(die, 0, &base, &start, &end);
    while (at > 0) {
        /* The linker leaves discarded code at 0. */
        if (start && start < end)
            vec_push(extents, (struct extent){.start = start, .end = end, .die = *die});
        at = dwarf_ranges(die, at, &base, &start, &end);
    }
}

static void index_module(struct symbol_module *module) {
    for (int i = 0, count = dwfl_module_getsymtab(module->module); i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr address;
        const char *name = dwfl_module_getsym_info(module->module, i, &symbol, &address, NULL, NULL, NULL);
        if (name && GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_size && symbol.st_shndx != SHN_UNDEF)
            vec_push(&module->symbols,
                     (struct extent){.start = address, .end = address + symbol.st_size, .name = name});
    }
    vec_sort(&module->symbols, compare_extents);
    Dwarf_Die *unit = dwfl_module_nextcu(module->module, NULL, &module->bias);
    while (unit) {
        add_ranges(&module->units, unit);
        unit = dwfl_module_nextcu(module->module, unit, &module->bias);
    }
    vec_sort(&module->units, compare_extents);
}

static bool is_as_recorded(Dwfl_Module *module, const struct module_identity *identity) {
    const unsigned char *build_id;
    GElf_Addr address;
    if (identity->build_id_size)
        return dwfl_module_build_id(module, &build_id, &address) == (int)identity->build_id_size &&
               memcmp(build_id, identity->build_id, identity->build_id_size) == 0;
    struct stat status;
    return stat(identity->path, &status) == 0 && (uint64_t)status.st_size == identity->file_bytes &&
           file_modified_ns(&status) == identity->modified_ns;
}

/* On a cluster with no internet, libdw would wait on each debuginfod server for every library. */
static void stay_offline(void) {
    unsetenv("DEBUGINFOD_URLS");
}

struct symbol_module *symbols_open(const struct module_identity *identity, enum module_status *status) {
    static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_build_id_find_elf,
                                             .find_debuginfo = dwfl_standard_find_debuginfo,
                                             .section_address = dwfl_offline_section_address};
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, stay_offline);
    struct symbol_module *module = xcalloc(1, sizeof *module);
    struct stat file;
    module->session = dwfl_begin(&callbacks);
    if (module->session && stat(identity->path, &file) == 0 && S_ISREG(file.st_mode))
        module->module = dwfl_report_elf(module->session, identity->path, identity->path, -1, 0, true);
    if (!module->module)
        *status = MODULE_MISSING;
    else if (!is_as_recorded(module->module, identity))
        *status = MODULE_CHANGED;
    else
        *status = MODULE_FOUND;
    if (*status != MODULE_FOUND) {
        symbols_close(module);
        return NULL;
    }
    dwfl_report_end(module->session, NULL, NULL);
    index_module(module);
    return module;
}

void symbols_close(struct symbol_module *module) {
    if (!module)
        return;
    dwfl_end(module->session);
    vec_each (functions, &module->functions)
        vec_free(functions);
    vec_free(&module->functions);
    vec_free(&module->symbols);
    vec_free(&module->units);
    map_free(&module->functions_of_unit);
    arena_free(&module->arena);
    free(module);
}

static int add_function(Dwarf_Die *function, void *extents) {
    add_ranges(extents, function);
    return DWARF_CB_OK;
}

static struct extent *function_at(struct symbol_module *module, Dwarf_Die *unit, uint64_t address) {
    uint64_t key = (uintptr_t)unit->addr;
    uint64_t place = map_get(&module->functions_of_unit, key);
    if (!place) {
        struct extents functions = {0};
        Dwarf_Die split = {0};
        uint8_t type = 0;
        dwarf_cu_info(unit->cu, NULL, &type, NULL, &split, NULL, NULL, NULL);
        dwarf_getfuncs(type == DW_UT_skeleton && split.addr ? &split : unit, add_function, &functions, 0);
        vec_sort(&functions, compare_extents);
        vec_push(&module->functions, functions);
        place = module->functions.count;
        map_put(&module->functions_of_unit, key, place);
    }
    return extent_at(&module->functions.items[place - 1], address);
}

/* Demangled, and without the version that may follow an `@`. */
static const char *readable(struct symbol_module *module, const char *name) {
    if (!name)
        return NULL;
    name = arena_copy(&module->arena, name, strcspn(name, "@"));
    char *demangled = symbols_demangle(name);
    if (demangled)
        name = arena_copy(&module->arena, demangled, strlen(demangled));
    free(demangled);
    return name;
}

static const char *text_attribute(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static Dwarf_Word number_attribute(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word value;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) == 0 ? value : 0;
}

/* A C++ function with internal linkage has no linkage name; then only its symbol has its scope. */
static const char *name_of(Dwarf_Die *function, const char *symbol) {
    const char *name = text_attribute(function, DW_AT_linkage_name);
    if (!name)
        name = text_attribute(function, DW_AT_MIPS_linkage_name);
    if (!name && !(symbol && text_starts(symbol, "_Z")))
        name = text_attribute(function, DW_AT_name);
    return name ? name : symbol;
}

static const char *full_path(struct symbol_module *module, Dwarf_Die *unit, const char *file) {
    if (!file || file[0] == '/')
        return file;
    const char *folder = text_attribute(unit, DW_AT_comp_dir);
    if (!folder || folder[0] != '/')
        return file;
    return arena_format(&module->arena, "%s/%s", folder, file);
}

static const char *calling_file(Dwarf_Die *call) {
    Dwarf_Die unit;
    Dwarf_Files *files;
    size_t count;
    if (!dwarf_diecu(call, &unit, NULL, NULL) || dwarf_getsrcfiles(&unit, &files, &count) != 0)
        return NULL;
    return dwarf_filesrc(files, number_attribute(call, DW_AT_call_file), NULL, NULL);
}

/* The function, then each call inlined into it that covers the address. */
static size_t find_scopes(Dwarf_Die scope, uint64_t address, Dwarf_Die *scopes, size_t room) {
    size_t count = 0;
    scopes[count++] = scope;
    bool more = dwarf_child(&scope, &scope) == 0;
    while (more && count < room) {
        int tag = dwarf_tag(&scope);
        if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) && dwarf_haspc(&scope, address) > 0) {
            if (tag == DW_TAG_inlined_subroutine)
                scopes[count++] = scope;
            more = dwarf_child(&scope, &scope) == 0;
        } else {
            more = dwarf_siblingof(&scope, &scope) == 0;
        }
    }
    return count;
}

size_t symbols_locate(struct symbol_module *module, uint64_t address, struct location *locations, size_t room) {
    const struct extent *symbol = extent_at(&module->symbols, address);
    const char *symbol_name = symbol ? symbol->name : NULL;
    address -= module->bias;
    struct extent *unit = extent_at(&module->units, address);
    Dwarf_Line *row = unit ? dwarf_getsrc_die(&unit->die, address) : NULL;
    int line = 0;
    const char *file = row && dwarf_lineno(row, &line) == 0 ? dwarf_linesrc(row, NULL, NULL) : NULL;
    const struct extent *function = unit ? function_at(module, &unit->die, address) : NULL;
    if (!function) {
        locations[0] = (struct location){.function = readable(module, symbol_name),
                                         .file = unit ? full_path(module, &unit->die, file) : NULL,
                                         .line = (uint32_t)line};
        return 1;
    }
    Dwarf_Die scopes[64];
    size_t count = find_scopes(function->die, address, scopes, LESSER(room, COUNT_OF(scopes)));
    /* The innermost frame is at the address's own line. Each outer one is at the call that was inlined into it. */
    for (size_t i = 0; i < count; i++) {
        Dwarf_Die *scope = &scopes[count - 1 - i];
        bool is_inlined = i + 1 < count;
        locations[i] = (struct location){.function = readable(module, name_of(scope, is_inlined ? NULL : symbol_name)),
                                         .file = full_path(module, &unit->die, file),
                                         .line = (uint32_t)line,
                                         .inlined = is_inlined};
        if (is_inlined) {
            file = calling_file(scope);
            line = (int)number_attribute(scope, DW_AT_call_line);
        }
    }
    return count;
}
