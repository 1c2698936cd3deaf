/* What we rely on of the C++ types that describe a collective. tests/e2e/test_collectives.py holds it to each release's
 * headers. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* libstdc++'s std::string. A short one points into itself. */
struct cxx_string {
    const char *text;
    size_t size;
    union {
        char short_text[16];
        size_t capacity;
    };
};

/* std::vector */
struct cxx_vector {
    const void *begin, *end, *limit;
};

/* A std::tuple of a group's name and description. libstdc++ keeps the members in reverse. */
struct torch_group_names {
    struct cxx_string description, name;
};

/* The start of c10d::Backend. */
struct torch_backend {
    uint64_t methods_and_counts[2];
    int rank, size;
    int debug_level;
    struct cxx_string group_name, group_description;
};
