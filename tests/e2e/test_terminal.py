"""What a person sees: one screenful with the cause first, in colour on a terminal and plain anywhere else."""

import json
import os
import re
import shlex
import shutil
from pathlib import Path

import pytest
from harness import BUILD, GIB, MEMPROF, MIB, PLANTED, memprof, run, stats
from made_files import made
from screens import COLOURS, on_terminal, rows_of, without_colour

SCRIPTED = BUILD / "programs/scripted"
CRASH = "crash - 0 0 0\n"  # no such verb, so the program exits with 1


def record_script(script, *flags, **options):
    return memprof("record", *flags, SCRIPTED, input=script, status=None, **options).stderr


def alloc(slot, size, site=0, device=0):
    return f"alloc {site} {device} {slot << 36} {size}\n"


def leaks_on(devices):
    """In each of 20 steps, device N keeps N + 1 MiB more."""
    return "".join(
        "push step 0 0 0\n"
        + alloc(9, MIB, 1)
        + f"free - 0 {9 << 36} 0\n"
        + "".join(alloc(100 + 20 * device + step, (device + 1) * MIB, 2, device) for device in range(devices))
        + "pop - 0 0 0\n"
        for step in range(20)
    )


def record_ranks(count, failing=None):
    Path("run").mkdir()
    for rank in range(count):
        failure = f"fail - 0 0 {GIB}\n{CRASH}" if rank == failing else ""
        record_script(alloc(1, 100 * MIB) + failure, "-o", "run/%r.bin", env={"RANK": rank})


def test_a_leak_comes_before_the_peak_and_a_healthy_run_starts_with_its_peak():
    heading, _, first, *rest = record_script(leaks_on(1)).splitlines()
    assert heading == "memprof: wrote snap.bin"
    assert re.fullmatch(r"A leak at .* grows by 1.00 MiB a step", first)
    assert any(line.startswith("Peak 20.0 MiB") for line in rest)
    assert memprof("stats", "snap.bin").stdout.startswith(first)
    record_script(alloc(1, 3 * MIB))
    assert memprof("stats", "snap.bin").stdout.startswith("Peak 3.00 MiB on custom:0")


def test_the_device_that_failed_is_shown_and_not_the_fullest():
    record_script(alloc(1, GIB) + alloc(2, 5 * MIB, device=1) + f"fail - 1 0 {GIB}\n" + CRASH)
    said = memprof("stats", "snap.bin").stdout
    assert said.startswith("Out of memory on custom:1")
    assert "\nPeak 5.00 MiB on custom:1" in said
    assert "Other devices: 1.00 GiB on custom:0" in said


@pytest.mark.parametrize("columns", [80, 100])
def test_a_long_answer_fits_the_screen_and_counts_what_the_flag_adds(columns):
    record_script(leaks_on(8))
    screen = without_colour(on_terminal("stats", "snap.bin", columns=columns))
    assert rows_of(screen, columns) < 24
    assert max(map(len, screen.splitlines())) <= columns
    assert "grows by 8.00 MiB a step" in screen.splitlines()[0]

    short, whole = (memprof("stats", "snap.bin", *flags).stdout for flags in ([], ["--verbose"]))
    added = re.search(r"^More: `--verbose` adds (\d+) lines, with 7 more findings in full.\n", short, re.MULTILINE)
    counts = [len([line for line in text.splitlines() if line]) for text in (short.replace(added[0], ""), whole)]
    assert int(added[1]) == counts[1] - counts[0]
    for device in stats()["devices"]:
        (finding,) = device["findings"]
        assert all(text in whole for text in (finding["title"], *finding["evidence"], finding["advice"]))
        assert f" on custom:{device['index']} at " in whole


def test_what_limits_the_answer_stays_in_the_shortest_form():
    record_script(alloc(1, MIB) + "reset - 0 0 0\n" + leaks_on(8) + CRASH)
    screen = " ".join(without_colour(on_terminal("stats", "snap.bin", columns=40)).split())
    assert ("reset its peak" in screen, "exited with status 1" in screen) == (True, True)
    damaged = made("bare-quotes.json")
    warnings = stats(damaged)["warnings"]
    screen = " ".join(without_colour(on_terminal("stats", damaged, columns=40)).split())
    assert warnings
    assert all(warning in screen for warning in warnings)


def test_the_rank_that_failed_leads_a_job_of_many():
    record_ranks(20, failing=17)
    screen = without_colour(on_terminal("stats", "run"))
    assert screen.startswith("rank 17: Out of memory")
    assert rows_of(screen, 80) < 24
    assert "run/17.bin; ran out of memory" in screen
    assert f"and {20 - screen.count('.bin')} more, of up to 100 MiB" in screen
    assert memprof("stats", "run", "-v").stdout.count(".bin") == 20


def test_of_many_processes_that_failed_only_one_gets_a_summary():
    Path("script").write_text(alloc(1, MIB) + f"fail - 0 0 {GIB}\n" + CRASH)
    said = memprof("record", "sh", "-c", f"for n in 0 1 2; do RANK=$n {SCRIPTED} <script; done", status=1).stderr
    assert (said.count("\nOut of memory"), said.count("; ran out of memory")) == (1, 2)
    said = memprof("record", "sh", "-c", f"for n in 0 1; do RANK=$n {PLANTED} leak healthy; done").stderr
    assert said.endswith("Next: memprof stats snap.rank0.bin snap.rank1.bin\n")


def test_the_bar_has_the_share_of_each_role():
    path = made("train-step.pickle")
    (device,) = stats(path)["devices"]
    _, bar, key, *_ = memprof("stats", path).stdout.splitlines()
    assert bar.endswith("(roles inferred)")
    cells = bar.split()[0]
    for letter, role in zip("#=+", device["peak_categories"], strict=False):
        assert f"{letter} {role['name']} " in key
        assert cells.count(letter) == pytest.approx(len(cells) * role["bytes"] / device["peak_bytes"], abs=1)


@pytest.mark.parametrize(
    "words",
    [
        ["stats", "big"],
        ["stats", "big", "--verbose"],
        ["stats", "big", "--by=role"],
        ["advise", "big"],
        ["whatif", "big", "--capacity=1GiB"],
        ["diff", "small", "big"],
        ["check", "big", "--max-peak=1GiB"],
        ["fit", "128=small", "512=large", "--at=1024"],
        ["stats", "absent"],
        ["stats", "--no-such-flag"],
        ["record", "--help"],
    ],
    ids=" ".join,
)
def test_only_a_terminal_gets_colour_and_wrapping_and_the_words_are_the_same(words):
    for name, source in ("big", "train-step"), ("small", "forward-128"), ("large", "forward-512"):
        shutil.copy(made(f"{source}.pickle"), name)
    piped = run("sh", "-c", f"{MEMPROF} {shlex.join(words)} 2>&1", status=None).stdout
    assert "\x1b" not in piped
    coloured = on_terminal(*words, env={"LC_ALL": "C"})
    assert COLOURS.search(coloured)
    for setting in {"NO_COLOR": 1}, {"TERM": "dumb"}:
        assert on_terminal(*words, env=setting) == without_colour(coloured)
    # Only code is left for the terminal itself to break.
    assert all("\x1b[36m" in line for line in coloured.splitlines() if len(without_colour(line)) > 80)
    assert without_colour(on_terminal(*words, columns=100, rows=25, env={"LC_ALL": "C"})).split() == piped.split()


def test_json_has_no_colour_on_a_terminal():
    path = made("small.pickle")
    assert json.loads(on_terminal("stats", path, "--json")) == stats(path)


def test_a_command_and_a_size_are_never_broken():
    name = "a folder with a long name and many spaces/and a file with some more.bin"
    Path(name).parent.mkdir()
    record_script(leaks_on(2), "-o", name)
    for columns in range(40, 60):
        screen = without_colour(on_terminal("stats", name, columns=columns))
        assert screen.endswith(f"\nNext: memprof render '{name}' -o mem.html\n")
        assert not re.search(r"\d\n *MiB", screen)


def test_control_characters_in_a_name_never_reach_the_terminal():
    name = "a\x1b]0;title\x07\n\x9b.bin"
    said = [record_script(alloc(1, MIB), "-o", name)]
    shutil.copy(name, "b.bin")
    for words in (
        ["stats", name],
        ["stats", name, "b.bin"],
        ["stats", name + "-absent"],
        ["stats", "b.bin", "--by", name],
        ["check", "b.bin", f"--max-range={name}=1"],
        ["check", name, "--max-peak=1"],
        [name],
    ):
        said.append(on_terminal(*words, env={"NO_COLOR": 1}))
    for text in said:
        assert ("title" in text, re.search(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]|title.\n", text)) == (True, None)
    # The next command still names that file.
    run("bash", "-c", said[1].split("Next: ")[1], env={"PATH": f"{BUILD}:{os.environ['PATH']}"})
    assert Path("mem.html").exists()


def test_the_help_of_each_command_has_examples_whose_flags_it_takes():
    names = memprof("--complete").stdout.split()
    assert "stats" in names
    for name in names:
        examples = re.findall(rf"^    memprof {name}\b(.*)", memprof(name, "--help").stdout, re.MULTILINE)
        assert examples, name
        flags = memprof("--complete", name).stdout.split()
        for example in examples:
            own_words = re.split(r" -- | python ", example)[0].split()
            assert [word for word in own_words if word.startswith("--") and word not in flags] == []


def test_a_name_that_promises_compression_gets_a_warning():
    assert "snap.bin.gz will not be compressed" in record_script(alloc(1, MIB), "-o", "snap.bin.gz")
    assert "will not be compressed" in memprof("render", "snap.bin.gz", "-f", "svg", "-o", "a.svg.gz").stderr
    assert "compressed" not in memprof("export", "snap.bin.gz", "-f", "pprof", "-o", "a.pb.gz").stderr
