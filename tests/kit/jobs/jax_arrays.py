"""Makes JAX arrays, saves JAX's memory profile as jax.prof, and prints what the arrays themselves weigh.

With the argument `simulated` it only copies arrays to the device, since nothing can be compiled for a simulated one.
"""

import json
import sys

import jax
import numpy

MIB = 1 << 20
is_simulated = "simulated" in sys.argv
if is_simulated:
    from jax._src import hardware_utils

    # JAX looks for /dev/nvidia0.
    hardware_utils.has_visible_nvidia_gpu = lambda: True


def put(size, device):
    return jax.device_put(numpy.ones(size, "uint8"), device).block_until_ready()


devices = jax.local_devices()
layers = [put(16 * MIB, devices[0]) for _ in range(3)]
passing = put(64 * MIB, devices[0])
small = put(1000, devices[-1])
most_bytes = sum(array.nbytes for array in (*layers, passing, small))
del passing
if not is_simulated:
    doubled = jax.jit(lambda array: array * 2)(layers[0]).block_until_ready()
jax.profiler.save_device_memory_profile("jax.prof")

live = [0] * len(devices)
for array in jax.live_arrays():
    live[devices.index(array.device)] += array.nbytes
print(json.dumps({"platform": devices[0].platform, "most_bytes": most_bytes, "live_bytes": live}))
