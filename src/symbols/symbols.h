/* From an address in a file to functions and lines. Only files on this machine are consulted. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What a module was when it was recorded. */
struct module_identity {
    const char *path;
    const uint8_t *build_id;
    size_t build_id_size;
    uint64_t file_bytes, modified_ns;
};

enum module_status {
    MODULE_FOUND,
    MODULE_MISSING,
    MODULE_CHANGED, /* its names would be wrong, so none are given */
};

struct location {
    const char *function, *file; /* NULL if unknown; valid until the module is closed */
    uint32_t line;
    bool inlined;
};

struct symbol_module;

/* NULL unless the status is MODULE_FOUND. */
struct symbol_module *symbols_open(const struct module_identity *identity, enum module_status *status);
void symbols_close(struct symbol_module *module);

/* The frames at `address`, as the file numbers them, innermost first. At least one. */
size_t symbols_locate(struct symbol_module *module, uint64_t address, struct location *locations, size_t room);

/* A C++ name as it was written, which the caller frees; NULL for any other name. */
char *symbols_demangle(const char *name);
