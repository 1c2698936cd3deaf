"""Writes the fuzzers' first inputs, and the real spools that one of them changes, into the present folder."""

import json
import pickle
import re
import shutil
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "kit"))

from harness import BUILD, ROOT, SIMULATED, TRACKED, memprof, run
from made_pprof import jax_profile
from snapfile import sections
from test_misreads import ascend, memory, rank, rpd, sizes_come_and_go
from test_packed_files import PACKERS, page, zipped

PROGRAMS = [
    *([BUILD / "gpu/suite-cuda", scenario] for scenario in ("peak", "out_of_memory", "activity", "own_source")),
    [TRACKED, "declared_pool"],
    [TRACKED, "mistakes"],
    [BUILD / "programs/library", "two_regions", "regions.bin"],
    [BUILD / "programs/paced", "loop", 7],
    ["/usr/bin/python3", ROOT / "tests/programs/pyopencl_job.py"],
]

for folder in "spools", "spool", "snapshot", "pickle", "trace", "pprof", "packed", "configuration":
    Path(folder).mkdir(exist_ok=True)
library = BUILD / "libmemprof.so.0"
hooks = {"LD_PRELOAD": library, "CUDA_INJECTION64_PATH": library, "MEMPROF_RUN_FOLDER": Path("spools").resolve()}
for program in [] if any(Path("spools").iterdir()) else PROGRAMS:
    run(*program, env=SIMULATED | hooks | {"MEMPROF_MAX_ENTRIES": 60})
for number, spool in enumerate(sorted(Path("spools").iterdir())):
    Path(f"spool/{number}").write_bytes(bytes([number]))
    for kind, path in (
        ("snapshot", f"snapshot/{number}.bin"),
        ("pickle", f"pickle/{number}"),
        ("chrome", f"trace/{number}"),
    ):
        memprof("export", spool, "--format", kind, "-o", path)
    parts = sections(Path(f"snapshot/{number}.bin").read_bytes())
    Path(f"snapshot/{number}").write_bytes(b"\n--section--\n".join(content for _, _, content in parts[:3]))
    data = pickle.loads(Path(f"pickle/{number}").read_bytes())
    data["external_annotations"] = [{"stage": stage, "name": "step", "time_us": 1} for stage in ("START", "END")]
    data.pop("memprof_devices", None)
    Path(f"pickle/{number}.{2 + number % 4}").write_bytes(pickle.dumps(data, 2 + number % 4))
    Path(f"trace/{number}.json").write_text(json.dumps(data))
traces = {
    "no-addresses": [memory(time_us, change) for time_us, change in enumerate([2, 2, -2, -5, 1])],
    "processes": [*rank("[R0] 7", 6), *rank("[R1] 8", 5)],
    "ascend": ascend("AI_CORE", "EVENT_WAIT", "SDMA_SQE", "NEW"),
    "rpd": rpd("KernelExecution", "CopyHostToDevice", "ptr(0x1)"),
}
for name, events in traces.items():
    Path(f"trace/{name}").write_text(json.dumps({"traceEvents": events}) + "\n]}")
for skipped in ["free_completed"], ["free_requested", "free_completed"], ["alloc"], ["segment_alloc"], ["segment_free"]:
    data = sizes_come_and_go(*skipped)
    pinned = {"host_segments": data["segments"], "host_traces": data["device_traces"][0]}
    Path(f"pickle/no-{skipped[0]}").write_bytes(pickle.dumps(data | pinned))
arrays = [("cuda:0", 3, 3072, ["ones", "make"]), ("cuda:1", 1, 8, []), ("TPU_0(process=0)", 2, 9, ["make"])]
Path("pprof/arrays").write_bytes(jax_profile(arrays))
Path("pprof/code").write_bytes(jax_profile([(None, 1, 100, ["compile"]), ("cpu:0", 1, 1 << 40, ["make"])]))
memprof("export", "snapshot/0.bin", "--format", "pprof", "-o", "pprof/export")
contents = {"trace": json.dumps(traces["processes"]).encode(), "pickle": pickle.dumps(sizes_come_and_go())}
for name, content in contents.items():
    for packer, pack in PACKERS.items():
        Path(f"packed/{name} in {packer}").write_bytes(pack(content))
Path("packed/archive of many").write_bytes(zipped({"README": b"Hello", "m/data.pkl": b"\x80\x02K\x01."} | contents))
Path("packed/page of many").write_bytes(page(*contents.values()))
Path("packed/timeline").write_text("[[1000, 1010], [[0, 512], [0, 1024]]]")
for manual, language in ("config", "ini"), ("bench", "yaml"):
    text = re.search(rf"```{language}\n(.*?)```", (ROOT / f"docs/{manual}.md").read_text(), re.DOTALL)[1]
    Path(f"configuration/{manual}").write_text(text)
keys = re.findall(r"`([A-Z_]{12,})`", (ROOT / "docs/config.md").read_text())
Path("configuration/keys").write_text(
    "".join(f"{key}={'kernel' if 'TYPES' in key else 0 if 'TIME' in key else 1}\n" for key in keys)
)
Path("configuration/families").write_text(
    "model_params: [{name: a, command: 'a {b} {m}', b: [1, 2], matrix_shapes: [{name: sweep, max_power: 9}]}]"
)
shutil.copy(ROOT / "tests/fixtures/format-1.bin", "snapshot")
