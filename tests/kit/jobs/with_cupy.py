"""Makes CuPy arrays, from its pool or with the argument `unpooled` from the driver, and prints its own account."""

import json
import sys

import cupy

if sys.argv[1] == "unpooled":
    cupy.cuda.set_allocator(None)
left = cupy.ones(16 << 20, dtype=cupy.float32)
right = cupy.ones(16 << 20, dtype=cupy.float32)
for _ in range(10):
    cupy.add(left, right, out=left)
pool_bytes = cupy.get_default_memory_pool().total_bytes()
print(json.dumps({"value": float(left[0]), "array_bytes": left.nbytes + right.nbytes, "pool_bytes": pool_bytes}))
