"""Awkward histories, at their usual size and at ten times that. Quadratic work would give a ratio near 10."""

from measure import BUILD, MEMPROF, report_row, run

MOST_RATIO = 2
# A shape of shapes.c, what it is, and its usual size.
SHAPES = [
    ("failures", "failed allocations, each with one more block live", 20_000),
    ("arena", "segments that come and go beside as many live blocks", 40_000),
    ("downwards", "segments, from high addresses to low", 100_000),
    ("upwards", "segments, added and removed from low addresses to high", 40_000),
    ("scattered", "segments, added and removed in no order", 40_000),
    ("one_segment", "blocks in one segment, from high addresses to low", 40_000),
    ("pools", "pools", 20_000),
    ("range_names", "ranges, each with its own name", 20_000),
]
COMMANDS = [
    "stats snap.bin",
    "stats snap.bin --by range",
    "render snap.bin -o out.html",
    "render snap.bin --chart segments -o out.svg",
    "whatif snap.bin --capacity 1T",
    "export snap.bin --format pickle -o out.pickle",
]


def nanoseconds_each(shape: str, count: int) -> list[float]:
    """The processor time for each item, of `record` and then of each command. The ring keeps the whole history."""
    runs = [run(MEMPROF, "record", "--max-entries", 5 * count, BUILD / "bench/shapes", shape, count)]
    runs += [run(MEMPROF, *command.split()) for command in COMMANDS]
    return [each.cpu_seconds / count * 1e9 for each in runs]


def report(work: str, usual: int, few: float, many: float) -> None:
    ratio = many / few
    ours, peer = f"{many:,.0f} ns", f"at {usual:,}: {few:,.0f} ns"
    report_row(work, ours, peer, f"{ratio:.2f}", str(MOST_RATIO), ratio <= MOST_RATIO)


def tenfold() -> None:
    for shape, description, usual in SHAPES:
        recorded_few, *few = nanoseconds_each(shape, usual)
        recorded_many, *many = nanoseconds_each(shape, 10 * usual)
        report(f"`record` of {10 * usual:,} {description}, for each", usual, recorded_few, recorded_many)
        ratios = [large / small for small, large in zip(few, many, strict=True)]
        worst = ratios.index(max(ratios))
        command = COMMANDS[worst].replace(" snap.bin", "")
        report(f"the same, in the command that scales worst: `{command}`", usual, few[worst], many[worst])
