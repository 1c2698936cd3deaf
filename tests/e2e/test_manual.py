"""Runs the commands that the manual shows, as they are typed there, and follows its links."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from harness import BUILD, ROOT, compile_linked, memprof, run, slow, start
from made_files import made

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TRAIN = """
import torch
model = torch.nn.Linear(64, 64)
optimizer = torch.optim.Adam(model.parameters())
for _ in range(8):
    model(torch.ones(8, 64)).sum().backward()
    optimizer.step()
"""
APP = """#include <memprof.h>
int main(void) {
    memprof_range_push("forward");
    memprof_track_alloc(0, "block", 1 << 20, 0);
    memprof_range_pop();
}
"""


def commands_of(page):
    lines = "".join(re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL)).splitlines()
    # `make test` is what runs this, and test_dist.py tries the portable build in a root of its own.
    return [line for line in lines if not line.startswith(("make test", "make dist", "pip install"))]


@pytest.fixture
def job():
    launcher, pid = start("-o", "job.bin", BUILD / "programs/paced", "loop", 100000)
    yield pid
    launcher.terminate()
    launcher.communicate()


@pytest.mark.parametrize(
    "page",
    [slow(page) if page.name == "ranks.md" else page for page in PAGES if commands_of(page)],
    ids=lambda page: page.name,
)
def test_the_commands_of_a_page_work(page, request):
    Path("train.py").write_text(TRAIN)
    Path("app.c").write_text(APP)
    compile_linked("app.c", "app", "-g")
    # Stands in for the upload command.
    Path("aws").write_text('#!/bin/sh\ntest -s "$3"\n')
    Path("aws").chmod(0o755)
    shutil.copy(made("small.pickle"), "run.pickle")
    memprof("record", "-o", "main.bin", "./app")
    shutil.copy("main.bin", "snap.bin")
    env = {
        "PATH": f"{BUILD}:{Path(sys.executable).parent}:{os.getcwd()}:{os.environ['PATH']}",
        "MAKEFLAGS": "",
        "OMPI_ALLOW_RUN_AS_ROOT": 1,
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": 1,
        "OMPI_MCA_rmaps_base_oversubscribe": 1,
    }
    for line in commands_of(page):
        if "4242" in line:
            line = line.replace("top ", "top --once ").replace("4242", str(request.getfixturevalue("job")))
        folder = request.getfixturevalue("checkout") if line.startswith("make ") else None
        run("sh", "-c", line, env=env, cwd=folder, timeout=120)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            assert anchor in [
                title.lower().replace(" ", "-") for title in re.findall(r"^#+ (.*)", target.read_text(), re.M)
            ]
