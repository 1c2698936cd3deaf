/* The methods are virtual and not exported, and their places in the table of virtual methods change with each release.
 * So we take their addresses from the library's symbol table. A mangled name spells out the types of the arguments,
 * which makes finding it a check that it can be called as we think. */
#include "capture/backends/torch/allocator.h"

#include <stddef.h>

#include "capture/backends/torch/symbol_table.h"
#include "capture/stacks/loader.h"

#define CLASS "22NativeCachingAllocator"
#define CUDA_ALLOCATOR "_ZN3c104cuda20CUDACachingAllocator9allocatorE"
#define HIP_ALLOCATOR "_ZN3c103hip19HIPCachingAllocator9allocatorE"

/* A std::function of libstdc++. It is passed by its address. */
struct cpp_function {
    void (*listener)(const struct trace_entry *);
    void *unused;
    bool (*manage)(struct cpp_function *to, const struct cpp_function *from, int operation);
    void (*invoke)(const struct cpp_function *function, const struct trace_entry *entry);
};

/* A table of virtual methods starts with two words that are not methods. An object points past them. */
enum { WORDS_BEFORE_METHODS = 2 };

static struct {
    const uint64_t *const *object;
    const uint64_t *methods;
    size_t method_count;
    void (*attach_tracker)(const void *, struct cpp_function *);
    bool (*is_initialized)(const void *);
    bool (*is_enabled)(const void *);
    double (*memory_fraction)(const void *, int8_t);
    bool names_pools;
} allocator;

/* False if the object is of another class, or if the file is no longer the one that was loaded. */
static bool find_table_of_methods(const struct symbol_table *table) {
    allocator.methods = *allocator.object;
    uint64_t start = (uintptr_t)(allocator.methods - WORDS_BEFORE_METHODS);
    size_t position = 0;
    while (true) {
        struct symbol symbol = symbol_table_next(table, "6Native" CLASS "E", &position);
        if (!symbol.address)
            return false;
        if (symbol.address == start && symbol.size_bytes / sizeof(uint64_t) > WORDS_BEFORE_METHODS) {
            allocator.method_count = symbol.size_bytes / sizeof(uint64_t) - WORDS_BEFORE_METHODS;
            return true;
        }
    }
}

/* A method's name is also part of the names of its pieces and lambdas, but those are not in the object's table. */
static void *find_method(const struct symbol_table *table, const char *name) {
    size_t position = 0;
    while (true) {
        uint64_t address = symbol_table_next(table, name, &position).address;
        if (!address)
            return NULL;
        for (size_t i = 0; i < allocator.method_count; i++)
            if (allocator.methods[i] == address)
                return (void *)(uintptr_t)address;
    }
}

static enum allocator_state find_methods(const struct symbol_table *table) {
    if (!find_table_of_methods(table))
        return ALLOCATOR_UNFAMILIAR;
    allocator.attach_tracker = (__typeof__(allocator.attach_tracker))find_method(
        table, CLASS "27attachAllocatorTraceTrackerESt8functionIFvRK");
    allocator.is_initialized = (__typeof__(allocator.is_initialized))find_method(table, CLASS "11initializedEv");
    allocator.is_enabled = (__typeof__(allocator.is_enabled))find_method(table, CLASS "9isEnabledEv");
    allocator.memory_fraction =
        (__typeof__(allocator.memory_fraction))find_method(table, CLASS "17getMemoryFractionEa");
    /* Entries have had a pool's id since the release in which emptyCache began to take one. */
    allocator.names_pools = find_method(table, CLASS "10emptyCacheESt4pairIyyE") != NULL;
    return allocator.attach_tracker && allocator.is_initialized ? ALLOCATOR_READY : ALLOCATOR_UNFAMILIAR;
}

static enum allocator_state find_in(void *library, const uint64_t *const *object) {
    struct symbol_table table;
    if (!symbol_table_open(&table, library))
        return ALLOCATOR_STRIPPED;
    allocator.object = object;
    enum allocator_state state = find_methods(&table);
    symbol_table_close(&table);
    return state;
}

/* PyTorch's variable that points to the allocator in use. ROCm builds have either name. */
static const uint64_t *const *const *find_variable(void *library) {
    void *variable = loader_symbol(library, CUDA_ALLOCATOR);
    return (const uint64_t *const *const *)(variable ? variable : loader_symbol(library, HIP_ALLOCATOR));
}

enum allocator_state allocator_find(void) {
    static void *library;
    static const uint64_t *const *const *in_use;
    if (!library) {
        library = loader_find(loader_has("libc10_hip.so") ? "libc10_hip.so" : "libc10_cuda.so");
        in_use = library ? find_variable(library) : NULL;
    }
    if (!in_use)
        return ALLOCATOR_UNFAMILIAR;
    if (!*in_use)
        return ALLOCATOR_NOT_STARTED;
    /* A program can replace it until it has started. */
    if (*in_use != allocator.object) {
        enum allocator_state state = find_in(library, *in_use);
        if (state != ALLOCATOR_READY)
            return state;
    }
    return allocator.is_initialized(allocator.object) ? ALLOCATOR_READY : ALLOCATOR_NOT_STARTED;
}

/* The function owns nothing, so of all that its manager can be asked, only making a copy takes any work. */
static bool manage(struct cpp_function *to, const struct cpp_function *from, int operation) {
    enum { CLONE = 2, DESTROY = 3 };
    if (operation != DESTROY)
        to->listener = operation == CLONE ? from->listener : NULL;
    return false;
}

static void invoke(const struct cpp_function *function, const struct trace_entry *entry) {
    function->listener(entry);
}

void allocator_listen(void (*listener)(const struct trace_entry *entry)) {
    struct cpp_function tracker = {.listener = listener, .manage = manage, .invoke = invoke};
    allocator.attach_tracker(allocator.object, &tracker);
}

bool allocator_names_pools(void) {
    return allocator.names_pools;
}

bool allocator_is_caching(void) {
    return !allocator.is_enabled || allocator.is_enabled(allocator.object);
}

double allocator_memory_fraction(int device) {
    return allocator.memory_fraction ? allocator.memory_fraction(allocator.object, (int8_t)device) : 0;
}
