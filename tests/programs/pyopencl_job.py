"""A small PyOpenCL job, whose arrays and kernels are PyOpenCL's own doing."""

import numpy as np
import pyopencl as cl
import pyopencl.array as arrays

queue = cl.CommandQueue(cl.create_some_context(interactive=False))
kept = []
for step in range(5):
    values = arrays.to_device(queue, np.full(200_000 * (step + 1), step, dtype=np.float32))
    kept.append(values * 2 + 1)
    queue.finish()
print([float(array.get()[0]) for array in kept])
