/* What the dynamic loader has loaded, and when that changes. */
#pragma once

#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <stdint.h>

void loader_init(void);

/* Changes whenever a library is unloaded, after which its addresses may be another's. */
uint64_t loader_generation(void);

/* `listener` is called whenever the program is about to close a library. There is one listener at most. */
void loader_call_before_unload(void (*listener)(const struct link_map *module));

/* dl_iterate_phdr, made safe against a fork by another thread. `visit` must not allocate. */
int loader_each(int (*visit)(struct dl_phdr_info *module, size_t size, void *argument), void *argument);

/* The addresses that a module covers. */
void loader_extent(const struct dl_phdr_info *module, uint64_t *start, uint64_t *end);
/* Changes whenever a library is loaded. */
uint64_t loader_load_count(void);

/* The path of this library, or "" where the recorder is part of the program. */
const char *loader_own_path(void);

/* A handle on the first loaded library whose file name starts with `prefix`, or NULL. It stays loaded.
 * Unlike RTLD_NEXT, this finds libraries that were loaded with local scope, as Python's extensions are. */
void *loader_find(const char *prefix);
/* Of that same library. False if none is loaded. */
bool loader_has(const char *prefix);
bool loader_extent_of(const char *prefix, uint64_t *start, uint64_t *end);
bool loader_path_of(const char *prefix, char path[PATH_MAX]);
/* dlopen with local scope, and dlsym. A failure leaves no message for the program's next dlerror(). */
void *loader_open(const char *path);
/* The same with global scope, where every later lookup sees its names. */
void *loader_open_global(const char *path);
void *loader_symbol(void *library, const char *name);
/* The definition of `name` that one of our hooks hides: the next in lookup order, else the one in that library. */
void *loader_real(const char *prefix, const char *name);
/* The same, but first the one that the code at `caller` was linked with: a process may hold two releases. */
void *loader_real_for(const void *caller, const char *prefix, const char *name);
/* Whether the program's calls to `name` reach this library. */
bool loader_interposes(const char *name);
/* From now on they do, for every hook of a runtime or a framework. See rebind.h. */
void loader_note_rebinding(void);
bool loader_has_rebound(void);
