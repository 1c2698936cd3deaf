"""Keeps tensors in the ways that people do, each of a size of its own, beside traps for whoever looks at them.

It prints its process id and waits for a line, so that it can be dumped. Then it prints what it has noticed.
"""

import collections
import dataclasses
import functools
import gc
import json
import logging
import os
import sys
import threading
import warnings
import weakref

import torch
from torch.utils.checkpoint import checkpoint

noticed = []
is_watching = False


def kib(count, **options):
    return torch.ones(count * 256, **options)


def notice(what):
    if is_watching:
        noticed.append(what)


def trap(name, result=None):
    def method(*_arguments, **_keywords):
        notice(name)
        return result

    return method


class Nosy(type):
    __eq__, __hash__, __instancecheck__ = trap("class ==", False), trap("class hash", 1), trap("isinstance", False)

    def __getattribute__(cls, name):
        notice(f"class attribute {name}")
        return super().__getattribute__(name)


class Trapped(list, metaclass=Nosy):
    __eq__, __hash__, __bool__, __len__ = trap("=="), trap("hash", 1), trap("bool", True), trap("len", 0)
    __iter__, __repr__, __getitem__ = trap("iter", iter(())), trap("repr", ""), trap("item")
    __class__ = property(trap("class"))

    def __getattribute__(self, name):
        notice(f"attribute {name}")
        return super().__getattribute__(name)


class Subclass(torch.Tensor):
    @classmethod
    def __torch_function__(cls, function, types, args=(), kwargs=None):
        notice(f"torch function {function}")
        return super().__torch_function__(function, types, args, kwargs)


class Slotted:
    __slots__ = ("value",)


@dataclasses.dataclass
class Trainer:
    losses: list


class Shared:
    table = kib(9)


class Doubling(torch.autograd.Function):
    @staticmethod
    def forward(ctx, value):
        ctx.save_for_backward(kib(31))
        ctx.extra = kib(32)
        return value * 2


def risky():
    scratch = kib(11)  # noqa: F841
    raise ValueError


def make_counter():
    state = kib(12)
    return lambda: state


def batches():
    batch = kib(13)
    yield
    yield batch


def serve(is_ready):
    request = kib(14)  # noqa: F841
    is_ready.set()
    threading.Event().wait()


def recomputed(value):
    notice("recomputed")
    return value.sin().sum()


def unpack(packed):
    notice("unpacked")
    return packed[0]


def leave_garbage():
    node = Slotted()
    node.value = [node, kib(15)]
    return weakref.ref(node.value[1])


def wait():
    global is_watching
    dropped = kib(16)
    reference = weakref.ref(dropped)
    is_watching = True
    print(os.getpid(), flush=True)
    sys.stdin.readline()
    is_watching = False
    del dropped
    return reference() is None


trainer = Trainer([kib(1) for _ in range(5)])
cache = {"features": kib(2), "a patient's name": kib(3), "k" * 40: kib(4), 123456789: kib(6)}
by_user = {f"user{number}": kib(1) for number in range(40)}
recent = collections.deque([kib(7)])
slotted = Slotted()
slotted.value = kib(8)
part = kib(10)[:1]
errors = []
for _ in range(4):
    try:
        risky()
    except ValueError as error:
        errors.append(error)
counter = make_counter()
loader = batches()
next(loader)
bound = functools.partial(print, kib(17))
trapped = Trapped([kib(18)])
trapped.field = kib(19)
subclassed = kib(20).as_subclass(Subclass)
storage = kib(21).untyped_storage()
# As weights are in the file that they are mapped from.
mapped = torch.empty(0).set_(kib(2048).untyped_storage()[4096:8192])
logging.getLogger("tests").extra = kib(22)

# The optimizer's way to the weights is shorter than the model's.
optimizer = None
model = torch.nn.Sequential(torch.nn.Sequential(torch.nn.Sequential(torch.nn.Linear(256, 23, bias=False))))
model[0].memo = kib(24)
optimizer = torch.optim.SGD(model.parameters(), momentum=0.9)
model(torch.ones(256)).sum().backward()
optimizer.step()

weight = torch.ones(1, requires_grad=True)
val = 0
for _ in range(3):
    val += (weight + kib(25)).sin().sum()
custom = Doubling.apply(weight).sum()
checkpointed = checkpoint(recomputed, weight + kib(26), use_reentrant=False, preserve_rng_state=False)
with torch.autograd.graph.saved_tensors_hooks(lambda tensor: [tensor], unpack):
    packed = (weight + kib(27)).sin().sum()
stale_base = weight + kib(28)
stale = stale_base[:1]
stale_base += 1

is_ready = threading.Event()
threading.Thread(target=serve, args=(is_ready,), daemon=True).start()
is_ready.wait()

gc.collect()
gc.set_threshold(100_000)
garbage = leave_garbage()
gc.callbacks.append(trap("collection"))
warnings.showwarning = trap("warning")
before = sys.getswitchinterval(), torch.autograd._get_sequence_nr()
is_freed = wait()
after = sys.getswitchinterval(), torch.autograd._get_sequence_nr()
print(
    json.dumps(
        {"noticed": noticed, "is_freed": is_freed, "has_garbage": garbage() is not None, "same": before == after}
    )
)
