"""Other frameworks' pools: `record --cupy` and `record --unpool`. Real CuPy and JAX run on the simulated runtime."""

import csv
import json
import re
import sys
from pathlib import Path

import pytest
from harness import BUILD, CUDA, MIB, ROOT, TOOLS, line_of, memprof, only_device, pick, run, slow, stats

PYTHON = TOOLS / "pools/bin/python"
CUPY_JOB, JAX_JOB = ROOT / "tests/kit/jobs/with_cupy.py", ROOT / "tests/kit/jobs/jax_arrays.py"
REAL_CUPY = {"PYTHONPATH": ROOT / "tests/sim/static_runtime"}
REAL_JAX = {"JAX_SKIP_CUDA_CONSTRAINTS_CHECK": 1, "CUDA_VISIBLE_DEVICES": 0}
SWITCHES = {
    "XLA_PYTHON_CLIENT_ALLOCATOR": "platform",
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    "TF_GPU_ALLOCATOR": "cuda_malloc_async",
    "CUDF_PANDAS_RMM_MODE": "cuda",
}
ALLOCATE = "import ctypes; ctypes.CDLL('libcudart.so.13').cudaMalloc(ctypes.byref(ctypes.c_void_p()), 512)\n"


def write_files(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def account_of(result):
    return json.loads(result.stdout.splitlines()[-1])


def gpu_of(figures):
    (device,) = (device for device in figures["devices"] if device["kind"] == "cuda")
    return device


def advised_flags(result):
    return re.search(r"cannot see into.*?`memprof record (.*?)`", result.stderr)[1].split()


# ---- What --unpool sets ----


def switches_under(*flags, env=None):
    result = memprof("record", *flags, "env", env=env)
    variables = dict(line.partition("=")[::2] for line in result.stdout.splitlines())
    return {name: variables[name] for name in SWITCHES if name in variables}, result.stderr


def test_unpool_sets_each_switch_and_says_so():
    assert switches_under()[0] == {}
    variables, said = switches_under("--unpool")
    assert variables == SWITCHES
    assert all(f"{name}={value}\n" in said for name, value in SWITCHES.items())
    assert "set_allocator(None)" in said and "has no switch" in said
    assert "set_allocator(None)" not in switches_under("--unpool", "--cupy")[1]


def test_unpool_keeps_what_the_user_has_set():
    own = {"XLA_PYTHON_CLIENT_ALLOCATOR": "bfc", "CUDF_PANDAS_RMM_MODE": "async"}
    variables, said = switches_under("--unpool", env=own)
    assert variables == own | {"TF_GPU_ALLOCATOR": "cuda_malloc_async"}
    assert (said.count("stays as you set it"), said.count("may stay hidden")) == (2, 1)


@pytest.mark.parametrize(
    ("release", "plugin", "env", "first", "allocator"),
    [
        ("0.9.2", "xla_cuda12", {}, "", "platform"),
        ("0.10.1", "xla_cuda13", {}, "", "cuda_async"),
        ("0.12.1", "xla_rocm7", {}, "", "platform"),
        ("0.12.1", "xla_cuda13", {"XLA_PYTHON_CLIENT_ALLOCATOR": "platform"}, "", "platform"),
        ("0.12.1", "xla_cuda13", {"XLA_PYTHON_CLIENT_PREALLOCATE": "true"}, "", "platform"),
        ("0.12.1", "xla_cuda13", {}, "os.environ['XLA_PYTHON_CLIENT_ALLOCATOR'] = 'platform'", "platform"),
    ],
)
def test_jaxs_allocator_depends_on_its_release_unless_someone_chose_one(release, plugin, env, first, allocator):
    write_files(
        {
            "jaxlib/version.py": f"__version__ = '{release}'",
            f"jax_plugins/{plugin}/__init__.py": "import os; print(os.getenv('XLA_PYTHON_CLIENT_ALLOCATOR'))",
        }
    )
    script = f"import os\n{first}\nimport jaxlib.version, jax_plugins.{plugin}"
    assert memprof("record", "--unpool", sys.executable, "-c", script, env=env).stdout == allocator + "\n"


# ---- The moment of the import ----

# It ends its import as CuPy does, and has none of Cython's tables.
MADE_CUPY = {
    "cupy/__init__.py": "from cupy import cuda, other\n_default_memory_pool = 'pool'\ncuda.set_allocator('pool')",
    "cupy/other.py": "",
    "cupy/cuda/__init__.py": "from cupy.cuda import memory_hook\nset_allocator = print",
    "cupy/cuda/memory_hook.py": "",
}


@pytest.mark.parametrize(
    "python", [sys.executable, *(slow(TOOLS / f"python3.{minor}/bin/python") for minor in (10, 12, 13, 14, "14t", 15))]
)
def test_only_cupys_own_choice_of_allocator_is_replaced(python):
    write_files(MADE_CUPY)
    script = "import cupy; cupy.cuda.set_allocator('mine'); print(cupy.cuda.set_allocator is print)"
    # That mode checks every use of Python's allocators.
    assert memprof("record", "--unpool", python, "-X", "dev", "-c", script).stdout.split() == ["None", "mine", "True"]


def test_a_cupy_that_is_built_otherwise_runs_as_before_with_a_warning():
    write_files(MADE_CUPY)
    assert CUDA.record("--cupy", "--unpool", sys.executable, "-c", ALLOCATE + "import cupy").stdout == "pool\n"
    assert [warning.split(",")[0] for warning in stats()["warnings"]] == [
        "This run had --unpool",
        "--cupy had no effect",
    ]


def test_an_interrupt_during_our_import_reaches_the_program():
    write_files(MADE_CUPY | {"cupy/cuda/__init__.py": "", "cupy/cuda/memory_hook.py": "raise KeyboardInterrupt"})
    script = "try: import cupy\nexcept KeyboardInterrupt: print('interrupted')"
    assert memprof("record", "--cupy", sys.executable, "-c", script).stdout == "interrupted\n"


# ---- Real frameworks ----


@pytest.mark.full
def test_following_the_advice_shows_cupys_arrays_of_every_thread():
    steps = ["threads", "hook", "release", "fail", "limit"]
    hidden = CUDA.record(PYTHON, CUPY_JOB, *steps, env=REAL_CUPY)
    account = account_of(hidden)
    assert only_device()["peak_bytes"] == account["most_total"] > account["most_used"] > account["most_asked"]
    assert only_device()["peak_sites"][0]["site"].startswith("CuPy's pool, grown at with_cupy.py:")

    result = CUDA.record(*advised_flags(hidden), PYTHON, CUPY_JOB, *steps, env=REAL_CUPY)
    assert account_of(result) == account and account["hook_heard"] == 777
    device = only_device()
    assert pick(device, "peak_bytes", "peak_reserved_bytes", "live_bytes", "reserved_bytes", "allocs", "ooms") == pick(
        account, "most_used", "most_total", "used", "total", "arrays", "failures"
    )
    assert [(site["site"].split()[1:], site["bytes"]) for site in device["peak_sites"]] == [
        (["in_native_thread"], 100 * MIB),
        (["in_main_thread"], 64 * MIB + 1024),
        (["in_python_thread"], 5 * MIB + 512),
        (["hook"], 1024),
    ]
    assert "limit set to" in result.stderr and stats()["warnings"] == []
    rows = list(csv.DictReader(memprof("export", "snap.bin", "-f", "csv", "-o", "-").stdout.splitlines()))
    assert pick(rows[2], "size_bytes", "asked_bytes", "pool", "stream") == ("1024", "1000", "CuPy", "")


@pytest.mark.full
def test_unpool_shows_cupys_arrays_as_the_drivers():
    account = account_of(CUDA.record("--unpool", PYTHON, CUPY_JOB, "threads", env=REAL_CUPY))
    assert pick(only_device(), "peak_bytes", "live_bytes", "allocs") == pick(account, "most_asked", "asked", "arrays")
    assert account["most_total"] == 0 and "pool" not in only_device()["peak_sites"][0]["site"]
    assert len(stats()["warnings"]) == 1


@pytest.mark.full
def test_a_pool_on_the_drivers_pool_has_its_arrays_on_a_device_of_their_own():
    script = "import cupy; kept = cupy.cuda.MemoryPool(cupy.cuda.malloc_async).malloc(5 << 20)"
    CUDA.record("--cupy", PYTHON, "-c", script, env=REAL_CUPY)
    figures = stats()
    assert [pick(each, "kind", "peak_bytes") for each in figures["devices"]] == [("cuda", 5 * MIB), ("custom", 5 * MIB)]
    assert figures["warnings"] == []


CROWD = """
import json, random, sys, threading
import cupy, memprof
memprof.track_cupy()
sys.setswitchinterval(1e-5)
own = cupy.cuda.MemoryPool()
shared, local = [None] * 50, threading.local()
def work(seed):
    choices = random.Random(seed)
    # This one is freed as the thread's state is destroyed.
    local.array = cupy.empty(1000, "uint8")
    with cupy.cuda.using_allocator(own.malloc if seed % 2 else None):
        for _ in range(2000):
            shared[choices.randrange(50)] = cupy.empty(choices.randrange(1, 1 << 20), "uint8")
threads = [threading.Thread(target=work, args=[seed]) for seed in range(8)]
[thread.start() for thread in threads], [thread.join() for thread in threads]
last = cupy.empty(1, "uint8")
pools = own, cupy.get_default_memory_pool()
print(json.dumps([sum(pool.used_bytes() for pool in pools), sum(pool.total_bytes() for pool in pools)]))
"""


@pytest.mark.full
def test_threads_that_free_each_others_arrays_in_two_pools_are_counted_once():
    env = {"PYTHONPATH": f"{REAL_CUPY['PYTHONPATH']}:{ROOT}/src/python"}
    used, total = account_of(CUDA.record("--cupy", PYTHON, "-c", CROWD, env=env))
    assert pick(only_device(), "live_bytes", "reserved_bytes", "allocs") == (used, total, 8 * 2001 + 1)
    assert stats()["warnings"] == []


@pytest.mark.full
def test_following_the_advice_shows_jaxs_arrays():
    hidden = CUDA.record(PYTHON, JAX_JOB, "simulated", env=REAL_JAX)
    device = gpu_of(stats())
    assert device["peak_bytes"] == device["total_bytes"] * 3 // 4
    assert "JAX's pool, grown at jax_arrays.py:" in device["peak_sites"][0]["site"]

    result = CUDA.record(*advised_flags(hidden), PYTHON, JAX_JOB, "simulated", env=REAL_JAX)
    account, device = account_of(result), gpu_of(stats())
    assert pick(device, "peak_bytes", "live_bytes") == (account["most_bytes"], *account["live_bytes"])
    first = f"jax_arrays.py:{line_of(JAX_JOB, 'jax.device_put')} put"
    assert all(site["site"].endswith(first) for site in device["peak_sites"])
    assert "cannot see into" not in result.stderr
    assert pick(only_device("jax.prof"), "kind", "live_bytes") == ("cuda", device["live_bytes"])


@pytest.mark.full
def test_the_hardware_suite_rehearses_these():
    run(PYTHON, BUILD / "gpu-kit/run", "--simulated", "out", "cupy", "jax/unpooled", "jax/profile", "tensorflow")
    cases = json.loads(Path("out/report.json").read_text())["cases"]
    assert sorted(case["status"] for case in cases) == 5 * ["passed"] + 2 * ["skipped"]
