"""PyTorch jobs, against PyTorch's own counters, its snapshot and its profiler."""

import json
import sys
from collections import Counter

from runner import traces
from runner.case import Stage, case
from runner.node import KIT
from runner.trial import MIB, Stop, with_folders, with_preloads
from snapfile import BLOCKS, DEVICES, SEGMENTS

CUDA_KIND, PARTIAL = 1, -4
ALLOC, FREE, SEGMENT_ALLOC, SEGMENT_FREE = 0, 1, 3, 4
# The most that cuBLAS may take for itself, with a handle for each of two threads.
LIBRARIES_BYTES = 160 * MIB


def torch_case(name, needs=(), stage=Stage.REAL_JOBS, limit_s=150, **settings):
    return case(f"pytorch/{name}", stage=stage, limit_s=limit_s, needs=("torch", *needs), **settings)


def torch_env(trial, allocator=""):
    env = {**trial.env, "PYTORCH_CUDA_ALLOC_CONF": allocator} if allocator else trial.env
    if not trial.runtime.is_simulated:
        return env
    # The simulated CUPTI's timestamp fault would hit PyTorch's profiler, whose kernels are compared here.
    env = {**env, "DISABLE_ADDMM_CUDA_LT": 1, "SIM_CLOCK_WORKS": 1, "TRITON_LIBCUDA_PATH": KIT / "sim"}
    return with_preloads(env, "libsimcudart.so", "libsimblas.so", "libcupti.so.13")


def read_accounts(trial):
    """PyTorch's account of the unrecorded run, or None if that failed, and of the recorded one."""
    unrecorded = trial.unrecorded_folder / "torch.json"
    return (
        json.loads(unrecorded.read_text()) if unrecorded.exists() else None,
        json.loads((trial.folder / "torch.json").read_text()),
    )


def run_job(trial, script, job, allocator="", status=0):
    trial.both(sys.executable, KIT / "jobs" / script, job, env=torch_env(trial, allocator), status=status)
    return read_accounts(trial)


class History:
    """A snapshot's events played through, apart for PyTorch's pool and for all else, such as cuBLAS and NCCL."""

    def __init__(self, snapshot, is_pytorchs=lambda pool: pool.startswith("PyTorch")):
        row = [device["kind"] for device in snapshot.rows(DEVICES, "kind")].index(CUDA_KIND)
        blocks = snapshot.rows(BLOCKS, "+address size stream +born padding stack pool", row)
        segments = snapshot.rows(SEGMENTS, "+address size stream stack pool", row)
        events = snapshot.events(row)
        for table in blocks, segments:
            for each in table:
                each["is_pytorchs"] = is_pytorchs(snapshot.texts[each["pool"]])
        self.peak_bytes, self.blocks = self.play(blocks, events, ALLOC, FREE, True)
        self.reserved_peak_bytes, self.segments = self.play(segments, events, SEGMENT_ALLOC, SEGMENT_FREE, True)
        self.outside_peak_bytes, _ = self.play(blocks, events, ALLOC, FREE, False)
        self.allocs = sum(block["is_pytorchs"] for block in blocks)

    @staticmethod
    def play(table, events, comes, goes, is_pytorchs):
        """Gives the highest sum of sizes, and the address and size of each that is left."""
        live, level, highest = {}, 0, 0
        for event in events:
            subject = table[event["subject"]] if event["kind"] in (comes, goes) else None
            if not subject or subject["is_pytorchs"] != is_pytorchs:
                continue
            if event["kind"] == comes:
                live[subject["address"]] = subject["size"]
                level += subject["size"]
            else:
                level -= take_range(live, subject["address"], subject["size"])
            highest = max(highest, level)
        return highest, sorted([address, size] for address, size in live.items())


def take_range(live, address, size):
    """Takes it out of the piece that holds it, and gives its size. A part of a mapped piece can be given back."""
    if live.get(address) == size:
        return live.pop(address)
    start = max((each for each in live if each <= address), default=None)
    if start is None or start + live[start] < address + size:
        return 0
    end = start + live.pop(start)
    if start < address:
        live[start] = address - start
    if address + size < end:
        live[address + size] = end - address - size
    return size


def joined(pieces):
    """Expandable segments are mapped in pieces, which PyTorch lists as one where they touch."""
    runs = []
    for address, size in pieces:
        if runs and sum(runs[-1]) == address:
            runs[-1][1] += size
        else:
            runs.append([address, size])
    return runs


def compare_peaks(trial, figures, history, counters):
    """memprof's peak is PyTorch's, with whatever lay outside its allocator at that moment."""
    theirs = counters["allocated_bytes.all.peak"]
    device = trial.device(figures)
    trial.figures.update(
        peak_bytes=device["peak_bytes"], pytorchs_peak_bytes=theirs, outside_bytes=history.outside_peak_bytes
    )
    trial.between("the peak", device["peak_bytes"], theirs, theirs + history.outside_peak_bytes)
    return device


def compare_with_account(trial, accounts, path="same-moment.bin", is_repeatable=True):
    unrecorded, account = accounts
    counters = account["counters"]
    figures, history = trial.stats(path), History(trial.snapshot(path))
    device = compare_peaks(trial, figures, history, counters)
    trial.equal("the peak of tensors", history.peak_bytes, counters["allocated_bytes.all.peak"])
    trial.equal("the peak of segments", history.reserved_peak_bytes, counters["reserved_bytes.all.peak"])
    trial.equal("tensors", history.allocs, counters["allocation.all.allocated"])
    trial.equal("live tensors", history.blocks, account["blocks"])
    trial.equal("segments", joined(history.segments), joined(account["segments"]))
    trial.has(device, ooms=counters["num_ooms"])
    trial.has(figures, warnings=[])
    if unrecorded and is_repeatable:
        key = "allocated_bytes.all.peak"
        trial.equal("PyTorch's peak, against its unrecorded run's", counters[key], unrecorded["counters"][key])
    trial.figures["first_sites"] = [site["site"] for site in device["peak_sites"][:3]]
    return figures


def kernels_in(trial, range_name, path="same-moment.bin"):
    """For each run of the range, the kernels that were launched during it, by any thread."""
    snapshot = trial.snapshot(path)
    launched = {call["correlation"]: call["start"] for call in snapshot.spans("call")}
    kernels = snapshot.spans("kernel")
    return [
        [kernel for kernel in kernels if span["start"] <= launched.get(kernel["correlation"], -1) <= span["end"]]
        for span in snapshot.spans("range")
        if span["name"] == range_name
    ]


@torch_case("trainer", needs=("transformers", "accelerate"), options={"job": "trainer"})
@torch_case("convolution", options={"job": "convolution"})
@torch_case("expandable_segments", options={"job": "changing_sizes", "allocator": "expandable_segments:True"})
@torch_case("default_segments", stage=Stage.BASICS, options={"job": "changing_sizes"})
def training(trial, job, allocator=""):
    figures = compare_with_account(trial, run_job(trial, "train.py", job, allocator))
    trial.between("kernels", figures["activity"]["kernels"], 10)
    trial.has(trial.stats(), warnings=[])
    trial.with_memprof(trial.runtime.memprof, "render", "snap.bin", "-o", "page.html")


@torch_case("compile", needs=("triton",))
def compiled(trial):
    # What it allocates depends on what it finds in its cache.
    compare_with_account(trial, run_job(trial, "train.py", "compiled"), is_repeatable=False)
    names = {span["name"] for span in trial.snapshot("same-moment.bin").spans("kernel")}
    trial.between("kinds of generated kernel", sum(name.startswith("triton_") for name in names), 1)


@torch_case("graphs")
def graphs(trial):
    compare_with_account(trial, run_job(trial, "train.py", "graphs"))
    counts = [len(kernels) for kernels in kernels_in(trial, "replay")]
    trial.equal("the kernels of each replay", counts, 5 * counts[:1])
    trial.between("the kernels of a replay", max(counts, default=0), 10)


@torch_case("cuda_malloc_async")
def cuda_malloc_async(trial):
    """This allocator reports no tensors. They are the driver's stream-ordered blocks, and its counters the driver's."""
    _, account = run_job(trial, "train.py", "changing_sizes", "backend:cudaMallocAsync")
    figures, counters = trial.stats("same-moment.bin"), account["counters"]
    history = History(trial.snapshot("same-moment.bin"), lambda pool: pool.startswith("stream-ordered"))
    device = trial.device(figures)
    trial.figures.update(peak_bytes=history.peak_bytes, pytorchs_peak_bytes=counters["allocated_bytes.all.peak"])
    trial.figures.update(
        reserved_bytes=history.reserved_peak_bytes, pytorchs_reserved=counters["reserved_bytes.all.peak"]
    )
    # The driver rounds each block up, and its pool's size is sampled.
    theirs, reserved = counters["allocated_bytes.all.peak"], counters["reserved_bytes.all.peak"]
    trial.between("the peak of tensors", history.peak_bytes, theirs - MIB, theirs)
    trial.between("the pool's peak", history.reserved_peak_bytes, reserved - 64 * MIB, reserved)
    trial.between("the peak", device["peak_bytes"], history.peak_bytes, history.peak_bytes + history.outside_peak_bytes)
    trial.has(figures, warnings=[])


def compare_with_allocators_trace(trial, job):
    counters = json.loads((trial.folder / f"{job}.json").read_text())
    memprof = trial.runtime.memprof
    trial.with_memprof(memprof, "export", f"{job}.bin", "--format", "pickle", "-o", f"{job}-ours.pickle")
    ours, theirs = (traces.load(trial.folder / name) for name in (f"{job}-ours.pickle", f"{job}.pickle"))
    for what, read in ("event", traces.events), ("segment", traces.segments):
        trial.equal(f"{job}: the first {what} that differs", traces.first_difference(read(ours), read(theirs)), None)
    replay = json.loads(trial.with_memprof(memprof, "whatif", f"{job}.bin", "--json").stdout)["replay"]
    trial.equal(f"{job}: addresses from whatif", replay["addresses_matched"], counters["allocation.all.allocated"])


@torch_case("allocator_without_cupti", options={"jobs": ["streams"], "flags": ["--backends", "torch"]})
@torch_case("allocator_pools", options={"jobs": ["pools", "sleep"]})
@torch_case("allocator_events", options={"jobs": ["streams", "expandable", "fraction"]})
def allocator_events(trial, jobs, flags=()):
    """Every event against PyTorch's own trace of the same run, and every address against the model's."""
    trial.record(*flags, sys.executable, KIT / "jobs/allocator.py", *jobs, env=torch_env(trial))
    for job in jobs:
        compare_with_allocators_trace(trial, job)
        warnings = trial.stats(f"{job}.bin")["warnings"]
        if job == "sleep":
            trial.contains("sleep: warnings", " ".join(warnings), "Up to 600 MiB of cuda:0 was unmapped")
        else:
            trial.equal(f"{job}: warnings", warnings, [])


@torch_case("loader")
def loader(trial):
    """Pinned memory is a device of its own, and forked workers leave no file."""
    accounts = run_job(trial, "train.py", "loader")
    pinned = trial.device(compare_with_account(trial, accounts), "pinned")
    theirs = accounts[1]["pinned"]["allocated_bytes.peak"]
    trial.figures.update(pinned_peak_bytes=pinned["peak_bytes"], pytorchs_pinned_peak_bytes=theirs)
    trial.between("the peak of pinned memory", pinned["peak_bytes"], theirs, theirs + MIB)
    trial.equal("files", sorted(path.name for path in trial.folder.glob("*.bin")), ["same-moment.bin", "snap.bin"])


@torch_case("nccl", not_simulated="NCCL does not run on a simulated driver")
def nccl(trial):
    device = trial.device(compare_with_account(trial, run_job(trial, "train.py", "distributed")))
    own = [stack for stack in device["peak_stacks"] if any("libnccl" in f.get("module", "") for f in stack["frames"])]
    trial.figures["nccl_bytes"] = sum(stack["bytes"] for stack in own)
    trial.between("NCCL's own memory at the peak", trial.figures["nccl_bytes"], 1)

    snapshot = trial.snapshot()
    shared = {"dtype": "Float", "Group size": "1", "Process Group Name": "0", "Process Group Description": "default_pg"}

    def described(elements, *kinds):
        return [
            span["metadata"] for span in snapshot.spans(*kinds) if span["metadata"].get("In msg nelems") == elements
        ]

    reductions, gathering = described(str(1 << 20), "operator"), described("12345", "kernel", "copy")
    trial.equal("the reduction's name", [each.get("Collective name") for each in reductions], ["allreduce"])
    trial.between("the gather's kernels and copies", len(gathering), 1)
    for metadata in reductions + gathering:
        trial.has(metadata, **shared)


@torch_case("out_of_memory", limit_s=90, is_alone=True)
def out_of_memory(trial):
    accounts = run_job(trial, "train.py", "out_of_memory", status=1)
    compare_with_account(trial, accounts)
    device, account = trial.device(trial.stats()), accounts[1]
    trial.has(device, ooms=1)
    (failure,) = device["failures"]
    trial.has(failure, size_bytes=account["request_bytes"], device_total_bytes=account["total_bytes"])
    trial.between("free bytes at the failure", failure["device_free_bytes"], 0, account["request_bytes"] + 64 * MIB)
    trial.contains("the failure's site", failure["site"], "train.py:")
    trial.has(device["findings"][0], kind="out_of_memory")


@torch_case("killed")
def killed(trial):
    compare_with_account(trial, run_job(trial, "train.py", "killed", status=137), "snap.bin")


def shapes(kernels):
    return Counter((name, str(grid)) for name, grid, _ in kernels)


def compare_kernels(trial, what, ours, theirs):
    trial.between("kernels in the unrecorded run's trace", len(theirs), 1)
    trial.equal(f"kernels that {what} lacks", shapes(theirs) - shapes(ours), Counter())
    trial.equal(f"kernels that only {what} has", shapes(ours) - shapes(theirs), Counter())


@torch_case("profiler_before", options={"job": "before", "start_status": PARTIAL})
@torch_case("profiler_during", options={"job": "during"})
@torch_case("profiler_after", options={"job": "after", "start_status": 0})
@torch_case("profiler_on_graph", options={"job": "graph_replay"})
def own_profiler(trial, job, start_status=None):
    """The program's profiler sees what it would without memprof, and memprof keeps every tensor."""
    if start_status is None:
        unrecorded, account = run_job(trial, "profiled.py", job)
    else:
        words, env = [sys.executable, KIT / "jobs/profiled.py", job], torch_env(trial)
        trial.unrecorded(*words, env=env)
        trial.with_memprof(
            *words, env=with_preloads(with_folders(env, trial.runtime.library_folder), "libmemprof.so.0")
        )
        unrecorded, account = read_accounts(trial)
        trial.has(account, start_status=start_status)
    trial.figures["profilers_kernels"] = len(account["kernels"])
    figures = trial.stats("same-moment.bin")
    # A region's history lacks what came and went before it, so it cannot tell what lay outside PyTorch at the peak.
    theirs = account["counters"]["allocated_bytes.all.peak"]
    outside_bytes = 0 if trial.runtime.is_simulated else LIBRARIES_BYTES
    trial.between("the peak", trial.device(figures)["peak_bytes"], theirs, theirs + outside_bytes)
    trial.contains("warnings", " ".join(figures["warnings"]), "the program's own profiler")
    if job == "after":
        trial.equal("the region's kernels", figures["activity"]["kernels"], len(account["kernels"]))
    if not unrecorded:
        raise Stop
    trial.figures["profilers_kernels_unrecorded"] = len(unrecorded["kernels"])
    compare_kernels(trial, "the profiler's trace", account["kernels"], unrecorded["kernels"])


@torch_case("same_kernels", limit_s=90, is_alone=True)
def same_kernels(trial):
    """memprof's kernels for a step, against torch.profiler's for the same step of an unrecorded run."""
    unrecorded, _ = run_job(trial, "profiled.py", "same_step")
    (kernels,) = kernels_in(trial, "measured")
    ours = [(each["name"], json.loads(each["metadata"]["grid"]), each["end"] - each["start"]) for each in kernels]
    if not unrecorded:
        raise Stop
    compare_kernels(trial, "memprof", ours, unrecorded["kernels"])
    ratio = sum(kernel[2] for kernel in ours) / sum(kernel[2] for kernel in unrecorded["kernels"])
    trial.figures.update(kernels=len(ours), time_against_profilers=round(ratio, 3))
    trial.between("their time against the profiler's", ratio, 0.9, 1.1)


@torch_case("cost", stage=Stage.COSTS, limit_s=180, is_alone=True)
def cost(trial):
    """Each tool's times, as ratios to the mean of an unrecorded run before them and another after."""
    script, env = [sys.executable, KIT / "jobs/cost.py"], torch_env(trial)

    def seconds(result):
        return json.loads(trial.stop_if_failed(result).stdout)

    first = seconds(trial.unrecorded(*script, "none", env=env))
    trial.figures["unrecorded_s"] = first
    times = {
        "default": seconds(trial.record(*script, "none", env=env)),
        "no_kernels": seconds(trial.record("--no-kernels", "-o", "no-kernels.bin", *script, "none", env=env)),
    }
    last = seconds(trial.unrecorded(*script, "none", env=env))
    trial.figures["unrecorded_again"] = {work: round(last[work] / first[work], 3) for work in first}

    def ratios(measured):
        return {work: round(2 * measured[work] / (first[work] + last[work]), 3) for work in first}

    trial.figures.update({tool: ratios(measured) for tool, measured in times.items()})
    trial.between("kernels", trial.stats()["activity"]["kernels"], 5000)
    figures = trial.figures
    is_judged = not trial.runtime.is_simulated  # whose times say nothing of a GPU's
    if is_judged:
        # A ratio is only as sure as two unrecorded runs are alike.
        drift = abs(figures["unrecorded_again"]["transformer_step"] - 1)
        trial.between("a step, with --no-kernels", figures["no_kernels"]["transformer_step"], 0, 1.02 + drift)
        trial.between("a step", figures["default"]["transformer_step"], 0, 1.05 + drift)
    figures["torch_profiler"] = ratios(seconds(trial.unrecorded(*script, "profiler", env=env)))
    if is_judged:
        profilers = figures["torch_profiler"]["tiny_operators"]
        trial.between("tiny operators, against torch.profiler's", figures["default"]["tiny_operators"], 0, profilers)
    figures["memory_history"] = ratios(seconds(trial.unrecorded(*script, "history", env=env)))
