"""Stands in for CuPy, whose static CUDA runtime cannot run on the simulated driver.

The pool calls its hooks in the order, and with the arguments, that cupy.cuda.MemoryHook documents.
"""

from cuda.bindings import driver

from .cuda import hooks


def tell(event, **facts):
    for hook in hooks.values():
        getattr(hook, event)(device_id=0, **facts)


class Pool:
    def __init__(self):
        driver.cuInit(0)
        driver.cuCtxSetCurrent(driver.cuDevicePrimaryCtxRetain(0)[1])
        self.spare, self.sizes = [], {}

    def grow(self, rounded):
        tell("alloc_preprocess", mem_size=rounded)
        status, pointer = driver.cuMemAlloc(rounded)
        address = 0 if status else int(pointer)
        tell("alloc_postprocess", mem_size=rounded, mem_ptr=address)
        self.sizes[address] = rounded
        return address

    def malloc(self, size):
        rounded = -(-size // 512) * 512
        tell("malloc_preprocess", size=size, mem_size=rounded)
        fits = self.spare and self.sizes[self.spare[-1]] >= rounded
        address = size and (self.spare.pop() if fits else self.grow(rounded))
        tell("malloc_postprocess", size=size, mem_size=rounded, mem_ptr=address, pmem_id=address)
        return address

    def free(self, address):
        tell("free_preprocess", mem_size=self.sizes[address], mem_ptr=address, pmem_id=address)
        self.spare.append(address)
        tell("free_postprocess", mem_size=self.sizes[address], mem_ptr=address, pmem_id=address)
