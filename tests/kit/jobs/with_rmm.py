"""Makes buffers of 64 and 32 MiB with RMM, and prints the kind of its resource.

With the argument `pool` it makes a pool of 256 MiB for them, and with `cudf` it lets cudf.pandas choose.
"""

import json
import sys

import rmm

MIB = 1 << 20
if "pool" in sys.argv:
    rmm.mr.set_current_device_resource(rmm.mr.PoolMemoryResource(rmm.mr.CudaMemoryResource(), 256 * MIB))
if "cudf" in sys.argv:
    import cudf.pandas

    cudf.pandas.install()
large = rmm.DeviceBuffer(size=64 * MIB)
small = rmm.DeviceBuffer(size=32 * MIB)
print(json.dumps({"resource": type(rmm.mr.get_current_device_resource()).__name__}))
