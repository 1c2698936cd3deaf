"""`memprof fit` on programs whose memory is known by arithmetic, and on files from real GPUs."""

import json
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from harness import BUILD, GIB, KIB, MEMPROF, MIB, ROOT, SANITIZED, memprof, only_device, pick, run, shared, slow

GROWING = BUILD / "programs" / "growing"


def peak_of_training(value):
    return 100 * MIB + max(64 * MIB, value * 4 * MIB + value * value * 64 * KIB)


def largest_of(peak_of, capacity_bytes):
    return max(value for value in range(1, 2000) if peak_of(value) <= capacity_bytes)


def recorded(scenario, value, *words, flags=()):
    path = f"{scenario}-{value}.bin"
    memprof("record", "-o", path, *flags, GROWING, scenario, value, *words, status=None)
    return f"{value}={path}"


def runs(scenario, *values):
    return [recorded(scenario, value) for value in values]


def fit(*words, status=0):
    options = {"env": {"ASAN_OPTIONS": "detect_leaks=0"}, "status": status}
    return json.loads(run(SANITIZED, "fit", "--json", *words, **options).stdout)


def tried(*words, status=0):
    result = memprof("fit", "--json", *words, status=status)
    return json.loads(result.stdout), result.stderr


def test_two_context_lengths_from_a_real_gpu_predict_the_third():
    files = {length: shared(f"corpus/snapshots/forward-ctx{length}.pickle") for length in (128, 256, 512)}
    (truth,) = json.loads(shared("corpus/expected.json").read_text())["snapshots/forward-ctx512.pickle"]["devices"]
    answer = fit(f"128={files[128]}", f"256={files[256]}", "--at=512")
    assert answer["at"]["peak_bytes"] == pytest.approx(truth["peak_bytes"], rel=0.005)
    assert answer["at"]["peak_reserved_bytes"] == pytest.approx(truth["peak_reserved_bytes"], rel=0.005)
    assert pick(answer, "is_reliable", "largest", "capacity_bytes") == (True, None, None)
    assert "softmax" in max(answer["parts"], key=lambda part: part["quadratic_bytes"])["name"]


def test_the_peak_moves_to_a_phase_that_neither_run_had_it_in():
    answer = fit(*runs("training", 3, 2), "--at=100", "--capacity=1GiB")
    assert [each["peak_bytes"] for each in answer["runs"]] == [164 * MIB] * 2
    assert pick(answer["at"], "peak_bytes", "peak_reserved_bytes", "fits") == (*[peak_of_training(100)] * 2, False)
    assert pick(answer, "largest", "is_reliable", "other_bytes") == (largest_of(peak_of_training, GIB), True, None)
    assert "None is assumed" in " ".join(answer["caveats"])
    parts = {
        part["name"].split()[1]: pick(part, "fixed_bytes", "linear_bytes", "quadratic_bytes")
        for part in answer["parts"]
    }
    assert parts == {"weights": (100 * MIB, 0, 0), "activations": (0, 400 * MIB, 0), "scores": (0, 0, 640_000 * KIB)}


def test_the_summary_gives_the_answer_first_and_the_chart_has_it():
    output = memprof("fit", *runs("training", 2, 4), "--capacity=1GiB", "-o", "curve.svg").stdout
    headline = f"The largest value that fits 1.00 GiB is {largest_of(peak_of_training, GIB)}"
    assert output.startswith(headline + ".\n")
    assert re.search(r"all +fixed +linear +quadratic\n", output)
    assert f"<title>{headline}</title>" in Path("curve.svg").read_text()
    memprof("fit", "2=training-2.bin", "4=training-4.bin", "-o", "curve.png")
    assert Path("curve.png").read_bytes().startswith(b"\x89PNG")


def test_nothing_fits_below_a_fixed_part_and_nothing_past_any_device():
    answer = fit(*runs("training", 2, 4), "--capacity=150MiB", "--at=1,000,000,000")
    assert pick(answer, "largest", "at_largest") == (0, None)
    assert pick(answer["at"], "peak_bytes", "fits") == (None, False)


def test_an_opencl_solver_with_a_halo_is_predicted_to_the_byte():
    answer = fit(*runs("mesh", 16, 32), "--at=160", "--capacity=256MiB")
    recorded("mesh", 160)
    assert answer["at"]["peak_bytes"] == only_device("mesh-160.bin")["peak_bytes"]
    assert answer["largest"] == largest_of(lambda cells: 3 * MIB + 8 * (cells + 2) ** 3 + 4 * cells**2, 256 * MIB)
    assert answer["is_reliable"]
    assert "CL_DEVICE_MAX_MEM_ALLOC_SIZE" in " ".join(answer["caveats"])


@pytest.mark.parametrize(("first", "second"), [(50, 7), (7, 50)])
def test_runs_may_have_different_numbers_of_steps(first, second):
    answer = fit(recorded("training", 2, first), recorded("training", 4, second), "--at=64")
    assert (answer["at"]["peak_bytes"], answer["is_reliable"]) == (peak_of_training(64), True)


def test_wrapped_rings_are_used_from_their_first_whole_steps():
    wrapped = [
        recorded("training", value, 100, flags=["--max-entries", entries]) for value, entries in ((2, 57), (4, 80))
    ]
    answer = fit(*wrapped, "--at=64", "--capacity=1GiB")
    assert (answer["at"]["peak_bytes"], answer["largest"]) == (peak_of_training(64), largest_of(peak_of_training, GIB))
    assert pick(answer, "is_reliable", "is_lower_bound") == (True, False)


@pytest.mark.parametrize(
    ("scenario", "entries", "least_bytes", "reason"),
    [
        ("with_a_spike", 100, GIB, "lacks the peak of 1.00 GiB"),
        ("training", 11, 164 * MIB, "less than a step"),
        ("killed", 10_000, peak_of_training(64), "signal 9"),
    ],
)
def test_a_part_of_a_run_gives_a_bound(scenario, entries, least_bytes, reason):
    parts = [recorded(scenario, value, 100, flags=["--max-entries", entries]) for value in (2, 4)]
    answer = fit(*parts, "--at=64", "--capacity=2GiB")
    assert pick(answer, "is_lower_bound", "is_reliable", "largest") == (True, False, None)
    assert least_bytes <= answer["at"]["peak_bytes"] <= max(least_bytes, peak_of_training(64))
    assert answer["at"]["fits"] is None
    assert reason in " ".join(answer["caveats"])
    assert re.match(
        r"At 64 it needs at least .* is at most ", memprof("fit", *parts, "--at=64", "--capacity=2G").stdout
    )


def test_of_two_devices_the_one_that_fills_first_gives_the_answer():
    both = runs("on_two_devices", 2, 4)
    assert pick(fit(*both, "--capacity=1000MiB"), "device", "largest") == ("custom:1", 50)
    assert fit(*both, "--at=5")["at"]["peak_bytes"] == peak_of_training(5)
    assert fit(*both, "--capacity=1GiB", "--device=0")["largest"] == largest_of(peak_of_training, GIB)


def test_a_larger_run_that_ran_out_of_memory_spoils_nothing():
    answer = fit(*runs("training", 2, 4, 250), "--capacity=4GiB")
    assert pick(answer, "largest", "is_reliable") == (largest_of(peak_of_training, 4 * GIB), True)


@pytest.mark.parametrize(
    ("scenario", "reason"),
    [
        ("with_a_branch", r"do not line up. They part at growing.c:\d+ extra, where the run at 4 has blocks"),
        ("ragged", r"growing.c:\d+ extra follow no simple law"),
        ("unrolled", r"growing.c:\d+ extra: it holds 2 like blocks at once at 2, and 4 at 4"),
        ("constant", "No block on custom:0 grows"),
        ("leaking", r"grows with each step at growing.c:\d+ extra"),
    ],
)
def test_what_cannot_be_trusted_is_named(scenario, reason):
    both = runs(scenario, 2, 4)
    answer = fit(*both, "--capacity=2GiB")
    assert not answer["is_reliable"]
    assert re.search(reason, " ".join(answer["caveats"]))
    assert "not reliable" in memprof("fit", *both, "--capacity=2GiB").stdout.splitlines()[0]


def test_runs_of_two_programs_get_no_figures():
    answer = fit(recorded("training", 2), recorded("mesh", 4), "--at=8", "--capacity=1GiB")
    assert (answer["at"]["peak_bytes"], answer["largest"], answer["is_reliable"]) == (None, None, False)
    assert "They part at" in answer["caveats"][0]


def test_a_third_run_confirms_a_loop_over_the_parameter():
    answer = fit(*runs("unrolled", 2, 4, 8), "--at=50")
    assert answer["at"]["peak_bytes"] == 500 * MIB + peak_of_training(50)
    assert (answer["check"]["passed"], answer["is_reliable"]) == (True, True)


def test_a_third_run_shows_a_change_that_two_could_not():
    answer = fit(*runs("with_a_late_change", 2, 4, 8), "--at=16")
    assert pick(answer["check"], "predicted_peak_bytes", "peak_bytes", "passed") == (244 * MIB, 484 * MIB, False)
    assert not answer["is_reliable"]


def test_try_prints_each_command_and_verify_runs_the_answer():
    answer, said = tried("--try=4,2", "--verify", "--capacity=4GiB", "--keep=kept", "--", GROWING, "training", "{}")
    largest = largest_of(peak_of_training, 4 * GIB)
    assert pick(answer["verified"], "value", "peak_bytes", "fits") == (largest, peak_of_training(largest), True)
    assert re.findall(r"run \d of 3: \S+growing training (\d+)\ntrained", said) == ["2", "4", str(largest)]
    assert said.index("side effects are real") < said.index("run 1 of 3")
    assert fit("2=kept/2.bin", "4=kept/4.bin", "--capacity=4GiB")["largest"] == largest


@pytest.mark.parametrize("capacity", ["4GiB", "1GiB"])
def test_verify_fails_where_the_answer_does_not_fit(capacity):
    """With 4 GiB the program runs out of memory. With less it runs, since its device is larger than the capacity."""
    words = [
        *runs("with_a_late_change", 2, 4),
        "--verify",
        "--capacity",
        capacity,
        "--",
        GROWING,
        "with_a_late_change",
        "{}",
    ]
    answer, _ = tried(*words, status=1)
    assert (answer["verified"]["fits"], answer["is_reliable"]) == (False, False)
    assert memprof("fit", *words, status=1).stdout.startswith("The prediction was wrong")


def have_ended(said):
    pids = [pid for pair in re.findall(r"processes (\d+) (\d+)", said) for pid in pair]
    states = [Path(f"/proc/{pid}/stat").read_text().split()[2] for pid in pids if Path(f"/proc/{pid}").exists()]
    return pids and set(states) <= {"Z"}


@pytest.mark.parametrize("stubborn", [[], slow(["stubborn"])])
def test_try_stops_a_program_after_its_steps_and_leaves_nothing_behind(stubborn, spools):
    answer, said = tried("--try=2,4", "--at=64", "--steps=20", "--keep=.", "--", GROWING, "endless", "{}", *stubborn)
    assert (answer["at"]["peak_bytes"], answer["is_reliable"]) == (peak_of_training(64), True)
    assert "stopped early" in " ".join(answer["caveats"])
    assert "trained" not in said
    assert have_ended(said)
    assert 20 * 6 <= only_device("2.bin")["allocs"] < 3000 * 6
    assert list(spools.iterdir()) == []


def test_a_signal_ends_the_series(spools):
    words = [MEMPROF, "fit", "--try=2,4", "--steps=all", "--", GROWING, "endless", "{}"]
    # A shell starts the tests with SIGINT ignored if they run in its background.
    words = ["env", "--default-signal=INT", *words]
    process = subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    said = "".join(process.stderr.readline() for _ in range(3))
    process.send_signal(signal.SIGINT)
    output, rest = process.communicate(timeout=30)
    assert (process.returncode, output) == (-signal.SIGINT, "")
    assert "run 2" not in rest
    assert have_ended(said)
    assert list(spools.iterdir()) == []


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["2=a.bin"], "from 2 to 8 runs"),
        (["a.bin", "b.bin"], "VALUE=FILE"),
        (["0=a.bin", "0.5=b.bin"], "whole number from 1 up"),
        (["2=a.bin", "2=b.bin"], "two runs have the value 2"),
        (["2=a.bin", "4=b.bin"], "a.bin"),
        (["2=a.bin", "4=b.bin", "--at=-1"], "--at takes"),
        (["2=a.bin", "4=b.bin", "--capacity=lots"], "--capacity takes"),
        (["2=a.bin", "4=b.bin", "-o", "curve.html"], "must end in .svg"),
        (["2=a.bin", "4=b.bin", "--", "true", "{}"], "go with --try or --verify"),
        (["--try=2,", "--", "true", "{}"], "--try takes"),
        (["--try=2,4"], "which program?"),
        (["--try=2,4", "--", "true"], "write {} where"),
        (["--try=2,4", "--", "./absent", "{}"], "cannot run ./absent"),
        (["--try=2,4", "--", "false", "{}"], "status 1, and was not seen to use a device"),
        (["--try=2,4", "--", GROWING, "killed", "{}"], "at 2, the program was ended by signal 9"),
        (["--try=2,300", "--", GROWING, "training", "{}"], "at 300, the run ended at an out-of-memory error"),
    ],
)
def test_bad_input_is_named(words, message):
    result = memprof("fit", *words, status=2)
    assert message in result.stderr
    assert result.stdout == ""


def test_the_python_package_gives_the_same_answer():
    runs("training", 2, 4)
    script = """import memprof
answer = memprof.fit({2: "training-2.bin", 4: "training-4.bin"}, at=64, capacity=1 << 30)
print(answer["at"]["peak_bytes"], answer["largest"])"""
    output = run(sys.executable, "-Bc", script, env={"PYTHONPATH": ROOT / "src/python", "PATH": BUILD}).stdout
    assert output.split() == [str(peak_of_training(64)), str(largest_of(peak_of_training, GIB))]
