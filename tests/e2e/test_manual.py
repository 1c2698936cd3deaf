"""Holds the manual to what memprof does: runs its examples, compares their outputs, and follows its links."""

import difflib
import re

import pytest
from examples import BLOCK, PAGES, Reader, rewritten
from harness import ROOT, memprof, run, slow


def differences(page, example):
    lines = difflib.unified_diff(
        example.shown.splitlines(), example.printed.splitlines(), "shown", "printed", lineterm=""
    )
    return "\n".join([f"{page.name}: $ {example.command}", *lines])


@pytest.mark.parametrize("is_patient", [False, slow(True)], ids=["quick", "all"])
def test_the_examples_print_what_the_pages_show(is_patient):
    reader = Reader(".", is_patient)
    examples = [(page, example) for page in PAGES for example in reader.read(page.read_text())]
    assert len(examples) > 20
    stale = [differences(page, example) for page, example in examples if not example.is_true]
    assert not stale, "\n\n".join(["If the new output is right, run `make manual`.", *stale])


def test_every_command_has_an_example():
    blocks = [block for page in PAGES for block in BLOCK.finditer(page.read_text())]
    typed = "".join(block[3] for block in blocks if block[1] == "console" and "unchecked" not in block[2])
    commands = re.findall(r"^  (\w+) ", memprof("--help").stdout, re.MULTILINE)
    assert "record" in commands
    assert [name for name in commands if f"\n$ memprof {name}" not in f"\n{typed}"] == []


@pytest.mark.parametrize(
    ("shown", "is_true"),
    [
        ("Peak 2.00 GiB at 950 ms\n", True),
        ("Peak 2.01 GiB at 1.204 s\n", False),
        ("Peak 2.00 MiB at 1.204 s\n", False),
        ("Peak 2.00 GiB at 1.204 s\nand more\n", False),
        ("", False),
    ],
)
def test_only_times_may_differ_and_a_wrong_output_is_rewritten(shown, is_true):
    def page_with(output):
        return f"Before\n\n```console\n$ echo Peak 2.00 GiB at 1.204 s\n{output}$ echo $?\n0\n```\n\nAfter\n"

    examples = Reader(".", is_patient=True).read(page_with(shown))
    assert [example.is_true for example in examples] == [is_true, True]
    assert rewritten(page_with(shown), examples) == page_with(shown if is_true else "Peak 2.00 GiB at 1.204 s\n")


@pytest.mark.parametrize(
    ("block", "complaint"),
    [
        ("console\n$ memprof stats no-such.bin", "exited with 2"),
        ("sh\nfalse", "failed"),
        ("diff train.py\n-no such line\n+another", "should have these lines once"),
    ],
)
def test_a_broken_example_is_an_error(block, complaint):
    with pytest.raises(AssertionError, match=complaint):
        Reader(".", is_patient=True).read(f"```{block}\n```\n")


def test_the_demo_writes_its_page(checkout):
    assert "make demo" in (ROOT / "README.md").read_text()
    run("make", "demo", cwd=checkout, env={"MAKEFLAGS": ""})
    assert 'id="peak"' in (checkout / "build/demo/mem.html").read_text()


def anchors_of(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors_of(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in PAGES if page.name != "README.md" and f"{page.name})" not in readme] == []
