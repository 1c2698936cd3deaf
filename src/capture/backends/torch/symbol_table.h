/* The functions that a loaded library does not export, from the full symbol table in its file. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

struct symbol_table {
    void *file;
    size_t file_bytes;
    uint64_t bias; /* from the file's addresses to those in memory */
    const ElfW(Sym) * symbols;
    size_t count;
    const char *names;
    size_t names_bytes;
};

struct symbol {
    uint64_t address; /* 0 if there is no such symbol */
    uint64_t size_bytes;
};

/* `library` is from dlopen. False if its file is stripped or cannot be read; else the table must be closed. The file
 * may have been replaced since it was loaded, so the caller must check an address before it calls it. */
bool symbol_table_open(struct symbol_table *table, void *library);
void symbol_table_close(struct symbol_table *table);
/* The next symbol that has `part` in its name. `*position` starts at 0. */
struct symbol symbol_table_next(const struct symbol_table *table, const char *part, size_t *position);
