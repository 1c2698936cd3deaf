"""Each CUDA graph keeps a pool of its own, which leaves no room for the KV cache. The twin's graphs share one.

As in https://github.com/roboflow/rf-detr/pull/1490
"""

import torch
from parts import FIXED, Classifier, batch

torch.set_grad_enabled(False)
model = Classifier(classes=8).eval()
inputs, _ = batch(16384)
model(inputs[:8])
shared = torch.cuda.graph_pool_handle() if FIXED else None
graphs = {}
for rows in range(16384, 8192, -1024):
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, pool=shared):
        output = model(inputs[:rows])
    graphs[rows] = graph, output
kv_cache = torch.zeros(2048 << 20, dtype=torch.uint8, device="cuda")
for graph, _ in graphs.values():
    graph.replay()
