"""A search library takes most of the device with cudaMalloc, as scratch space. The twin tells it to take less."""

import ctypes

import torch
from parts import FIXED, Classifier, batch, train_step


def open_search_library(scratch_bytes):
    scratch = ctypes.c_void_p()
    status = ctypes.CDLL(None).cudaMalloc(ctypes.byref(scratch), ctypes.c_size_t(scratch_bytes))
    assert status == 0
    return scratch


model = Classifier(depth=8)
library = open_search_library(256 << 20 if FIXED else 3072 << 20)
optimizer = torch.optim.AdamW(model.parameters())
for _ in range(8):
    train_step(model, optimizer, *batch(8192))
