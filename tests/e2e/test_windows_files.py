"""A snapshot from Windows gives what its twin from Linux does."""

import json
import pickle
from pathlib import Path

import pytest
from harness import MIB, only_device
from made_files import Job, frames, train_step


def test_backslashes_change_no_category_and_no_site():
    text = json.dumps(train_step())
    Path("linux.json").write_text(text)
    Path("windows.json").write_text(text.replace("/venv/lib/python3.12", "C:/venv/Lib").replace("/", "\\\\"))
    linux, windows = only_device("linux.json"), only_device("windows.json")
    assert len(linux["peak_categories"]) > 2
    for key in "peak_categories", "peak_sites":
        assert windows[key] == linux[key]


@pytest.mark.parametrize(
    ("inner", "site"),
    [
        (r"C:\Python312\Lib\copy.py", "train.py:3 main"),
        (r"C:\Users\me\anaconda3\envs\gpu\lib\copy.py", "train.py:3 main"),
        (r"C:\Programs\Python310\lib\copy.py", "train.py:3 main"),
        (r"C:\Temp\torchinductor_me\ab\cab.py", "train.py:3 main"),
        (r"D:\src\pytorch\torch\autograd\graph.py", "train.py:3 main"),
        (r"D:\job\lib\model.py", "model.py:9 make"),
    ],
)
def test_only_the_users_own_windows_files_name_a_site(inner, site):
    job = Job()
    job.alloc(MIB, frames(r"D:\job\train.py:3 main", f"{inner}:9 make"))
    Path("in").write_bytes(pickle.dumps(job.snapshot()))
    assert only_device("in")["peak_sites"][0]["site"].startswith(site)
