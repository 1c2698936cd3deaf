"""`memprof fit` on real models, with PyTorch's own allocator on the simulated runtime. Each answer is then run."""

import json
import math
import pickle
import re
import sys
from pathlib import Path

import pytest
from harness import MIB, memprof, only_device, run
from reruns import ENVIRONMENT, record_all

ARCHITECTURES = ["llama", "bert", "t5", "resnet", "vit"]
# The simulated GPU's 16 GiB, less its context, which PyTorch's snapshots do not record.
ROOM_BYTES = (16384 - 256) * MIB
# Each has two small lengths and a large one: of a sequence, or of an image's side.
LENGTHS = {"llama 2": (128, 256, 1024), "vit 4": (112, 224, 448)}
ACCUMULATING_JOB = """import sys, time, torch
model = torch.nn.Sequential(torch.nn.Linear(512, 2048), torch.nn.GELU(), torch.nn.Linear(2048, 512)).cuda()
optimizer = torch.optim.AdamW(model.parameters())
for step in range(1000):
    for _ in range(8):
        model(torch.ones(int(sys.argv[1]), 64, 512, device="cuda")).sum().backward()
        time.sleep(0.05)
    optimizer.step()
    optimizer.zero_grad()
    print("step", step, flush=True)
"""
SNAPSHOTTING_JOB = """import torch
def train(batch, name):
    torch.cuda.empty_cache()
    model = torch.nn.Sequential(*(torch.nn.Linear(1024, 1024) for _ in range(4))).cuda()
    optimizer = torch.optim.AdamW(model.parameters())
    torch.cuda.memory._record_memory_history(stacks="python", clear_history=True)
    for step in range(6):
        model(torch.ones(batch, 256, 1024, device="cuda")).sum().backward()
        optimizer.step()
        optimizer.zero_grad()
    torch.cuda.memory._dump_snapshot(name)
train(2, "warm-up.pickle")
for batch in 2, 4:
    train(batch, f"{batch}.pickle")
"""

pytestmark = pytest.mark.full


def line(*words):
    return " ".join(map(str, ["architectures.py", *words]))


def fit(files, *flags):
    runs = [f"{value}={path}" for value, path in files.items()]
    return json.loads(memprof("fit", "--json", *runs, *flags).stdout)


def with_last_entries(path, count):
    """As PyTorch would have written it with that `max_entries`."""
    snapshot = pickle.loads(path.read_bytes())
    snapshot["device_traces"][0] = snapshot["device_traces"][0][-count:]
    wrapped = path.with_name(f"last-{count}.pickle")
    wrapped.write_bytes(pickle.dumps(snapshot))
    return wrapped


def test_five_architectures_from_batches_of_2_and_4():
    small_lines = [line(name, batch, "snapshot") for name in ARCHITECTURES for batch in (2, 4)]
    length_lines = [line(job, length) for job, lengths in LENGTHS.items() for length in lengths]
    small = record_all(small_lines + length_lines, Path("small"))
    folders = {name: {batch: small[line(name, batch, "snapshot")].folder for batch in (2, 4)} for name in ARCHITECTURES}
    answers = {name: fit({batch: path / "snap.bin" for batch, path in folders[name].items()}) for name in folders}
    batches = {name: (answer["largest"], math.ceil(1.1 * answer["largest"])) for name, answer in answers.items()}
    large = record_all([line(name, batch) for name in batches for batch in batches[name]], Path("large"))

    for name, (largest, larger) in batches.items():
        truth, predicted = large[line(name, largest)], answers[name]["at_largest"]
        print(name, largest, predicted, truth.output.splitlines()[-1])
        assert answers[name]["is_reliable"] and largest >= 4 * 4, name
        assert predicted["peak_bytes"] == pytest.approx(truth.truth("peak"), rel=0.01), name
        assert predicted["peak_reserved_bytes"] == pytest.approx(truth.truth("reserved"), rel=0.02), name
        assert large[line(name, larger)].ran_out, name

        # These have only Python's frames, and so none at all for most of a backward pass.
        snapshots = {batch: path / "snapshot.pickle" for batch, path in folders[name].items()}
        answer = fit(snapshots, f"--capacity={ROOM_BYTES}", f"--at={largest}")
        assert answer["is_reliable"], name
        assert answer["largest"] == pytest.approx(largest, rel=0.02), name
        assert answer["at"]["peak_bytes"] == pytest.approx(truth.truth("peak"), rel=0.01), name

        entries = len(pickle.loads(snapshots[2].read_bytes())["device_traces"][0])
        over_a_step = {batch: with_last_entries(path, entries // 2) for batch, path in snapshots.items()}
        answer = fit(over_a_step, f"--at={largest}")
        assert answer["at"]["peak_bytes"] == pytest.approx(truth.truth("peak"), rel=0.01), name
        under_a_step = {batch: with_last_entries(path, entries // 6) for batch, path in snapshots.items()}
        assert not fit(under_a_step, f"--at={largest}")["is_reliable"], name

    for job, (first, second, third) in LENGTHS.items():
        answer = fit({length: small[line(job, length)].recording for length in (first, second)}, f"--at={third}")
        print(job, answer["at"], small[line(job, third)].truth())
        assert answer["is_reliable"], job
        assert answer["at"]["peak_bytes"] == pytest.approx(small[line(job, third)].truth(), rel=0.01), job
        faster_bytes = sum(part["quadratic_bytes"] + part["higher_bytes"] for part in answer["parts"])
        assert faster_bytes > 0.3 * answer["at"]["peak_bytes"], job


def test_wrapped_snapshots_give_the_peak_but_no_reliable_largest_value():
    run(sys.executable, "-c", SNAPSHOTTING_JOB, env=ENVIRONMENT)
    whole = {batch: Path(f"{batch}.pickle") for batch in (2, 4)}
    truth = fit(whole, "--capacity=8GiB", "--at=64")
    assert truth["is_reliable"]
    entries = len(pickle.loads(whole[2].read_bytes())["device_traces"][0])
    wrapped = {batch: with_last_entries(path, entries * 3 // 5).rename(f"end-{batch}") for batch, path in whole.items()}
    answer = fit(wrapped, "--capacity=8GiB", "--at=64")
    assert not answer["is_reliable"] and "starts after its first step" in answer["caveats"][0]
    assert answer["at"]["peak_bytes"] == truth["at"]["peak_bytes"]


def test_try_waits_for_three_steps_of_the_optimizer_and_counts_the_other_memory():
    words = ["--try=2,4", "--verify", "--keep=.", "--json", "--", sys.executable, "-c", ACCUMULATING_JOB, "{}"]
    result = memprof("fit", *words, env=ENVIRONMENT | {"SIM_TOTAL_MIB": 4096, "SIM_OTHERS_MIB": 1000})
    answer = json.loads(result.stdout)
    assert (answer["is_reliable"], answer["verified"]["fits"], answer["other_bytes"]) == (True, True, 1256 * MIB)
    assert answer["at_largest"]["peak_bytes"] == pytest.approx(answer["verified"]["peak_bytes"], rel=0.01)
    assert len(re.findall("^step 2$", result.stderr, re.MULTILINE)) == 3
    assert only_device("2.bin")["steps"] < 100
