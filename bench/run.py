"""Prints the table of docs/performance.md. Arguments choose the groups whose name has one of them."""

import contextlib
import sys
import tempfile

import answers
import readers
import recorder
import shapes
import training
import viewer

import advice

GROUPS = [
    recorder.cost,
    recorder.pause,
    recorder.ranges,
    recorder.memory,
    recorder.backends,
    training.small_operators,
    training.transformer,
    training.llama,
    training.attachment,
    readers.snapshot,
    readers.sizes,
    readers.trace,
    viewer.render,
    viewer.sizes,
    viewer.page,
    answers.scaling,
    answers.ranks,
    answers.fit,
    advice.remedies,
    shapes.tenfold,
]

if __name__ == "__main__":
    print("| work | memprof | peer | ratio | target |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for group in GROUPS:
            if any(word in f"{group.__module__}.{group.__name__}" for word in sys.argv[1:] or [""]):
                group()
