"""Follows each remedy of `memprof advise`, runs the job again, and holds the promise to PyTorch's own counters."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from harness import MEMPROF, MIB, memprof, only_device
from reruns import PLAIN, advise, changed, keeps_promise, kinds, record_all, remedy_in, run_all

pytestmark = pytest.mark.full

HALVED = "batch_size=16", "batch=16 accumulate=2"
CHECKPOINTED = "checkpoint(layer, x", "checkpointing"
AUTOCAST = "torch.autocast", "autocast"
SDPA = "scaled_dot_product_attention", "sdpa"
CHUNKED = "chunk(8)", "chunks=8"
OPTIMIZERS = {"fused_optimizer": ("fused=True", "fused"), "smaller_optimizer": ("Adafactor", "optimizer=adafactor")}
# For each job and kind of remedy: a part of the line to write, and the options with which the job does just that.
FOLLOWED = {
    "residual batch=32": {"checkpointing": CHECKPOINTED, "micro_batch": HALVED, "half_precision": AUTOCAST},
    "convnet batch=32": {"checkpointing": CHECKPOINTED, "half_precision": AUTOCAST},
    "decoder batch=32 autocast width=1024": {"checkpointing": CHECKPOINTED, "micro_batch": HALVED},
    "encoder batch=32": {"checkpointing": CHECKPOINTED, "attention": ("need_weights=False", "sdpa")},
    "decoder batch=32 checkpointing": {"micro_batch": HALVED, "attention": SDPA},
    "flat batch=32": {"checkpointing": ("layers[i : i + 6]", "group=6")},
    "decoder classes=16000": {"chunked_loss": CHUNKED},
    "residual classes=16000 autocast": {"chunked_loss": CHUNKED},
    "residual width=1024 batch=1": OPTIMIZERS,
    "decoder width=1024 batch=1": OPTIMIZERS,
    "residual width=1024 batch=1 optimizer=rmsprop": {"fused_optimizer": ("foreach=False", "one_by_one")},
    "residual width=1024 batch=16 zeroed": {"set_to_none": ("set_to_none=True", "-zeroed")},
    "encoder width=1024 batch=16 late_zero": {"set_to_none": ("straight after", "-late_zero")},
    "residual evaluate=32": {"no_grad": ("torch.no_grad()", "no_grad")},
    "decoder steps=0 evaluate=32": {"no_grad": ("torch.no_grad()", "no_grad")},
    "decoder steps=0 evaluate=32 no_grad": {
        "half_precision": ("model.to(torch.bfloat16)", "bfloat16"),
        "micro_batch": ("batch_size=16", "evaluate=16"),
    },
    "residual width=1024 spare_model": {"release": ("del spare ", "-spare_model")},
    "residual classes=8000 keep_logits": {"release": ("before backward()", "-keep_logits")},
    "decoder leak=16 steps=8": {"release": ("clear it in each step", "-leak")},
}
# A bound alone would be too easy a promise, so only these may be one.
BOUNDS = {("decoder steps=0 evaluate=32", "no_grad")}


def test_each_remedy_keeps_its_promise():
    recorded = record_all(FOLLOWED)
    again = run_all(changed(job, options) for job in FOLLOWED for _, options in FOLLOWED[job].values())
    for job, followed in FOLLOWED.items():
        answer = advise(recorded[job].recording)
        assert answer["peak_bytes"] == recorded[job].truth()
        for kind, (line, options) in followed.items():
            remedy, peak_bytes = remedy_in(answer, kind), again[changed(job, options)].truth()
            assert line in remedy["how"], (job, remedy)
            assert keeps_promise(remedy, peak_bytes), (job, remedy, peak_bytes)
            assert peak_bytes < 0.98 * answer["peak_bytes"]
            assert not remedy["is_upper_bound"] or kind == "half_precision" or (job, kind) in BOUNDS
        # One cause has one figure.
        promised = [remedy["saves_bytes"] for remedy in answer["remedies"] if not remedy["is_upper_bound"]]
        for finding in only_device(recorded[job].recording)["findings"]:
            assert finding["kind"] != "waiting" or finding["bytes"] in promised or (job, "no_grad") in BOUNDS


def test_what_is_in_use_is_left_out_and_expandable_segments_save_what_they_promise():
    expandable = "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True"
    jobs = ["convnet batch=32", "residual classes=8000"]
    thrifty = f"decoder classes=16000 checkpointing sdpa autocast chunks=8 optimizer=adafactor batch=1 {expandable}"
    recorded = record_all(
        [*jobs, *(f"{job} {expandable}" for job in jobs), thrifty, "residual width=1024 batch=1 fused"]
    )
    for job in jobs:
        remedy, again = remedy_in(advise(recorded[job].recording), "allocator"), recorded[f"{job} {expandable}"]
        assert remedy["how"] == f"export {expandable}"
        assert remedy["peak_reserved_bytes_after"] == pytest.approx(again.truth("reserved"), rel=0.05)
        assert remedy["saves_bytes"] == recorded[job].truth("reserved") - remedy["peak_reserved_bytes_after"]
        assert "allocator" not in kinds(advise(again.recording))
    assert kinds(advise(recorded[thrifty].recording)) == []
    assert "fused_optimizer" not in kinds(advise(recorded["residual width=1024 batch=1 fused"].recording))


def options_in(lines):
    """The arguments that the lines give to Trainer, to a loader or to from_pretrained, as the job's options."""
    code = re.sub("#.*", "", lines)
    return " ".join(f"{name}={value}" for name, value in re.findall(r'(\w+)="?([\w-]+)', code))


def test_the_lines_for_trainer_and_lightning_keep_their_promises():
    wide = "llama width=1024 length=64 depth=2"
    followed = {
        "grouped length=512": ["checkpointing", "micro_batch", "attention", "half_precision"],
        "gpt2 words=16000": ["checkpointing", "attention", "chunked_loss"],
        wide: ["fused_optimizer", "smaller_optimizer"],
        "lightning width=2048 length=512": ["micro_batch", "half_precision", "set_to_none"],
    }
    recorded = record_all(followed)
    remedies = {}
    for job in followed:
        for remedy in (remedy_in(advise(recorded[job].recording), kind) for kind in followed[job]):
            options = options_in(remedy["how"])
            if remedy["kind"] == "chunked_loss":
                Path("reruns").mkdir()
                Path("reruns/loss.py").write_text(remedy["how"])
                options = "own_loss=True"
            if remedy["kind"] == "set_to_none":
                assert remedy["how"].startswith("def optimizer_step(")
                options = "frees=True"
            remedies[changed(job, options)] = remedy
    for line, again in run_all(remedies).items():
        assert keeps_promise(remedies[line], again.truth()), (line, remedies[line], again.truth())


def test_a_trainer_job_that_failed_runs_with_each_remedy_that_is_said_to_fit():
    job = "grouped width=640 depth=30 words=49152 length=512 per_device_train_batch_size=16 max_steps=2"
    (failed,) = record_all([job]).values()
    assert failed.ran_out
    report = memprof("stats", failed.recording, "--verbose").stdout
    best = re.findall(r"^  \d\. (.*)\n +(.*)", report, re.MULTILINE)
    assert len(best) == 3
    assert "memprof fit --try 2,4 -- " in report
    enough = [line for title, line in best if title.endswith("should fit")]
    assert enough[0] == best[0][1]
    answer = advise(failed.recording)
    assert (answer["is_lower_bound"], answer["plan"]["fits"], "allocator" in kinds(answer)) == (True, None, False)
    bounds = {remedy["how"]: remedy["peak_bytes_after"] for remedy in answer["remedies"] if remedy["is_upper_bound"]}
    reruns = run_all(changed(job, options_in(line)) for line in enough)
    for line, again in zip(enough, reruns.values(), strict=True):
        assert bounds[line] <= again.truth() <= 1.5 * bounds[line] + 2048 * MIB


def options_of_plan(plan, batch):
    simple = {
        "checkpointing": "checkpointing",
        "attention": "sdpa",
        "fused_optimizer": "fused",
        "chunked_loss": "chunks=8",
    }
    simple |= {
        "smaller_optimizer": "optimizer=adafactor",
        "allocator": "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True",
    }
    for remedy in plan["remedies"]:
        if remedy["kind"] == "micro_batch":
            size = int(re.search(r"batch_size=(\d+)", remedy["how"])[1])
            yield f"batch={size} accumulate={batch // size}"
        else:
            yield simple[remedy["kind"]]


def test_the_plan_for_a_capacity_runs_on_a_device_of_that_size():
    jobs = {"decoder width=1024 batch=16": [3600, 2400, 1800, 1200], "convnet batch=16": [520, 380]}
    recorded, lines, too_much = record_all(jobs), {}, []
    for job, capacities in jobs.items():
        path = recorded[job].recording
        assert advise(path, "--capacity=16GiB")["plan"]["remedies"] == []
        assert advise(path, "--capacity=260MiB")["plan"]["fits"] is False
        for capacity in capacities:
            plan = advise(path, f"--capacity={capacity}MiB")["plan"]
            assert plan["fits"] is True
            options = list(options_of_plan(plan, 16))
            lines[changed(job, " ".join([*options, f"SIM_TOTAL_MIB={capacity}"]))] = plan
            too_much.append(changed(job, " ".join([*options[:-1], f"SIM_TOTAL_MIB={capacity}"])))
    reruns = run_all([*lines, *too_much])
    for line, plan in lines.items():
        assert keeps_promise(plan, reruns[line].truth()), (line, plan)
    # Without its dearest remedy, no plan would have done.
    assert [line for line in too_much if not reruns[line].ran_out] == []
    assert max(len(plan["remedies"]) for plan in lines.values()) > 1


def test_a_snapshot_of_pytorchs_and_a_wrapped_ring_give_figures_or_bounds_that_hold():
    jobs = {
        "residual batch=32 snapshot": {"checkpointing": "checkpointing", "micro_batch": "batch=16 accumulate=2"},
        "decoder width=1024 batch=1 snapshot": {"fused_optimizer": "fused", "smaller_optimizer": "optimizer=adafactor"},
    }
    long, early = "residual batch=32 steps=12", "residual batch=8 steps=12 first_batch=64"
    recorded = record_all([*jobs, long, early], Path("recorded"), "--max-entries=2500")
    again = run_all([*(changed(job, each) for job in jobs for each in jobs[job].values()), f"{early} checkpointing"])
    for job, followed in jobs.items():
        answer = advise(recorded[job].folder / "snapshot.pickle")
        assert "no shapes" in answer["caveats"][0]
        for kind, options in followed.items():
            assert keeps_promise(remedy_in(answer, kind), again[changed(job, options)].truth()), (job, kind)

    assert "The timeline holds the last" in memprof("stats", recorded[long].recording, "--verbose").stdout
    whole = remedy_in(advise(recorded[long].recording), "checkpointing")
    assert not whole["is_upper_bound"]
    assert keeps_promise(whole, again["residual batch=32 snapshot checkpointing"].truth())
    lacking = advise(recorded[early].recording, "--capacity=900MiB")
    assert all(remedy["is_upper_bound"] for remedy in lacking["remedies"])
    assert keeps_promise(remedy_in(lacking, "checkpointing"), again[f"{early} checkpointing"].truth())
    assert (lacking["plan"]["fits"], "--max-entries" in lacking["caveats"][0]) == (None, True)


def record_ranks(name, line):
    """Two ranks on the CPU, since a collective needs a device that computes."""
    env = os.environ | {
        "WORLD_SIZE": "2",
        "CUDA_VISIBLE_DEVICES": "",
        "GLOO_SOCKET_IFNAME": "lo",
        "OMP_NUM_THREADS": "1",
    }
    folder = Path(name, "run")
    folder.mkdir(parents=True)
    words = [MEMPROF, "record", "-o", "rank%r.bin", sys.executable, PLAIN, *line.split(), "device=cpu"]
    ranks = [
        subprocess.Popen(words, cwd=folder, env=env | {"RANK": str(rank)}, stderr=subprocess.DEVNULL) for rank in (0, 1)
    ]
    assert [rank.wait(200) for rank in ranks] == [0, 0]
    return [folder / f"rank{rank}.bin" for rank in (0, 1)]


@pytest.mark.parametrize("job", ["residual batch=1 length=8 steps=2", "decoder batch=1 length=8 steps=2 classes=9000"])
def test_sharding_keeps_its_promise_on_each_rank(job):
    for before, after in zip(record_ranks("before", job), record_ranks("after", f"{job} sharded"), strict=True):
        remedy = remedy_in(advise(before), "sharding")
        assert ("2 ranks" in remedy["title"], remedy["is_upper_bound"]) == (True, False)
        assert keeps_promise(remedy, only_device(after)["peak_bytes"])
        assert "sharding" not in kinds(advise(after))
