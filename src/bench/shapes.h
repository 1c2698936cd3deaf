/* A benchmark's matrix shapes, with the families that torchao's files name. */
#pragma once

#include "base/vec.h"
#include "bench/nodes.h"

struct shape {
    uint64_t m, k, n;
};

struct shapes {
    struct shape *items;
    size_t count, capacity;
};

/* Reads the value of `matrix_shapes`, and keeps each shape once. The caller frees them with vec_free. */
bool shapes_read(struct yaml_file *file, const yaml_node_t *list, struct shapes *shapes);
