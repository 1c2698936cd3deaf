"""Frames as their author knows them: a notebook's cells, a compiled model's lines, and Python without the rest."""

import json
import pickle
import sys
from pathlib import Path

import pytest
from harness import BUILD, MIB, TOOLS, line_of, memprof, only_device, slow
from made_files import TORCH, frames

LIBRARY = f"""
import ctypes, itertools
recorder, addresses = ctypes.CDLL("{BUILD}/libmemprof.so"), itertools.count(1 << 30, 1 << 30)
def take(mib):
    recorder.memprof_track_alloc(0, ctypes.c_void_p(next(addresses)), ctypes.c_size_t(mib << 20), None)
"""


@pytest.fixture
def library():
    """The environment in which `somelib.take(mib)` allocates."""
    Path("site-packages").mkdir()
    Path("site-packages/somelib.py").write_text(LIBRARY)
    return {"PYTHONPATH": Path("site-packages").resolve(), "PYTHONDONTWRITEBYTECODE": 1}


def sites(path="snap.bin"):
    return {each["site"]: each["bytes"] / MIB for each in only_device(path)["peak_sites"]}


def write_snapshot(*stacks):
    """PyTorch's snapshot, with a block of 2 MiB for each stack."""
    block = {"size": 2 * MIB, "requested_size": 2 * MIB, "state": "active_allocated"}
    segments = [
        {"device": 0, "address": n << 30, "total_size": 2 * MIB, "stream": 0, "blocks": [block | {"frames": stack}]}
        for n, stack in enumerate(stacks, 1)
    ]
    Path("in.pickle").write_bytes(pickle.dumps({"segments": segments, "device_traces": [[]]}))


# ---- Notebooks ----

CELLS = [
    "import somelib",
    "def load():\n    somelib.take(10)",
    "pass\nsomelib.take(11)",
    "load()",
    "somelib.take(4)",
    "somelib.take(4)",
]
RUN_CELLS = """
import json, sys, nbclient, nbformat
cells = [nbformat.v4.new_code_cell(source) for source in json.loads(sys.argv[1])]
nbclient.NotebookClient(nbformat.v4.new_notebook(cells=cells), timeout=250, startup_timeout=250).execute()
"""


@pytest.mark.full
def test_a_kernels_cells_have_the_numbers_that_the_notebook_shows(library):
    home = {"IPYTHONDIR": Path("ipython").resolve(), "JUPYTER_RUNTIME_DIR": Path("jupyter").resolve()}
    memprof("record", sys.executable, "-c", RUN_CELLS, json.dumps(CELLS), env=library | home)
    # A cell that is run again shows its latest number.
    assert sites() == {"In[2]:2 load": 10, "In[3]:2 <module>": 11, "In[6]:1 <module>": 8}


@pytest.mark.full
def test_ipythons_terminal_has_numbered_cells(library):
    words = sys.executable, "-m", "IPython", "--simple-prompt", f"--ipython-dir={Path.cwd()}"
    memprof("record", *words, env=library, input="import somelib\nsomelib.take(3)\nsomelib.take(3)\nsomelib.take(4)\n")
    assert sites() == {"In[2]:1 <module>": 3, "In[3]:1 <module>": 3, "In[4]:1 <module>": 4}


def test_a_snapshots_cells_have_numbers_where_their_names_do():
    files = {
        "<ipython-input-3-5b0e1c9a77d2>": "In[3]",
        "/tmp/ipython-input-14-2871.py": "In[14]",
        "/tmp/ipython-input-2872.py": "cell ipython-input-2872.py",
        "/tmp/ipykernel_77/2873.py": "cell 2873.py",
        "/work/ipykernel_tests/train.py": "train.py",
    }
    write_snapshot(*(frames(f"{file}:2 load") for file in files))
    assert set(sites("in.pickle")) == {f"{name}:2 load" for name in files.values()}


# ---- Compiled code ----

COMPILED_NAME = "cwtv5v3qhfmhzh46jaogmihcd2jqwjxcubykbsyl3vk7mxgnm2s6.py"
# What Inductor writes for a GPU, with buffers of 10, 11 and 12 MiB.
COMPILED = """\
def call():
    buf0 = empty_strided_cuda(10)
    # Topologically Sorted Source Nodes: [h], Original ATen: [aten.addmm]
    extern_kernels.addmm(arg0, arg1, out=buf0)
    buf1 = empty_strided_cuda(11)
    buf10 = empty_strided_cuda(12)
    buf2 = reinterpret_tensor(buf10, (4, 3), (3, 1), 0)  # alias
    triton_poi_fused_cat_0.run(buf0, buf2, 12, stream=stream0)
    triton_poi_fused_gelu_1.run(buf0, buf1, 11, stream=stream0)
"""
# It runs that file, and holds its lines as Inductor does. The tracebacks are those of the run that filled the cache.
JOB = f"""\
import json, runpy, sys, types, somelib
from unittest.mock import Mock
def forward(x):
    h = up(x)
    return gelu(h)
codecache = sys.modules["torch._inductor.codecache"] = types.ModuleType("codecache")
codecache.PyCodeCache = type("PyCodeCache", (), {{"linemaps": {{"other.py": [], "odd.py": 7}}}})
codecache.PyCodeCache.linemaps["cache/{COMPILED_NAME}"] = list(zip(*json.loads(sys.argv[1])))
exec(compile(open(somelib.__file__).read(), "<frozen allocator>", "exec"), vars(somelib))
names = dict.fromkeys("extern_kernels arg0 arg1 reinterpret_tensor stream0".split(), Mock())
names.update(triton_poi_fused_cat_0=Mock(), triton_poi_fused_gelu_1=Mock(), empty_strided_cuda=somelib.take)
exec(compile(open("cache/{COMPILED_NAME}").read(), "cache/{COMPILED_NAME}", "exec"), names)
# In PyTorch, its own frames lie between a graph and its caller.
runpy._run_code(compile("call()", "<frozen runner>", "exec"), names)
"""
# The last part has no line of the model's.
COMPILED_SITES = {
    "job.py:4 forward": 10,
    "job.py:5 forward": 11,
    "job.py:14 <module> > inductor::triton_poi_fused_cat_0": 12,
}


def record_compiled(library, file, first_line, python=sys.executable, code="h = up(x)"):
    Path("cache").mkdir()
    Path("cache", COMPILED_NAME).write_text(COMPILED)
    Path("job.py").write_text(JOB)
    heading = f'  File "{Path(file).resolve()}", line {{}}, in forward\n'
    parts = [
        (2, heading.format(first_line) + f"    {code}\n        ^^^^^\n"),
        (5, heading.format(first_line + 1) + "    return gelu(h)\nGradient addition node"),
        (6, None),
    ]
    memprof("record", python, Path("job.py").resolve(), json.dumps(parts), env=library)
    return sites()


@pytest.mark.parametrize("python", [sys.executable, *(slow(TOOLS / f"python3.{n}/bin/python") for n in (10, 13, 15))])
def test_a_compiled_buffer_has_the_models_line_and_its_kernel(library, python):
    found = record_compiled(library, "job.py", 4, python)
    assert found == COMPILED_SITES
    kernels = {
        stack["bytes"] // MIB: [frame["name"] for frame in stack["frames"] if "::" in frame["name"]]
        for stack in only_device()["peak_stacks"]
    }
    assert kernels == {
        10: ["aten::addmm"],
        11: ["inductor::triton_poi_fused_gelu_1"],
        12: ["inductor::triton_poi_fused_cat_0"],
    }


@pytest.mark.parametrize(("file", "line"), [("job.py", 1), ("gone/job.py", 40)], ids=["edited", "moved"])
def test_a_cached_graphs_lines_are_those_of_the_program_as_it_is_now(library, file, line):
    assert record_compiled(library, file, line) == COMPILED_SITES


def test_a_cached_line_that_the_program_no_longer_has_is_left_out(library):
    assert "job.py:4 forward" not in record_compiled(library, "job.py", 4, code="hidden = up(x)")


def test_the_lines_of_another_program_that_compiled_the_same_graph_are_left_out(library):
    Path("another.py").write_text(JOB)
    assert all(site.startswith("job.py:14 ") for site in record_compiled(library, "another.py", 4))


def test_a_snapshots_compiled_backward_is_told_from_its_forward():
    inside = "model.py:9 forward", f"/scratch/wt/{COMPILED_NAME}:40 call"
    wrappers = f"{TORCH}/_functorch/_aot_autograd/runtime_wrappers.py"
    write_snapshot(frames(f"{wrappers}:1 forward", *inside), frames(f"{wrappers}:2 backward", *inside))
    assert sites("in.pickle") == {"model.py:9 forward": 2, "model.py:9 forward [compiled backward]": 2}


MODEL = """\
import torch
class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.up = torch.nn.Linear(256, 1024, bias=False)
        self.down = torch.nn.Linear(1024, 128, bias=False)
    def forward(self, x):
        hidden = self.up(x)
        active = torch.nn.functional.gelu(hidden)
        return self.down(active)
torch.compile(Net())(torch.ones(4096, 256)).sum().backward()
print(torch._dynamo.utils.counters["inductor"]["fxgraph_cache_hit"])
"""


@pytest.mark.full
def test_torch_compile_gives_the_models_lines_forward_and_backward():
    for edit in ("", "# The graphs are now in the cache, with the old lines.\n\n"):
        Path("model.py").write_text(edit + MODEL)
        cache = {"TORCHINDUCTOR_CACHE_DIR": Path("cache").resolve()}
        hits = memprof("record", sys.executable, "model.py", env=cache, timeout=900).stdout
        assert int(hits) == (2 if edit else 0)
        found = sites()
        up, gelu, down = (line_of("model.py", text) for text in ("hidden =", "active =", "return self.down"))
        # Each is 4096 x 1024 floats. At the peak, backward has made the gradient of the last 128 x 1024 weights.
        assert found[f"model.py:{up} forward"] == found[f"model.py:{gelu} forward"] == 16
        assert found[f"model.py:{down} forward [compiled backward]"] == 0.5


# ---- --stacks ----


def printed_frames(*words):
    return {line.strip() for line in memprof("stats", *words).stdout.splitlines() if line.startswith(" " * 20)}


@pytest.mark.parametrize("grouping", [(), ("--by", "site")])
def test_stacks_show_native_frames_only_when_asked(grouping):
    native = {"filename": "??", "line": 0, "name": "at::native::empty_cuda()"}
    write_snapshot([native, *frames("train.py:3 main", "train.py:8 load")])
    python = {"train.py:8 load", "train.py:3 main"}
    assert printed_frames("in.pickle", "--stacks", *grouping) == python
    assert printed_frames("in.pickle", "--all-frames", *grouping) == python | {"at::native::empty_cuda"}


def test_a_snapshots_offsets_in_binaries_are_not_lines_of_python():
    native = [
        {"filename": f"{TORCH}/lib/libtorch_cpu.so", "line": 0x1234, "name": "at::native::empty_cuda()"},
        {"filename": "/lib/libc.so.6", "line": 0x2345, "name": "??"},
        {"filename": "/usr/bin/python3.11", "line": 0x3456, "name": "_PyEval_EvalFrameDefault"},
    ]
    write_snapshot([*native, *frames("/venv/bin/python-trainer:8 load")])
    assert sites("in.pickle") == {"python-trainer:8 load": 2}
    assert printed_frames("in.pickle", "--stacks") == {"python-trainer:8 load"}
    assert {"at::native::empty_cuda @0x1234", "libc.so.6+0x2345"} < printed_frames("in.pickle", "--all-frames")


@pytest.mark.parametrize("grouping", [(), ("--by", "site")])
def test_a_native_programs_stack_has_its_own_frames_unless_more_are_asked_for(grouping):
    memprof("record", BUILD / "samples/heat")

    def functions(*flags):
        return {frame.split()[1] for frame in printed_frames("snap.bin", *flags, *grouping) if " " in frame}

    shown = printed_frames("snap.bin", "--stacks", *grouping)
    assert {frame.split(":")[0] for frame in shown} <= {"heat.c", "device.h"}
    assert "main" in functions("--stacks")
    # Without its debug information, libc's frame has only an offset.
    for flags in ["--all-frames"], ["--stacks", "--own", "libc.so.6"]:
        assert "libc" in " ".join(printed_frames("snap.bin", *flags, *grouping))
    assert "main" in functions("--stacks", "--skip", "main")


def test_a_stack_with_only_a_frameworks_frames_shows_them():
    write_snapshot([{"filename": "??", "line": 0, "name": "at::native::empty_cuda()"}])
    assert printed_frames("in.pickle", "--stacks") == {"at::native::empty_cuda"}
