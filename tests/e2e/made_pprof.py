"""Writes pprof profiles as JAX lays them out, for what real JAX on the CPU cannot be made to write."""


def varint(number):
    number &= (1 << 64) - 1
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def jax_profile(samples, measures=(("allocations", "count"), ("space", "bytes"))):
    """A sample is a device, or None for compiled code; a count; their bytes; and functions, innermost first."""
    texts, functions = {"": 0}, {}

    def text(string):
        return texts.setdefault(string, len(texts))

    def pair(first, second):
        return field(1, text(first)) + field(2, text(second))

    content = b"".join(field(1, pair(*measure)) for measure in measures)
    for device, count, size, stack in samples:
        ids = b"".join(varint(functions.setdefault(name, len(functions) + 1)) for name in stack)
        labels = [("kind", "executable")] if device is None else [("kind", "buffer"), ("device", device)]
        values = field(2, varint(count) + varint(size))
        content += field(2, field(1, ids) + values + b"".join(field(3, pair(*label)) for label in labels))
    for name, number in functions.items():
        content += field(4, field(1, number) + field(4, field(1, number) + field(2, 10 * number)))
        content += field(5, field(1, number) + field(2, text(name)) + field(4, text("/job/train.py")))
    return content + b"".join(field(6, string.encode()) for string in texts)
