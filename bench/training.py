"""What recording costs a PyTorch program."""

import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from statistics import median

from measure import MEMPROF, ROOT, in_turn, report_limit, report_ratio, report_row, spread
from readers import SIMULATED

TRAIN = ROOT / "bench/jobs/train.py"
LLAMA = sys.executable, ROOT / "bench/jobs/llama.py"
ON_SIMULATOR = "env", *(f"{name}={value}" for name, value in SIMULATED.items())


class Job:
    """A process that steps when it is told to, so that rivals can take turns within milliseconds of each other."""

    def __init__(self, *words: object) -> None:
        pipe = subprocess.PIPE
        command = ["taskset", "-c", "0", *map(str, words)]
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True)

    def read(self, word: str) -> float:
        assert self.process.stdout
        return float(next(line for line in self.process.stdout if line.startswith(word)).split()[1])

    def step_ms(self) -> float:
        print(file=self.process.stdin, flush=True)
        return self.read("result ")

    def resident_mib(self) -> float:
        return int(Path(f"/proc/{self.process.pid}/status").read_text().split("VmRSS:")[1].split()[0]) / 1024

    def seconds_after_exit(self) -> float:
        output = self.process.communicate()[0].split()
        return time.time() - float(output[-1]) if output[-2:-1] == ["ended"] else 0


def race(sets: int, turns: int, *commands: tuple[object, ...]) -> tuple[list[list[float]], list[float]]:
    """Each command's step in each set of processes; and how long the last command went on after its program."""
    steps, ratios, waits = [], [], []
    for _ in range(sets):
        jobs = [Job(*command) for command in commands]
        times = [column[1:] for column in in_turn(turns + 1, *(partial(Job.step_ms, job) for job in jobs))]
        # Each turn is divided by the first command's, which takes out the machine's changes of speed.
        steps.append(median(times[0]))
        ratios.append([median(a / b for a, b in zip(each, times[0], strict=True)) for each in times[1:]])
        waits.append([job.seconds_after_exit() for job in jobs][-1])
    return [steps, *([median(steps) * ratio for ratio in column] for column in zip(*ratios, strict=True))], waits


def recorded(*job: object, flags: tuple[str, ...] = ()) -> tuple[object, ...]:
    return (MEMPROF, "record", *flags, "sh", "-c", '"$@" && date +"ended %s.%N"', "sh", *job)


def report_added(work: str, plain: list[float], ours: list[float], peer: str, theirs: list[float], most: float) -> None:
    ratio = (median(ours) - median(plain)) / (median(theirs) - median(plain))
    report_row(work, spread(ours, "ms"), f"{peer}: {spread(theirs, 'ms')}", f"{ratio:.3f}", f"{most:g}", ratio <= most)


def small_operators() -> None:
    job = (sys.executable, TRAIN, "small")
    under_memray = (sys.executable, "-m", "memray", "run", "--native", "--force", "-o", "memray.bin", *job[1:])
    (plain, profiler, memray, ours), _ = race(5, 30, job, (*job, "profiler"), under_memray, recorded(*job))
    report_ratio("a PyTorch training step of small operators", "ms", ours, "unrecorded", plain, 1.1)
    for peer, theirs in ("`torch.profiler`", profiler), ("memray", memray):
        report_added("the same, by what each adds", plain, ours, peer, theirs, 1)


def llama() -> None:
    """The simulated GPU computes nothing, so the step is all that PyTorch does on the CPU, and we."""
    rivals = LLAMA, (*LLAMA, "history"), recorded(*LLAMA), recorded(*LLAMA, flags=("--no-kernels",))
    # Two processes of one command differ by about 2% of a step, which is a tenth of what we add.
    (plain, history, ours, memory_only), _ = race(9, 20, *((*ON_SIMULATOR, *rival) for rival in rivals))
    work = f"a small Llama's step of {median(plain):.1f} ms on the simulated runtime, by what each adds"
    report_added(work, plain, ours, "`_record_memory_history`", history, 0.2)
    work = "the same with `--no-kernels`, as the peer traces none"
    report_added(work, plain, memory_only, "`_record_memory_history`", history, 0.2)


def attachment() -> None:
    """Each turn is divided by that of a job that is left alone. Those of the attachment fill the ring."""
    alone, visited = jobs = [Job(*ON_SIMULATOR, *LLAMA) for _ in range(2)]

    def shares() -> list[float]:
        return [visited.step_ms() / alone.step_ms() for _ in range(60)]

    usual = median(shares())
    usual_mib = visited.resident_mib()
    with subprocess.Popen([MEMPROF, "attach", str(visited.process.pid)], stderr=subprocess.PIPE) as command:
        assert command.stderr
        if b"recording process" not in command.stderr.readline():
            raise SystemExit("memprof could not attach")
        during = median(shares())
        command.send_signal(signal.SIGINT)
        command.communicate()
    after = median(shares())
    for work, share in ("while memprof is attached", during), ("after it has detached", after):
        report_row(f"the small Llama's step {work}", "", "before", f"{share / usual:.2f}", None, True)
    kept = spread([visited.resident_mib() - usual_mib], "MiB")
    report_row("the host memory that it has gained by then", kept, "", "", None, True)
    for job in jobs:
        job.process.communicate()


def transformer() -> None:
    """malloc keeps what is freed, as a GPU's allocator does; page faults would otherwise differ more than we cost."""
    job = ("env", "MALLOC_MMAP_MAX_=0", f"MALLOC_TRIM_THRESHOLD_={1 << 40}", sys.executable, TRAIN, "distilgpt2")
    (plain, ours), waits = race(9, 8, job, recorded(*job))
    report_ratio("a training step of distilgpt2", "ms", ours, "unrecorded", plain, 1.02)
    report_limit("from its exit to a symbolized snapshot", "s", waits, 2)
