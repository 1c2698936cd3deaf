"""Random runs, and a model of them that keeps a copy of everything after every call. It shares nothing with memprof."""

import random
from collections import Counter
from dataclasses import dataclass, field, replace

SEGMENT_BYTES, SLOT_BYTES = 1 << 24, 1 << 22
RANGE_NAMES = "load", "forward", "rare"


@dataclass(frozen=True)
class Block:
    device: int
    address: int
    size: int
    site: str | None  # None if it was allocated while recording was stopped
    range: str | None
    segment: int | None  # its address


@dataclass(frozen=True)
class State:
    """After one call."""

    verb: str = "begin"
    device: int = 0
    blocks: tuple = ()
    segments: tuple = ()  # pairs of a device and an address
    ranges: tuple = ()  # those that are open, outermost first; None for one that began while recording was stopped
    is_recording: bool = False

    def on(self, device):
        return [block for block in self.blocks if block.device == device]

    def live(self, device):
        return sum(block.size for block in self.on(device))

    def reserved(self, device):
        plain = sum(block.size for block in self.on(device) if block.segment is None)
        return plain + SEGMENT_BYTES * sum(owner == device for owner, _ in self.segments)

    def by(self, device, trait):
        totals = Counter()
        for block in self.on(device):
            totals[getattr(block, trait)] += block.size
        return totals


@dataclass
class Run:
    is_launched: bool
    max_entries: int
    lines: list = field(default_factory=list)
    states: list = field(default_factory=list)  # one for each line

    @property
    def state(self):
        return self.states[-1] if self.states else State(is_recording=self.is_launched)

    def call(self, verb, name="-", device=0, address=0, size=0, **changes):
        self.lines.append(f"{verb} {name} {device} {address} {size}\n")
        self.states.append(replace(self.state, verb=verb, device=device, **changes))

    def count(self, verb, device):
        return sum((state.verb, state.device) == (verb, device) for state in self.states)

    def devices(self):
        return sorted({state.device for state in self.states if state.verb in ("alloc", "grow", "fail")})

    def since_reset(self):
        resets = [number for number, state in enumerate(self.states) if state.verb == "reset"]
        return self.states[resets[-1] if resets else 0 :]

    def peak(self, device):
        return max(state.live(device) for state in self.since_reset())

    def peak_reserved(self, device):
        return max(state.reserved(device) for state in self.since_reset())

    def ranges(self):
        """How often each began."""
        return Counter(state.ranges[-1] for state in self.states if state.verb == "push" and state.ranges[-1])

    def during(self, name):
        return [state for state in self.states if name in state.ranges]


class Author:
    """Writes a run. Sizes are spread widely and are hardly ever equal, so that a wrong moment gives a wrong sum."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        # The low bits of the seed go through the kinds of run, so that a few seeds cover them all.
        self.run = Run(is_launched=bool(seed & 1), max_entries=self.random.randint(8, 60) if seed & 2 else 10_000)
        self.resets = bool(seed & 4)
        self.devices = self.random.sample(range(4), self.random.choice((1, 2, 2, 3, 3)))

    def fresh_address(self):
        return self.random.randrange(1, 1 << 22) * SEGMENT_BYTES

    def allocate(self, device):
        state = self.run.state
        taken = {block.address for block in state.blocks}
        slots = [
            (start + offset, start)
            for owner, start in state.segments
            for offset in range(0, SEGMENT_BYTES, SLOT_BYTES)
            if owner == device and start + offset not in taken
        ]
        if slots and self.random.random() < 0.5:
            (address, segment), size = self.random.choice(slots), self.random.randint(1, SLOT_BYTES)
        else:
            address, segment, size = (
                self.fresh_address(),
                None,
                self.random.randint(1, 1 << self.random.randint(16, 27)),
            )
        number = self.random.randrange(4)
        innermost = next((name for name in reversed(state.ranges) if name), None)
        block = Block(device, address, size, f"site{number}" if state.is_recording else None, innermost, segment)
        self.run.call("alloc", number, device, address, size, blocks=(*state.blocks, block))

    def free(self, device, block=None):
        state = self.run.state
        if state.on(device):
            block = block or self.random.choice(state.on(device))
            self.run.call("free", "-", device, block.address, blocks=tuple(b for b in state.blocks if b is not block))

    def grow(self, device):
        address, pool = self.fresh_address(), self.random.choice(("small", "large"))
        segments = (*self.run.state.segments, (device, address))
        self.run.call("grow", pool, device, address, SEGMENT_BYTES, segments=segments)
        return address

    def shrink(self, device, address=None):
        starts = [start for owner, start in self.run.state.segments if owner == device]
        if not starts:
            return
        address = address or self.random.choice(starts)
        for block in self.run.state.on(device):
            if block.segment == address:
                self.free(device, block)
        segments = tuple(pair for pair in self.run.state.segments if pair != (device, address))
        self.run.call("shrink", "-", device, address, segments=segments)

    def reserve_briefly(self, device):
        """A reserved peak with no allocation in it."""
        for address in [self.grow(device) for _ in range(self.random.randint(1, 12))]:
            self.shrink(device, address)

    def fail(self, device):
        self.run.call("fail", "-", device, size=1 << 40)

    def push(self, _):
        state = self.run.state
        (name,) = self.random.choices(RANGE_NAMES, (4, 4, 1))
        if len(state.ranges) < 3:
            self.run.call("push", name, ranges=(*state.ranges, name if state.is_recording else None))

    def pop(self, _):
        if self.run.state.ranges:
            self.run.call("pop", ranges=self.run.state.ranges[:-1])

    def reset(self, _):
        if self.resets:
            self.run.call("reset")

    def start_or_stop(self, _):
        if self.run.is_launched:
            return
        starts = not self.run.state.is_recording
        self.run.call("start" if starts else "stop", size=self.run.max_entries, is_recording=starts)

    def act(self, count, may_start=True):
        weights = {
            self.allocate: 30,
            self.free: 30,
            self.grow: 3,
            self.shrink: 3,
            self.reserve_briefly: 0.7,
            self.fail: 1,
            self.push: 7,
            self.pop: 12,
            self.reset: 1,
            self.start_or_stop: 3 if may_start else 0,
        }
        for action in self.random.choices(list(weights), list(weights.values()), k=count):
            action(self.random.choice(self.devices))

    def write(self):
        self.act(self.random.choice((0, 15)), may_start=False)
        self.start_or_stop(0)
        self.run.call("clock")
        self.allocate(self.devices[0])
        self.act(self.random.randint(60, 220))
        if not self.run.is_launched:
            self.run.call("snapshot", "snap.bin")
        return self.run
