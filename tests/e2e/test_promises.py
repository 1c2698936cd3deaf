"""What a release has published stays. tests/fixtures/promises.txt lists it, and only ever grows."""

import json
import re
import sys
from pathlib import Path

from harness import BUILD, CUDA, PLANTED, ROOT, memprof, run
from made_files import made

PROMISES = ROOT / "tests/fixtures/promises.txt"
# What a compiled program has built in: each constant's value, and each member's place and size.
LAYOUT = """#include <memprof.h>
#include <stdio.h>
#define VALUE(name) printf("constant %s %d\\n", #name, name);
#define MEMBER(type, name) \\
    printf("member %s.%s %zu %zu\\n", #type, #name, offsetof(struct type, name), sizeof(((struct type *)0)->name));
int main(void) {{ {} }}
"""
# One step whose memory is then walked, and which ends with its tensors live.
HOLDING_JOB = """import torch
model = torch.nn.Sequential(torch.nn.Linear(2048, 2048))
optimizer = torch.optim.Adam(model.parameters())
for _ in range(2):
    model(torch.ones(8, 2048)).sum().backward()
    optimizer.step()
"""
EARLY_PEAK = "alloc 0 0 256 256\nfree - 0 256 0\n"
STEP = "push step 0 0 0\nalloc 0 0 64 64\nalloc 0 1 512 512\nfree - 0 64 0\nfree - 1 512 0\npop - 0 0 0\n"
RESET_AND_CRASH = "alloc 0 0 4096 4096\nreset - 0 0 0\nno-such-verb - 0 0 0\n"


def of_the_library():
    library = BUILD / "libmemprof.so"
    yield "soname " + re.search(r"soname: \[(.*)\]", run("readelf", "-d", library).stdout)[1]
    yield from (
        f"symbol {name}"
        for name in run("nm", "-Dj", "--defined-only", library).stdout.split()
        if name.startswith("memprof_") and not name.startswith("memprof_private_")
    )
    header = re.sub(r"/\*.*?\*/", "", (ROOT / "include/memprof.h").read_text(), flags=re.DOTALL)
    lines = [f"VALUE({name})" for name in re.findall(r"(MEMPROF_\w+) =", header)]
    for name, body in re.findall(r"struct (\w+) \{(.*?)\};", header, re.DOTALL):
        lines += [f"MEMBER({name}, {a or b})" for a, b in re.findall(r"\(\*(\w+)\)\(.*?\);|(\w+)[,;]", body)]
    Path("layout.c").write_text(LAYOUT.format("\n".join(lines)))
    run("cc", f"-I{ROOT}/include", "layout.c", "-o", "layout")
    yield from run("./layout").stdout.splitlines()
    script = "import memprof; print(*memprof.__all__)"
    yield from (
        f"python {name}"
        for name in run(sys.executable, "-Bc", script, env={"PYTHONPATH": ROOT / "src/python"}).stdout.split()
    )


def of_the_commands():
    for name in re.findall(r"^  (\w+) ", memprof("--help").stdout, re.MULTILINE):
        yield f"command {name}"
        for flags in re.findall(r"^  (?:(-\w),|   ) (--[a-z-]+)", memprof(name, "--help").stdout, re.MULTILINE):
            yield from (f"flag {name} {flag}" for flag in flags if flag)


def of_the_environment():
    """The variables that the manual tells of, and the code reads. It has others, which are only for itself."""
    manual = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    code = "".join(path.read_text() for ending in ("c", "h", "py") for path in (ROOT / "src").rglob(f"*.{ending}"))
    yield from (f"variable {name}" for name in re.findall(r"MEMPROF_\w+", manual) if f'"{name}"' in code)


def keys(value, path):
    if isinstance(value, list):
        for item in value:
            yield from keys(item, path + "[]")
    for key, item in value.items() if isinstance(value, dict) else ():
        # Which of these a frame has depends on the machine's debug information, and test_stacks.py checks them.
        if not (path.endswith("frames[]") and key in ("inlined", "offset", "module")):
            yield f"{path}.{key}"
        yield from keys(item, f"{path}.{key}")


def of_the_json():
    train, small = made("train-step.pickle"), made("small.pickle")
    memprof("record", "-o", "leak.bin", PLANTED, "leak_in_ranges")
    CUDA.record("-o", "kernels.bin", CUDA.programs / "suite-cuda", "activity")
    memprof("record", "-o", "tensors.bin", BUILD / "programs/named", "tensors_of_type", 12)
    memprof("record", "-o", "held.bin", sys.executable, "-c", HOLDING_JOB)
    memprof("record", "-o", "crash.bin", BUILD / "programs/scripted", input=RESET_AND_CRASH, status=1)
    memprof("record", "-o", "wrapped.bin", "--max-entries=4", BUILD / "programs/scripted", input=EARLY_PEAK + 3 * STEP)
    CUDA.play("suite", "out_of_memory")
    for words in (
        ["stats", "leak.bin", "--by=site", "--stacks"],
        ["stats", "snap.bin"],
        ["stats", "tensors.bin", "--by=module"],
        ["stats", "kernels.bin", "--by=kernel"],
        ["stats", train],
        ["stats", train, small],
        ["stats", "held.bin"],
        ["stats", "snap.bin", "leak.bin"],
        ["stats", "wrapped.bin", "--range=step", "--device=0"],
        ["diff", small, train],
        ["diff", "held.bin", "held.bin"],
        ["check", "held.bin", "--max-category=parameters=1", "--max-module=0=1"],
        ["check", "crash.bin", "--max-peak=1"],
        ["check", "leak.bin", "--max-range=step=1"],
        ["whatif", small, "--capacity=1T"],
        ["advise", "held.bin", "--capacity=80MiB"],
        [
            "fit",
            "--try=2,4,8",
            "--at=16",
            "--capacity=1G",
            "--verify",
            "--",
            BUILD / "programs/growing",
            "training",
            "{}",
        ],
    ):
        yield from keys(json.loads(memprof(words[0], "--json", *words[1:], status=None).stdout), f"json {words[0]} ")


def test_nothing_that_was_published_is_gone_and_nothing_is_published_by_accident():
    present = {*of_the_library(), *of_the_commands(), *of_the_environment(), *of_the_json()}
    promised = set(PROMISES.read_text().splitlines())
    assert sorted(promised - present) == []
    assert sorted(present - promised) == []


def test_the_manual_names_every_flag_and_key():
    manual = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    names = {
        re.split(r"[ .]", line)[-1] for line in PROMISES.read_text().splitlines() if line.startswith(("flag", "json"))
    }
    assert sorted(name for name in names if not re.search(rf"[`. \[]{name}\b", manual)) == []
