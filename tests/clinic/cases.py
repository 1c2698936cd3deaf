"""Each job's one cause. Every figure here is arithmetic on the job's source; none comes from memprof."""

import math
from dataclasses import dataclass, field
from pathlib import Path

from .causes import Leak, Other, OutOfMemory, Waiting

JOBS = Path(__file__).parent / "jobs"
KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30
# What the simulated driver keeps of each device.
CONTEXT_BYTES = 256 * MIB


@dataclass(frozen=True)
class Case:
    name: str
    cause: Leak | OutOfMemory | Waiting | Other
    device_mib: int = 16384
    # The environment of the faulty run alone: another process on the device, or a scheduler that kills it.
    trouble: dict = field(default_factory=dict)
    # A C job's peak if nothing stopped it, and its twin's. PyTorch's counters give those of a Python job.
    peaks: tuple[int, int] | None = None
    # The size of the ring that is meant to wrap.
    ring: int = 1000
    on_cpu: bool = False
    ranks: int = 0
    # What the job may take beyond PyTorch's counters or `peaks`.
    uncounted_bytes: int = 0
    # A failure that the twin catches and gets over. A finding of it is true.
    caught: OutOfMemory | None = None
    # PyTorch's snapshot has neither the device's size nor others' memory, and a killed job writes none.
    has_snapshot: bool = True
    bad_advice: str | None = None

    @property
    def is_python(self):
        return (JOBS / f"{self.name}.py").exists()

    @property
    def leak(self):
        return self.cause if isinstance(self.cause, Leak) else getattr(self.cause, "leak", None)

    @property
    def is_cut_short(self):
        return isinstance(self.cause, OutOfMemory) or "KILLED_AT_STEP" in self.trouble

    @property
    def forms(self):
        if self.is_python and self.has_snapshot and not self.on_cpu:
            return ("whole", "wrapped", "snapshot")
        return ("whole", "wrapped")


def c_job(name, cause, faulty_peak, twin_peak, ring=40, **details):
    advice_for_pytorch = r"detach|\.item\(|no_grad|torch|empty_cache|expandable"
    # PoCL's threads may let go of a buffer a little after clFinish has returned, so a few may overlap.
    if name.startswith("opencl_"):
        details["uncounted_bytes"] = 16 * MIB
    return Case(name, cause, peaks=(faulty_peak, twin_peak), ring=ring, bad_advice=advice_for_pytorch, **details)


def floats(*shape):
    return 4 * math.prod(shape)


# Of parts.Classifier with 1,024 rows: a batch, its logits, and the weights of two blocks and the head.
INPUTS, LOGITS = floats(1024, 512), floats(1024, 1024)
WEIGHTS = 2 * 2 * floats(512, 2048) + floats(1024, 512)
# Each of four blocks saves its input and two hidden tensors, the head its input, and the loss its log-probabilities.
GRAPH = 4 * (INPUTS + 2 * floats(1024, 2048)) + INPUTS + LOGITS

FAILURES = [
    Case("deep_batch", OutOfMemory("too_large", is_extrapolated=True), 6144, ring=200),
    Case("trainer_batch", OutOfMemory("too_large", is_extrapolated=True), 4096, ring=200),
    Case("full_finetuning", OutOfMemory("too_large"), 4096),
    Case("loading_in_float32", OutOfMemory("too_large"), 6144, ring=200),
    Case("vision_transformer", OutOfMemory("too_large", is_extrapolated=True), 4096, ring=200),
    Case("already_expandable", OutOfMemory("too_large"), 4096, ring=200, bad_advice="expandable_segments"),
    Case("batch_finder", OutOfMemory("too_large"), 2048, ring=40, caught=OutOfMemory("too_large")),
    Case("broadcast_loss", OutOfMemory("absurd_request"), ring=40),
    Case("long_sample", OutOfMemory("larger_input"), 2048),
    Case("long_prompt", OutOfMemory("larger_input"), 2048),
    Case("length_curriculum", OutOfMemory("larger_input"), 1280, ring=200),
    Case("width_sweep", OutOfMemory("too_large"), 2048),
    Case("graph_pools", OutOfMemory("private_pool"), 4096, ring=200),
    Case("pinned_segments", OutOfMemory("fragmentation"), 4864, ring=40),
    Case("shared_gpu", OutOfMemory("other_process"), trouble={"SIM_OTHERS_MIB": 15000}, ring=40, has_snapshot=False),
    Case(
        "native_scratch", OutOfMemory("outside_allocator"), 4096, ring=40, uncounted_bytes=3 * GIB, has_snapshot=False
    ),
    Case("memory_fraction", OutOfMemory("process_limit"), ring=40),
    Case("features_until_full", OutOfMemory("growth", Leak(floats(1024, 8192), 50, "features")), 2048),
    Case("trainer_logits", OutOfMemory("growth", Leak(floats(4, 256, 16384), 10, "all_preds")), 2048),
    c_job("cuda_fine_grid", OutOfMemory("too_large"), 60 * 256 * MIB, 60 * 32 * MIB, device_mib=12288),
    c_job("hip_overflowed_size", OutOfMemory("absurd_request"), 1300**3, 1300**3),
    c_job("hip_large_image", OutOfMemory("larger_input"), 4800 * MIB, 1200 * MIB, device_mib=4096),
    c_job("cuda_busy_device", OutOfMemory("other_process"), 3 * GIB, 3 * GIB, 20, trouble={"SIM_OTHERS_MIB": 14000}),
    c_job("opencl_one_buffer", OutOfMemory("allocation_limit"), 320 * MIB, 320 * MIB, 20),
    c_job(
        "cuda_leak_until_full",
        OutOfMemory("growth", Leak(64 * MIB, 60, site="advance")),
        90 * 64 * MIB,
        128 * MIB,
        device_mib=4096,
    ),
]

LEAKS = [
    Case("kept_predictions", Leak(LOGITS, 24, "predictions")),
    Case("summed_validation_loss", Leak(GRAPH, 12, "total")),
    Case("kept_exceptions", Leak(LOGITS, 30, "errors", other_steps=(2,))),
    Case("hooked_features", Leak(8 * floats(4, 196, 512), 14, "outputs")),
    Case("unbounded_lru_cache", Leak(LOGITS, 60, "encode")),
    Case("replay_buffer", Leak(INPUTS, 60, "memory")),
    Case("chat_sessions", Leak(2 * 2 * floats(512, 256), 16, "sessions", other_steps=(4,))),
    Case("lightning_outputs", Leak(LOGITS, 32, "step_outputs", other_steps=(10 / 8,))),
    Case("metric_never_reset", Leak(2 * INPUTS, 35, "similarity")),
    Case("sliced_embeddings", Leak(floats(16, 256, 256), 20, "embeddings")),
    Case("running_statistics", Leak(LOGITS, 24, "running_variance|model")),
    # An epoch has four steps of training and two of evaluation.
    Case("best_weights", Leak(WEIGHTS / 4, 40, "candidates", other_steps=(6 / 4, 1 / 4))),
    Case("after_a_large_warm_up", Leak(2 * INPUTS, 30, "samples", steps_left=(8192 - 256 - 350) // 4), 8192),
    Case("concatenated_history", Leak(floats(256, 256), 50, "history")),
    Case("generation_scores", Leak(8 * floats(2, 16384), 12, "log", other_steps=(8,)), on_cpu=True),
    Case("long_answers", Leak(2 * floats(32, 32, 128), 7, "follow_ups", other_steps=(32,)), on_cpu=True),
    # An epoch has two steps of the optimizer and three of evaluation, and each of the three keeps its logits.
    Case("accelerate_gathering", Leak(LOGITS, 21, "gathered", other_steps=(5 / 3, 2 / 3, 1 / 3))),
    Case("kept_futures", Leak(LOGITS, 60, "pending")),
    Case(
        "killed_while_leaking", Leak(2 * INPUTS, 24, "hard_batches"), trouble={"KILLED_AT_STEP": 23}, has_snapshot=False
    ),
    Case("late_start", Leak(INPUTS, 25, "pool", other_steps=(2,))),
    Case("lora_logging", Leak(2 * floats(2, 128, 4096), 10, "seen_logits")),
    Case("longer_episodes", Leak(2 * INPUTS, 8, "recordings")),
    Case("gradual_unfreezing", Leak(LOGITS, 32, "seen")),
    Case("collector_turned_off", Leak(2 * INPUTS, 30, "garbage")),
    Case("varying_requests", Leak(floats(64, 1024), 150, "traces")),
    c_job("opencl_sub_buffers", Leak(2 * MIB, 60, site="process_frame"), 120 * MIB, 2 * MIB),
    c_job("cuda_early_return", Leak(8 * MIB, 24, site="handle_request", other_steps=(4,)), 192 * MIB, 8 * MIB),
    c_job("hip_between_pauses", Leak(4 * MIB, 80, site="iterate"), 848 * MIB, 528 * MIB),
    c_job("cuda_slow_pool_leak", Leak(512 * KIB, 80, site="log_energy", other_steps=(100,)), 88 * MIB, 48 * MIB, 1000),
    c_job("cuda_plan_cache", Leak(6 * MIB, 90, site="make_plan"), 604 * MIB, 160 * MIB),
    c_job("cuda_pinned_staging", Leak(MIB, 70, site="send_batch"), MIB, MIB),
]

WAITS = [
    Case("side_stream_batches", Waiting("queued"), ring=200),
    Case("batches_in_cycles", Waiting("garbage", "garbage|Batch")),
    Case("recursive_closure", Waiting("garbage", "garbage|narrow")),
    Case("last_logits", Waiting("last_step", "logits"), ring=200),
    Case("logits_through_backward", Waiting("last_step", "logits")),
    Case("zeroed_gradients", Waiting("last_step", "gradients")),
    Case("resumed_checkpoint", Waiting("unused", "checkpoint")),
    Case("original_weights", Waiting("unused", "original")),
    Case("evaluation_with_graphs", Waiting("unused_graph")),
    Case("sampling_with_graphs", Waiting("unused_graph"), ring=200),
    Case("serving_with_graphs", Waiting("unused_graph")),
    c_job("opencl_run_ahead", Waiting("queued"), 120 * MIB, 2 * MIB),
]

OTHERS = [
    Case("growing_kv_cache", Other("reserved")),
    Case("shortest_first", Other("reserved")),
    Case("stream_for_each_request", Other("reserved")),
    Case("emptied_cache", Other("churn")),
    c_job("cuda_scratch_each_call", Other("churn", ("reduce",)), 16 * MIB, 16 * MIB, 1000),
    Case("uneven_ranks", Other("outlier", ("rank 1", "activations", "1,?536")), on_cpu=True, ranks=2, ring=200),
    c_job("cuda_root_gathers", Other("outlier", ("rank 0", "write_mesh")), 1280 * MIB, 512 * MIB, ranks=4),
]

CASES = FAILURES + LEAKS + WAITS + OTHERS

# These twins do what the job's findings advise, so each shows that the advice works. The words must be in the advice.
ADVICE_FOLLOWED = {
    "deep_batch": "accumulate gradients",
    "trainer_batch": "gradient_accumulation_steps",
    "full_finetuning": "train fewer of the parameters",
    "loading_in_float32": "narrower type",
    "vision_transformer": "checkpoint each layer",
    "broadcast_loss": "unintended broadcast",
    "long_sample": "limit the inputs' length",
    "graph_pools": "share one pool",
    "pinned_segments": "expandable_segments:True",
    "memory_fraction": "set_per_process_memory_fraction",
    "features_until_full": ".cpu()",
    "trainer_logits": "preprocess_logits_for_metrics",
    "hip_large_image": "in pieces",
    "opencl_one_buffer": "several buffers",
    "summed_validation_loss": "no_grad()",
    "kept_exceptions": "str(error)",
    "replay_buffer": "only the latest",
    "running_statistics": "detach()",
    "long_answers": "drop each request's key-value cache",
    "collector_turned_off": "gc.collect()",
    "opencl_sub_buffers": "clReleaseMemObject",
    "cuda_early_return": "cudaFree on every path",
    "cuda_plan_cache": "give it a bound",
    "side_stream_batches": "synchronize()",
    "batches_in_cycles": "break the cycle",
    "last_logits": "at the end of each step",
    "logits_through_backward": "before backward()",
    "zeroed_gradients": "set_to_none=True",
    "resumed_checkpoint": "map_location",
    "original_weights": "before the loop",
    "evaluation_with_graphs": "no_grad()",
    "opencl_run_ahead": "clFinish",
    "stream_for_each_request": "one stream",
    "emptied_cache": "out of the loop",
    "cuda_scratch_each_call": "allocate once",
    "uneven_ranks": "same batch size",
}
